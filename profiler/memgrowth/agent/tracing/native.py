"""A window's second stage: how much native memory each of the user's lines takes or gives back."""

from __future__ import annotations

import ctypes
import os
from time import process_time, thread_time

from ..files import KeptFile
from ..probes import malloc
from .census import Holder
from .follower import Follower
from .places import without_agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    from .buffers import Accumulator
    from .places import Line, Places, Stack

MAX_ROUTES = 48  # those that took or gave back the most
RUSAGE_THREAD, WAITS = 1, 16  # ru_nvcsw's place among the longs of struct rusage
OTHERS_RAN_SECONDS = 20e-6  # less is the gap between reading the two clocks
THREADING_FILE = os.sep + "threading.py"
# Libraries that keep something native for each input shape, which looks like a leak.
SHAPE_CACHE_FOLDERS = {name: os.sep + name + os.sep for name in ("torch", "paddle", "jax")}


class NativeLines:
    name = "native"

    def __init__(
        self,
        places: Places,
        attempt: Callable[..., bool],
        in_job_thread: bool,
        in_malloc: bool,
        accumulators: dict[str, Accumulator],
    ) -> None:
        """Where the growth is not in malloc, we measure all address space that is in use."""
        self._places, self._in_malloc = places, in_malloc
        self._statm = KeptFile("/proc/self/statm", os.O_RDONLY)
        self._page_bytes = os.sysconf("SC_PAGE_SIZE")
        self._getrusage, self._usage = ctypes.PyDLL(None).getrusage, (ctypes.c_long * 18)()
        self._net_bytes: dict[Stack, int] = {}  # the empty route is for what other threads did
        self._route: Stack = ()
        self._packages: dict[Line, set[str]] = {}
        self._last: tuple[int, int, float] | None = None
        self._accumulators = accumulators
        self._changed_at: dict[Line, str] = {}  # the path of the accumulator that a line changes
        self._is_warm = self._hands_over = False
        self._follower = Follower(self._wants, self._on_event, attempt)
        self._follower.follow(in_job_thread)

    def held_bytes(self) -> int:
        return 0

    def measure(self, growth_bytes: int) -> dict[str, Any] | None:
        net, self._net_bytes = self._net_bytes, {}
        if not self._is_warm:  # being traced allocates for each function, once
            self._is_warm = True
            return None
        routes = sorted(net.copy().items(), key=lambda pair: -abs(pair[1]))[:MAX_ROUTES]
        lines = {route[-1] for route, size in routes if route and size > 0}
        sites = [
            {**self._places.describe(line), "packages": sorted(self._packages.get(line, ()))}
            for line in lines
        ]
        in_place = [
            {**self._places.describe(line), "holder": _graph_holder(path)}
            for line, path in self._changed_at.copy().items()
        ]
        return {"routes": routes, "sites": sites, "in_place": in_place}

    def release(self) -> None:
        self._follower.end()
        self._statm.close()

    def _on_event(self, frame: FrameType, event: str, _: object) -> None:
        now = self._read()
        if self._last and now[0] != self._last[0]:
            # A thread that is woken may take over the core at once, and then no wait is counted.
            gave_way = now[1] > self._last[1] or self._hands_over
            others_ran = now[2] - self._last[2] > OTHERS_RAN_SECONDS
            route = () if gave_way and others_ran else self._route
            self._net_bytes[route] = self._net_bytes.get(route, 0) + now[0] - self._last[0]
        self._last, self._hands_over = now, False
        for path, accumulator in self._accumulators.items():
            if accumulator.has_changed() and self._route:
                self._changed_at[self._route[-1]] = path
        self._route = self._route_to(frame.f_back if event == "return" else frame)

    def _read(self) -> tuple[int, int, float]:
        """Bytes in use, this thread's waits, and the other threads' CPU time."""
        heap: dict[str, Any] = {}
        malloc.read(heap)
        if self._in_malloc:
            size_bytes = heap["malloc_in_use_bytes"]
        else:
            size_bytes = int(self._statm.read().partition(b" ")[0]) * self._page_bytes
            size_bytes -= heap.get("malloc_free_bytes", 0)
        self._getrusage(RUSAGE_THREAD, self._usage)
        others_seconds = process_time() - thread_time()
        return size_bytes, self._usage[WAITS], others_seconds

    def _wants(self, file: str) -> bool:
        """Asked at each call, which also tells us the libraries that a line goes into."""
        if self._places.is_users(file):
            return True
        self._hands_over |= file.endswith(THREADING_FILE)
        for name, folder in SHAPE_CACHE_FOLDERS.items():
            if self._route and folder in file:
                self._packages.setdefault(self._route[-1], set()).add(name)
        return False

    def _route_to(self, frame: FrameType | None) -> Stack:
        """The user's frames, outermost first, down to the line that runs next."""
        stack = []
        while frame:
            stack.append((frame.f_code.co_filename, frame.f_lineno or 0))
            frame = frame.f_back
        route = tuple(line for line in reversed(stack) if self._places.is_users(line[0]))
        if route and route[-1] not in self._places.stacks:
            self._places.stacks[route[-1]] = without_agent(tuple(stack))
        return route


def _graph_holder(path: str) -> dict[str, Any]:
    holder = Holder(path, "Tensor")
    holder.keeps_graph = True
    return holder.as_facts()
