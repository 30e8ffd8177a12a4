"""run.json: what was recorded, where, and how it ended."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from memgrowth.errors import MemgrowthError
from memgrowth.store import layout

FORMAT = 1

Mode = Literal["run", "attach", "api", "import"]
# What the RSS column of an imported run really measures.
Series = Literal["process", "host", "cgroup", "high-water"]


@dataclass(frozen=True)
class Limit:
    bytes: int
    source: Literal["cgroup", "address-space", "host"]


@dataclass(frozen=True)
class Exit:
    """What the recorder saw of the end. The post-mortem draws the conclusions."""

    kind: Literal["running", "exited", "signalled", "detached", "unknown"] = "running"
    code: int | None = None
    signal: int | None = None


@dataclass(frozen=True)
class Manifest:
    id: str
    name: str
    mode: Mode
    started: float  # Unix seconds, as is every time in this file and in events
    ended: float | None = None
    tags: dict[str, str] = field(default_factory=dict)
    command: list[str] = field(default_factory=list)
    step_function: str | None = None
    cwd: str | None = None
    host: str | None = None
    pid: int | None = None
    recorder_pid: int | None = None
    recorder_started: float | None = None
    versions: dict[str, str] = field(default_factory=dict)
    limit: Limit | None = None
    open_files_limit: int | None = None
    exit: Exit = Exit()
    is_cut_short: bool = False  # the job went on unrecorded
    series: Series = "process"
    notes: list[str] = field(default_factory=list)  # what the reader of any report should know
    format: int = FORMAT


def write_manifest(directory: Path, manifest: Manifest) -> None:
    draft = directory / f".{layout.MANIFEST}.{os.getpid()}"
    draft.write_text(json.dumps(asdict(manifest), indent=2) + "\n", encoding="utf-8")
    draft.replace(directory / layout.MANIFEST)


def read_manifest(directory: Path) -> Manifest:
    path = directory / layout.MANIFEST
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise MemgrowthError(
                f"{directory} has run format {stored['format']}, and this memgrowth reads up to "
                f"{FORMAT}. Upgrade memgrowth to open it."
            )
        return _manifest_from(stored)
    except PermissionError as error:
        raise not_allowed(error) from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise MemgrowthError(
            f"{path} is damaged ({error}). Restore it from a copy, or delete the run."
        ) from error


def not_allowed(error: PermissionError) -> MemgrowthError:
    return MemgrowthError(
        f"You may not read {error.filename}. Ask the run's owner for `chmod -R a+rX` on the run."
    )


def _manifest_from(stored: dict[str, Any]) -> Manifest:
    known = _known(Manifest, stored)
    _check_types(known)
    known["limit"] = known["limit"] and Limit(**_known(Limit, known["limit"]))
    known["exit"] = Exit(**_known(Exit, known["exit"]))
    return Manifest(**known)


def _known(kind: type, stored: dict[str, Any]) -> dict[str, Any]:
    """A later release may add keys within one format."""
    return {each.name: stored[each.name] for each in fields(kind) if each.name in stored}


def _check_types(stored: dict[str, Any]) -> None:
    """Of what people edit by hand, and every list of runs shows."""
    tags, command = stored.get("tags", {}), stored.get("command", [])
    if not (isinstance(tags, dict) and isinstance(command, list)):
        raise TypeError("tags must be an object, and command a list")
    if not all(
        isinstance(text, str) for text in (stored["id"], stored["name"], *tags.values(), *command)
    ):
        raise TypeError("the id, name, tags and command must be text")
    if not isinstance(stored["started"], int | float):
        raise TypeError("started must be a number")
