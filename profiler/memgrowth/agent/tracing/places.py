"""Places in the code: whose they are, and their source."""

from __future__ import annotations

import os
import sys
from itertools import islice

from ..sources.frames import AGENT_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Line = tuple[str, int]
    Stack = tuple[Line, ...]  # innermost first, as tracemalloc gives it

# All of the agent's own work passes through these. Its wrappers are on the job's stacks too.
AGENT_WORK = tuple(AGENT_FOLDER + name for name in ("agent.py", "ticker.py", "tracing" + os.sep))
LIBRARY_PREFIXES = (os.path.dirname(os.__file__) + os.sep, AGENT_FOLDER, "<frozen ", "<unknown>")
PACKAGE_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")
GENERATED = "<string>"  # dataclasses and named tuples, but also `python -c`
CONTEXT_LINES = 4
STACK_FRAMES = 16
MAX_SOURCE_CHARACTERS = 200


class Places:
    def __init__(self, step_function: str | None) -> None:
        self._is_users: dict[str, bool] = {}
        self._sources: dict[Line, str | None] = {}
        self._sites: dict[Stack, Line | None] = {}
        self.stacks: dict[Line, Stack] = {}  # one example for each site
        # A job that is installed like a library is still the user's code.
        package = (step_function or "").partition(":")[0].partition(".")[0]
        file = getattr(sys.modules.get(package), "__dict__", {}).get("__file__") or ""
        self._own_prefix = file.removesuffix("__init__.py") or "\0"

    def is_users(self, file: str) -> bool:
        if file not in self._is_users:
            is_library = file.startswith(LIBRARY_PREFIXES) or any(
                folder in file for folder in PACKAGE_FOLDERS
            )
            self._is_users[file] = file.startswith(self._own_prefix) or not is_library
        return self._is_users[file]

    def site(self, stack: Stack) -> Line | None:
        """The line to name: the innermost of the user's own. None for the agent's work."""
        if stack not in self._sites:
            self._sites[stack] = self._choose(stack)
        return self._sites[stack]

    def forget_stacks(self) -> None:
        self._sites.clear()

    def describe(self, site: Line) -> dict[str, Any]:
        """A site with its source, so that the run can be read on another machine."""
        file, line = site
        stack = self.stacks[site]
        # Both ends of a long stack: where it allocated, and how the user's code got there.
        start = max(stack.index(site), STACK_FRAMES // 4)
        kept = (stack[: STACK_FRAMES // 4] + stack[start:])[:STACK_FRAMES]
        return {
            "file": file,
            "line": line,
            "stack": [[*frame, self._source_of(frame)] for frame in reversed(kept)],
            "context": list(_source(file, line, CONTEXT_LINES).items()),
        }

    def _source_of(self, frame: Line) -> str | None:
        if frame not in self._sources:
            self._sources[frame] = _source(*frame, margin=0).get(frame[1])
        return self._sources[frame]

    def _choose(self, stack: Stack) -> Line | None:
        if any(file.startswith(AGENT_WORK) for file, _ in stack):
            return None
        stack = without_agent(stack)
        users = [frame for frame in stack if self.is_users(frame[0])]
        written = [frame for frame in users if frame[0] != GENERATED]
        site = next(iter(written or users or stack), None)
        if site is None or not site[1]:
            return None
        self.stacks.setdefault(site, stack)
        return site


def without_agent(stack: Stack) -> Stack:
    return tuple(frame for frame in stack if not frame[0].startswith(AGENT_FOLDER))


def _source(file: str, line: int, margin: int) -> dict[int, str]:
    first = max(line - margin, 1)
    # A notebook's cells are only in linecache, which we never fill.
    cached = getattr(sys.modules.get("linecache"), "cache", {}).get(file, ())
    if len(cached) > 2:
        lines = cached[2][first - 1 : line + margin]
    else:
        try:
            with open(file, encoding="utf-8", errors="replace") as source:
                lines = list(islice(source, first - 1, line + margin))
        except (OSError, ValueError):
            return {}
    return {first + i: text.rstrip()[:MAX_SOURCE_CHARACTERS] for i, text in enumerate(lines)}
