"""The cheap test that decides whether a process grows, and so whether it is worth tracing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BLOCK_BYTES = 64  # a typical small Python object
FIRST_BLOCK_ROWS = 3
BLOCK_RATIO = 4  # each longer block sees through a longer rhythm: batches, gc cycles, epochs
SCALES = 7
STAIR_BYTES = 64 * 1024  # a smaller rise is allocator noise
# Noise sets five records in a row once in 720 tries. A stair that lasted counts twice, so that
# three epochs are enough.
STAIRS_NEEDED = 5
LASTING_BLOCKS = 4
CLIMB_BYTES = 1 << 20  # half of the least leak that gets a verdict, which leaves time to trace it
PEAK_RISE_BYTES = 1 << 20  # the peak of a steady step wavers by less
POOL_SUFFIXES = ("_in_use_bytes", "_allocated_bytes")


class Gauges:
    """Views of held memory, without tracing's own. A skipped probe keeps its last figure."""

    def __init__(self) -> None:
        self.live_bytes = self.resident_bytes = self.malloc_bytes = 0
        self.needs_more = True  # whether a step now peaks higher than one did before
        self._lowest_peak = float("inf")
        self._cells: dict[str, Any] = {}
        self._pools: list[str] = []

    def read(self, row: dict[str, Any]) -> None:
        cells, known = self._cells, len(self._cells)
        cells.update(row)
        if len(cells) > known:
            self._pools = [n for n in cells if n.endswith(POOL_SUFFIXES) and n.isidentifier()]
        cell = cells.get
        if peak := row.get("step_peak_bytes"):
            self._lowest_peak = min(self._lowest_peak, peak)
            self.needs_more = peak >= self._lowest_peak + PEAK_RISE_BYTES
        common = cell("shmem_bytes", 0) - row.get("tracing_bytes", 0)
        live = common + cell("python_blocks", 0) * BLOCK_BYTES
        for name in self._pools:
            live += cells[name]
        self.live_bytes, self.malloc_bytes = live, cell("malloc_in_use_bytes", 0)
        self.resident_bytes = (
            common + cell("anon_bytes", 0) + cell("swap_bytes", 0) - cell("malloc_free_bytes", 0)
        )


class Staircase:
    """Counts the records that a gauge's floor sets and then keeps, at several scales."""

    def __init__(self, rows: int = FIRST_BLOCK_ROWS, scales: int = SCALES) -> None:
        self._rows, self._scales = rows, scales
        self._coarser: Staircase | None = None
        self._seen = self._lowest = 0
        self._record: int | None = None
        self._stairs: list[tuple[int, int]] = []  # (when, floor), led by the one they rise from
        self._score = self._blocks_flat = 0

    def add(self, clock: int, size_bytes: int) -> Climb | None:
        """A climb, if this reading completes one."""
        if not self._seen or size_bytes < self._lowest:
            self._lowest = size_bytes
        self._seen += 1
        if self._seen < self._rows:
            return None
        self._seen = 0
        if not self._coarser and self._scales > 1:
            self._coarser = Staircase(BLOCK_RATIO, self._scales - 1)
        if climb := self._add_floor(clock, self._lowest):
            self._start_again()
            return climb
        return self._coarser.add(clock, self._lowest) if self._coarser else None

    def _start_again(self) -> None:
        """The coarser scales too: they would report the same growth, with too long a period."""
        self._stairs, self._score = self._stairs[-1:], 0
        if self._coarser:
            self._coarser._start_again()

    def _add_floor(self, clock: int, floor: int) -> Climb | None:
        stairs = self._stairs
        self._blocks_flat += 1
        if self._record is None or floor < stairs[-1][1] - STAIR_BYTES:
            self._record = floor if self._record is None else self._record
            self._stairs, self._score = [(clock, floor)], 0
        elif floor >= self._record + STAIR_BYTES:
            self._score += 2 if self._score and self._blocks_flat >= LASTING_BLOCKS else 1
            self._record, self._blocks_flat = floor, 0
            stairs.append((clock, floor))
            if self._score >= STAIRS_NEEDED and floor - stairs[0][1] >= CLIMB_BYTES:
                return Climb(stairs[1:])
        return None


class Climb:
    def __init__(self, stairs: list[tuple[int, int]]) -> None:
        (start, low), (end, high) = stairs[0], stairs[-1]
        self.period = (end - start) / (len(stairs) - 1)  # in ticks of the clock
        self.bytes_per_tick = (high - low) / (end - start)
