"""Short tracing windows that name the leaking line. This module decides when one opens."""

from __future__ import annotations

import _tracemalloc
import sys
from time import monotonic

from ..active import AGENTS
from ..pacing import Budget, RowBudget
from .trend import Gauges, Staircase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..agent import Agent
    from ..probes import Row
    from .trend import Climb
    from .window import Window

# With one window's overshoot, this keeps a job of five minutes under 3%.
WINDOW_SHARE = 0.005
WINDOW_ALLOWANCE_SECONDS = 3.0
# Growth that was traced is traced again once the process is this many times older,
REVISIT_AGE_RATIO = 2
NEW_RATE_RATIO = 1.6  # or sooner if its rate has changed this much, as after a warm-up.
ALWAYS_PARTS_PER_AGE = 8  # with --trace always, windows lengthen as the job goes on
# A traced row costs several times more, and the usual budget would leave too few for a verdict.
TRACED_ROW_SHARE, TRACED_ROW_ALLOWANCE_SECONDS = 0.1, 2.0
IMPORTS_UNDER_WAY = getattr(sys.modules["_frozen_importlib"], "_module_locks", ())
IMPORT_SECONDS = 10  # a module that runs for longer than this is the job itself
FIRST_STEP_SECONDS = 120  # how long the step that --step names is waited for
CODE_BYTES = 256 * 1024  # the rest of this package, which stays once it is imported


class Tracing:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._mode = agent.settings.trace
        self.window: Window | None = None
        self._importing = False
        self._code_bytes = 0
        self._begin(None)

    def _begin(self, source: object) -> None:
        """The clock ticks once per step of this source or, without one, once per sample."""
        self._source = source
        self._clock = self._revisit_at = self._module_count = 0
        self._traced_rate = self._imported_at = 0.0
        self._budget = Budget(WINDOW_SHARE, WINDOW_ALLOWANCE_SECONDS)
        if self._mode == "always":
            meter = self._agent.meter
            meter.step_budget = RowBudget(TRACED_ROW_SHARE, TRACED_ROW_ALLOWANCE_SECONDS)
        self._gauges = Gauges()
        self._forget_trend()
        self._untraced_since = (monotonic(), 0)

    def _forget_trend(self) -> None:
        self._live, self._resident = Staircase(), Staircase()

    def annotate(self, row: Row) -> None:
        """Add `traced_bytes` and `tracing_bytes` to a row that is about to be written."""
        if traced_bytes := _tracemalloc.get_traced_memory()[0]:
            row["traced_bytes"] = traced_bytes
        if self._code_bytes:
            held_bytes = self.window.held_bytes() if self.window else 0
            row["tracing_bytes"] = self._code_bytes + held_bytes

    def observe(self, row: Row) -> None:
        """See a written row: a step's, in the job's thread, or a sample's, in any thread."""
        if self._mode == "off":
            return
        try:
            self._observe(row)
        except BaseException as error:  # Ctrl-C too must not leave the job traced
            if isinstance(error, Exception):
                self._mode = "off"
            self._abandon()
            raise

    def after_fork(self) -> None:
        """Start afresh in a forked child."""
        if self._importing:  # the thread that was doing so is gone, and still holds the lock
            self._mode = "off"
        self._abandon()
        self._begin(None)

    def close(self) -> None:
        """End any open window, from any thread."""
        try:
            if self.window:
                self.window.conclude(self._agent.steps if self._source else self._clock)
        finally:
            self._end_window()

    def _observe(self, row: Row) -> None:
        source = row.get("source")
        if source and source != self._source:  # all that came before was start-up
            self._end_window()
            self._begin(source)
        if not source and self._interrupts():
            return
        self._clock = self._agent.steps if source else self._clock + 1
        gauges = self._gauges
        gauges.read(row)
        if self.window:
            if not self.window.advance(self._clock) and not self._renews(self.window):
                self._end_window()
            return
        live = self._live.add(self._clock, gauges.live_bytes)
        climb = self._resident.add(self._clock, gauges.resident_bytes)
        # Arenas that stay behind for the next step raise RSS too, but not the step's peak.
        climb = live or (climb if gauges.needs_more else None)
        if self._mode == "always":
            self._open(self._clock / ALWAYS_PARTS_PER_AGE)
        elif climb and self._is_due(climb):
            self._traced_rate = climb.bytes_per_tick
            self._open(climb.period)

    def _renews(self, window: Window) -> bool:
        """Older CPython never frees a window's stacks, so a flat job keeps its one window open."""
        return self._mode == "always" and window.renew(self._clock / ALWAYS_PARTS_PER_AGE)

    def _interrupts(self) -> bool:
        """Whether a sample says nothing of growth: it fell within a step, or among imports."""
        known, self._module_count = self._module_count, len(sys.modules)
        if self._module_count > known:
            self._imported_at = monotonic()
        is_stalled = bool(IMPORTS_UNDER_WAY) and monotonic() - self._imported_at < IMPORT_SECONDS
        is_importing = not self._source and (self._module_count > known or is_stalled)
        if is_importing:
            self._forget_trend()
        if self.window and (is_importing or self.window.is_too_dear()):
            self._end_window()
        return is_importing or bool(self._source)

    def _is_due(self, climb: Climb) -> bool:
        slower, faster = sorted((climb.bytes_per_tick, self._traced_rate))
        is_news = self._clock >= self._revisit_at or faster > NEW_RATE_RATIO * slower
        return is_news and monotonic() >= self._budget.due and not self._is_starting_up()

    def _is_starting_up(self) -> bool:
        """Loading data looks like a leak. It is over once any process of the job has stepped."""
        settings = self._agent.settings
        is_young = settings.now() - settings.started < FIRST_STEP_SECONDS
        if self._source or not (settings.step_function and is_young):
            return False
        return not self._agent.meter.journals.steps.is_begun_anywhere()

    def _open(self, period: float) -> None:
        if any(agent.tracing.window for agent in AGENTS):
            return
        start = monotonic()
        self._importing = True
        try:
            from . import switch, window
        finally:
            self._importing = False
        self._code_bytes, self._module_count = CODE_BYTES, len(sys.modules)
        if self._mode == "auto" and (hazard := switch.hazard()):
            self._agent.note(f"No line was traced, as {hazard}. --trace always takes the risk.")
            self._mode = "off"
            return
        since, clock = self._untraced_since
        pace = (start - since) / max(self._clock - clock, 1) if self._source else None
        self.window = window.Window(self._agent, self._gauges, self._clock, period, pace)
        self.window.open(self._give_way)

    def _give_way(self) -> None:
        """The job is about to use tracemalloc itself."""
        with self._agent.meter.lock:
            self._agent.attempt("tracing", self._end_window)

    def _end_window(self) -> None:
        window, now = self.window, monotonic()
        if not window:
            return
        self._abandon()
        window.report()
        self._budget.spend(now - window.cost_seconds(), now)
        self._revisit_at = self._clock * REVISIT_AGE_RATIO if window.parts else 0
        self._untraced_since = (now, self._clock)

    def _abandon(self) -> None:
        window, self.window = self.window, None
        if window:
            window.release()
