"""One tracing window: a few parts, each written into the run as it ends."""

from __future__ import annotations

import gc
import sys
from time import monotonic, process_time, thread_time

from ..probes import interpreter, malloc
from . import native
from .allocations import Allocations
from .places import Places
from .trend import STAIR_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..agent import Agent
    from .trend import Gauges

PARTS = {"allocations": 3, "native": 2}
SETTLING_TICKS = 2  # before the baseline, so that what each step replaces is traced in it
MIN_PART_TICKS = 6
PERIOD_MARGIN = 1.1  # a part must span one whole period of the growth
# A part ends early once it has cost this much, and a window is dropped at the larger figures.
PART_SECONDS, MAX_SECONDS = 0.5, 10.0
PART_BYTES, MAX_BYTES = 400 << 10, 64 << 20
PART_SHARE = 0.005  # of the process's memory, if that is more than PART_BYTES
# Shares of the growth: with less explained, native memory is traced at once, or at the end.
HOPELESS_SHARE, EXPLAINED_SHARE = 0.1, 0.6


class Window:
    def __init__(
        self, agent: Agent, gauges: Gauges, clock: int, period: float, step_seconds: float | None
    ) -> None:
        """`step_seconds` is the job's untraced pace, or None if the clock counts samples."""
        self._agent, self._gauges, self._step_seconds = agent, gauges, step_seconds
        self._is_thrifty = agent.settings.trace == "auto"
        self._places = Places(agent.settings.step_function)
        self._allocations = Allocations(self._places, agent.attempt, step_seconds is not None)
        self._stage: Allocations | native.NativeLines = self._allocations
        self._clock, self._has_baseline = clock, False
        self._begin(period)

    def _begin(self, period: float) -> None:
        self._part_ticks = max(MIN_PART_TICKS, period * PERIOD_MARGIN)
        self.parts = self._stage_parts = 0
        self._explained_bytes = self._live_growth_bytes = self._malloc_growth_bytes = 0
        self._least_growth_bytes = float("inf")  # of any part
        self._first_clock, self._start_time = self._clock, self._agent.settings.now()
        self._started, self._started_cpu = monotonic(), process_time()
        self._paused_seconds = 0.0
        self._begin_part()

    def renew(self, period: float) -> bool:
        """Go on as a new window, if this one is done and its traces are still few."""
        is_done = self._stage is self._allocations and self.parts >= PARTS[Allocations.name]
        if not is_done or self.held_bytes() > self._part_bytes():
            return False
        self.report()
        self._begin(period)
        return True

    def open(self, give_way: Callable[[], object]) -> None:
        self._allocations.switch.start(give_way)

    def held_bytes(self) -> int:
        return self._stage.held_bytes()

    def cost_seconds(self) -> float:
        """How much later the job is for this window. Without steps, the most that it can be."""
        wall_seconds = monotonic() - self._started
        busy_seconds = min(process_time() - self._started_cpu, wall_seconds)
        if self._step_seconds is None:
            return busy_seconds
        late_seconds = wall_seconds - (self._clock - self._first_clock) * self._step_seconds
        return max(min(late_seconds, busy_seconds), self._paused_seconds)

    def is_too_dear(self) -> bool:
        allowed_seconds = MAX_SECONDS + (self._step_seconds or 0)
        is_too_slow = self._is_thrifty and self.cost_seconds() > allowed_seconds
        return is_too_slow or self.held_bytes() > MAX_BYTES

    def advance(self, clock: int) -> bool:
        """Whether the window stays open."""
        self._clock = clock
        is_stopped = self._stage is self._allocations and not self._allocations.switch.is_on()
        if is_stopped or self.is_too_dear():
            return False
        ticks = clock - self._mark["clock"]
        is_due = (
            ticks >= (self._part_ticks if self._has_baseline else SETTLING_TICKS)
            or self.held_bytes() - self._mark["held_bytes"] > self._part_bytes()
            or (self._is_thrifty and self.cost_seconds() - self._mark["cost"] > PART_SECONDS)
        )
        return self._end_part() if is_due else True

    def conclude(self, clock: int) -> None:
        """The recording ends. Half a part is better than none."""
        self._clock = clock
        if self._has_baseline and not self.parts and clock > self._mark["clock"]:
            self._measure()

    def release(self) -> None:
        self._stage.release()

    def report(self) -> None:
        seconds = self.cost_seconds() if self._step_seconds else self._paused_seconds
        self._agent.meter.spent_seconds += seconds
        self._agent.event(
            "tracing_window",
            start_time=self._start_time,
            end_time=self._agent.settings.now(),
            cost_seconds=self.cost_seconds(),
        )

    def _part_bytes(self) -> float:
        return max(PART_BYTES, PART_SHARE * self._gauges.resident_bytes)

    def _read_gauges(self) -> None:
        """Afresh: the last row may have skipped a probe."""
        row: dict[str, object] = {"tracing_bytes": self.held_bytes()}
        malloc.read(row)
        interpreter.read_blocks(row)
        self._gauges.read(row)

    def _begin_part(self) -> None:
        self._read_gauges()
        self._mark: dict[str, Any] = {
            "clock": self._clock,
            "time": self._agent.settings.now(),
            "cost": self.cost_seconds(),
            "held_bytes": self.held_bytes(),
            "live_bytes": self._gauges.live_bytes,
            "malloc_bytes": self._gauges.malloc_bytes,
            "resident_bytes": self._gauges.resident_bytes,
        }

    def _end_part(self) -> bool:
        self._measure()
        self._has_baseline = True
        is_done = self._stage_parts >= PARTS[self._stage.name]
        if self._is_unexplained(EXPLAINED_SHARE if is_done else HOPELESS_SHARE):
            self._turn_to_native_memory()
            is_done = False
        self._begin_part()
        return not is_done

    def _growth_bytes(self) -> float:
        """Tracing itself moves RSS now and then, so its rise counts only if each part saw it."""
        return max(self._live_growth_bytes, self._least_growth_bytes * self.parts)

    def _is_unexplained(self, needed_share: float) -> bool:
        if self._stage is not self._allocations or self.parts < 2 or sys.platform != "linux":
            return False
        growth_bytes = self._growth_bytes()
        return growth_bytes > STAIR_BYTES and self._explained_bytes < needed_share * growth_bytes

    def _turn_to_native_memory(self) -> None:
        self._stage.release()
        in_job_thread = self._step_seconds is not None
        in_malloc = self._malloc_growth_bytes > EXPLAINED_SHARE * self._growth_bytes()
        self._stage = native.NativeLines(
            self._places,
            self._agent.attempt,
            in_job_thread,
            in_malloc,
            self._allocations.accumulators,
        )
        self._stage_parts, self._has_baseline = 0, False

    def _measure(self) -> None:
        start, end_time, mark = monotonic(), self._agent.settings.now(), self._mark
        start_cpu = thread_time()
        self._read_gauges()
        live_bytes = self._gauges.live_bytes - mark["live_bytes"]
        resident_bytes = self._gauges.resident_bytes - mark["resident_bytes"]
        # Live bytes are the cleaner figure, where they see the growth at all.
        growth_bytes = (
            live_bytes if live_bytes > HOPELESS_SHARE * resident_bytes else resident_bytes
        )
        facts = self._stage.measure(growth_bytes)
        self._agent.meter.forget_peak()
        pause_seconds = monotonic() - start
        self._paused_seconds += thread_time() - start_cpu  # a busy machine's delays are not ours
        if facts is None:
            return
        self.parts += 1
        self._stage_parts += 1
        self._live_growth_bytes += live_bytes
        self._least_growth_bytes = min(self._least_growth_bytes, growth_bytes)
        self._malloc_growth_bytes += self._gauges.malloc_bytes - mark["malloc_bytes"]
        self._explained_bytes += sum(_explains(site, growth_bytes) for site in facts["sites"])
        self._agent.event(
            "tracing_part",
            window=self._start_time,
            stage=self._stage.name,
            start_time=mark["time"],
            end_time=end_time,
            source=self._agent.source if self._step_seconds is not None else None,
            ticks=self._clock - mark["clock"],
            live_bytes=live_bytes,
            pause_seconds=pause_seconds,
            gc_enabled=gc.isenabled(),
            **facts,
        )


def _explains(site: dict[str, Any], growth_bytes: int) -> int:
    if site.get("holder", {}).get("keeps_graph"):
        return growth_bytes
    return 0 if site.get("turnover") else int(site.get("bytes", 0))
