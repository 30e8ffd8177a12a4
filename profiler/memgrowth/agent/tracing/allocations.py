"""A window's first stage: what each line allocated and kept, and who holds it."""

from __future__ import annotations

import _tracemalloc
import gc

from .census import Census, Change
from .cycles import CycleWatch
from .follower import Follower
from .heap import BorrowedHeap
from .search import Search
from .switch import Switch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .buffers import Accumulator
    from .census import Holder
    from .places import Line, Places

MAX_SITES = 20
MINOR_SHARE = 0.0005  # a Python object that small may still stand for the native memory behind it
MAJOR_SHARE = 0.1  # of the growth: worth a search through the libraries, and a watch for cycles
# A large structure that each step builds anew gains a few traced blocks too, as CPython's free
# lists run out of untraced ones.
DRIFT_SHARE = 0.01
# tracemalloc counts its buckets and entries, but not each trace's record or malloc's headers.
BUCKET_BYTES, COUNTED_TRACE_BYTES, TRACE_BYTES = 8, 32, 80


class Allocations:
    name = "allocations"

    def __init__(self, places: Places, attempt: Callable[..., bool], in_job_thread: bool) -> None:
        self._places, self._attempt, self._in_job_thread = places, attempt, in_job_thread
        self.switch, self._heap = Switch(), BorrowedHeap()
        self.accumulators: dict[str, Accumulator] = {}
        self._totals: dict[Line, list[int]] = {}
        self._census: Census | None = None
        self._is_deep = self._gc_is_held = False
        self._cycles: CycleWatch | None = None
        self._follower: Follower | None = None

    def held_bytes(self) -> int:
        traces_bytes = _traces_bytes() if self.switch.is_ours else 0
        return traces_bytes + (self._census.size_bytes() if self._census else 0)

    def measure(self, growth_bytes: int) -> dict[str, Any] | None:
        """What changed since the last call. The first is a baseline: what it sees may be churn."""
        self._heap.job_pauses()
        self._gc_is_held = gc.isenabled()
        gc.disable()  # our own lists must not set off a collection
        self.switch.overlook_allocations(True)
        try:
            return self._measure(growth_bytes)
        finally:
            self._places.forget_stacks()
            self.switch.overlook_allocations(False)
            self._release_gc()
            self._heap.job_resumes()

    def release(self) -> None:
        self._release_gc()  # the job may have forked in the middle of a search
        if self._follower:
            self._follower.end()
        self._heap.job_pauses()
        self.switch.stop()
        self._heap.give_back()

    def _release_gc(self) -> None:
        if self._gc_is_held:
            self._gc_is_held = False
            gc.enable()

    def _measure(self, growth_bytes: int) -> dict[str, Any] | None:
        earlier, before = self._totals, self._census
        self._totals = totals = self._count_traces()
        search = Search(self._places, self._is_deep).run
        self._census = after = self._follower.unfollowed(search) if self._follower else search()
        for site, size_bytes in after.buffer_bytes.items():
            totals.setdefault(site, [0, 0])[0] += size_bytes
        if not before:
            return None
        change = Change(before, after)
        self.accumulators = change.growing_accumulators()
        growth = {
            site: [now - then for now, then in zip(total, earlier.get(site, (0, 0)))]
            for site, total in totals.items()
        }
        notable = [site for site in growth if growth[site][0] > MINOR_SHARE * max(growth_bytes, 0)]
        notable += [s for s in growth if totals[s][1] == 1 and totals[s][0] > growth_bytes > 0]
        largest = sorted(set(notable), key=lambda site: -growth[site][0])[:MAX_SITES]
        graphs = [site for site in change.graph_sites() if site in growth and site not in largest]
        found = {s: self._describe(s, growth[s], change) for s in largest + graphs[:MAX_SITES]}
        sites = {
            site: facts
            for site, facts in found.items()
            if facts["bytes"] > 0 or facts.get("holder", {}).get("keeps_graph")
        }
        settled = {s for s, f in sites.items() if f.get("holder", {"bound": 0})["bound"] is None}
        if sum(sites[site]["bytes"] for site in settled) < (1 - 2 * MAJOR_SHARE) * growth_bytes:
            major = [s for s, f in sites.items() if f["bytes"] >= MAJOR_SHARE * growth_bytes]
            self._look_harder([site for site in major if site not in settled])
        return {"sites": list(sites.values())}

    def _count_traces(self) -> dict[Line, list[int]]:
        """Bytes and blocks that are alive, by site."""
        by_stack: dict[int, list[Any]] = {}
        for trace in _tracemalloc._get_traces():
            total = by_stack.get(id(trace[2])) or by_stack.setdefault(id(trace[2]), [0, 0, trace])
            total[0] += trace[1]
            total[1] += 1
        totals: dict[Line, list[int]] = {}
        for size_bytes, blocks, trace in sorted(by_stack.values(), key=lambda each: -each[0]):
            if site := self._places.site(trace[2]):
                total = totals.setdefault(site, [0, 0])
                total[0] += size_bytes
                total[1] += blocks
        return totals

    def _describe(self, site: Line, growth: list[int], change: Change) -> dict[str, Any]:
        size_bytes, blocks = growth
        facts = {**self._places.describe(site), "bytes": size_bytes, "objects": blocks}
        holder = change.holder(site)
        is_one_block = blocks <= 1  # that was enlarged or replaced, such as a string
        if not holder:
            source, all_bytes = dict(facts["context"]).get(site[1], ""), self._totals[site][0]
            sought_bytes = all_bytes if is_one_block else size_bytes
            holder = change.growing_container(source, sought_bytes, is_one_block)
            if holder and holder.items and is_one_block:
                # It reserves room in leaps, and fills it evenly.
                facts["bytes"] = round(all_bytes / holder.items * holder.more_items)
                facts["leaps"] = True
        if holder and not is_one_block and _only_replaces(holder, blocks / self._totals[site][1]):
            facts["turnover"] = True
        elif holder and (is_one_block or _grows(holder)):
            facts["holder"] = holder.as_facts()
            # tracemalloc does not see the freeing of what is older than the window.
            for name in ("bytes", "objects"):
                facts[name] = round(facts[name] * holder.kept_share)
        else:
            facts |= self._why_unheld(site)
        return facts

    def _why_unheld(self, site: Line) -> dict[str, Any]:
        assert self._census
        facts: dict[str, Any] = {"search": "complete" if self._census.is_complete else "partial"}
        if self._cycles and site in self._cycles.seen:
            facts["cycle"] = self._cycles.types.get(site, [])
        return facts

    def _look_harder(self, unheld: list[Line]) -> None:
        if not unheld or self._is_deep:
            return
        self._is_deep = True
        shallow, self._census = self._census, Search(self._places, deep=True).run()
        assert shallow
        for site, size_bytes in self._census.buffer_bytes.items():
            more_bytes = size_bytes - shallow.buffer_bytes.get(site, 0)
            self._totals.setdefault(site, [0, 0])[0] += more_bytes
        self._cycles = CycleWatch(self._places, unheld)
        self._follower = Follower(self._cycles.wants, self._cycles.on_event, self._attempt)
        self._follower.follow(self._in_job_thread)


def _traces_bytes() -> int:
    """The table has a power of two of buckets, and from an eighth to half as many entries."""
    counted = _tracemalloc.get_tracemalloc_memory()
    fewest_bytes_per_bucket = BUCKET_BYTES + COUNTED_TRACE_BYTES // 8
    buckets_bytes = (BUCKET_BYTES << (counted // fewest_bytes_per_bucket).bit_length()) // 2
    return buckets_bytes + (counted - buckets_bytes) * TRACE_BYTES // COUNTED_TRACE_BYTES


def _only_replaces(holder: Holder, gained_share: float) -> bool:
    if holder.has_turnover and holder.more_objects > 0:
        return True
    has_other_signs = holder.more_items > 0 or holder.keeps_graph
    return holder.is_beyond_count and not has_other_signs and gained_share < DRIFT_SHARE


def _grows(holder: Holder) -> bool:
    gained = holder.more_objects > 0 or holder.more_items > 0
    return gained or holder.keeps_graph or holder.is_beyond_count
