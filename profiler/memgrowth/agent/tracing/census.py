"""What a search found, as numbers and text alone, and what the change between two of them says."""

from __future__ import annotations

from .buffers import Graphs
from .references import ANY_ITEM, MAX_ITEMS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .buffers import Accumulator
    from .places import Line

LENGTH_BYTES = 100  # an entry of `Census.lengths`
SPARE_ROOM_RATIO = 1.3  # a buffer reserves at most a quarter more than it holds


class Container:
    def __init__(self, key: int, path: str, kind: str, length: int, bound: int | None) -> None:
        self.key, self.path, self.kind, self.length, self.bound = key, path, kind, length, bound
        self.is_flat = False  # it holds bytes, text or numbers, and no objects


class Holding:
    """The new objects behind one path."""

    def __init__(self, path: str, kind: str, is_container: bool) -> None:
        self.path, self.kind, self.is_container = path, kind, is_container
        self.is_whole = True  # false if there were too many to count
        self.containers: dict[int, Container] = {}  # all of those along the path
        self.objects: dict[Line | None, int] = {}
        self.graphs: dict[Line, Graphs] = {}

    def count(self, site: Line | None) -> None:
        self.objects[site] = self.objects.get(site, 0) + 1


class Census:
    def __init__(self) -> None:
        self.is_complete = True
        self.holdings: dict[str, Holding] = {}
        self.lengths: dict[int, int] = {}  # of containers, by id
        self.arrivals: dict[int, int] = {}  # how many of a container's items are new, by its id
        self.long: list[Container] = []
        self.accumulators: dict[str, Accumulator] = {}
        self.buffer_bytes: dict[Line, int] = {}

    def holdings_of(self, site: Line) -> list[Holding]:
        return [each for each in self.holdings.values() if site in each.objects]

    def size_bytes(self) -> int:
        return (len(self.lengths) + len(self.arrivals)) * LENGTH_BYTES


class Holder:
    """One path's part in one site's growth."""

    def __init__(self, path: str, kind: str) -> None:
        self.path, self.kind = path, kind
        self.more_objects = self.more_items = 0
        self.items: int | None = None  # in all of the containers that have this path
        self.bound: int | None = None
        self.kept_share = 1.0  # of the new items: in a queue, the rest took the place of old ones
        self.has_turnover = self.keeps_graph = self.is_beyond_count = False

    def rank(self) -> tuple[bool, ...]:
        grows = self.more_objects > 0 or self.is_beyond_count
        keeps = grows and not self.has_turnover
        return (keeps and self.bound is None, keeps, self.more_items > 0, self.keeps_graph, grows)

    def as_facts(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "type": self.kind,
            "more_items": self.more_items,
            "items": self.items,
            "bound": self.bound,
            "keeps_graph": self.keeps_graph,
        }


class Change:
    def __init__(self, before: Census, after: Census) -> None:
        self._before, self._after = before, after
        self._more_items: dict[str, int] = {}  # by path, which many containers may share
        self._sharing: dict[str, list[Container]] = {}
        along = (c for each in after.holdings.values() for c in each.containers.values())
        for container in {each.key: each for each in (*along, *after.long)}.values():
            more = container.length - before.lengths.get(container.key, container.length)
            self._more_items[container.path] = self._more_items.get(container.path, 0) + more
            self._sharing.setdefault(container.path, []).append(container)

    def graph_sites(self) -> set[Line]:
        return {site for each in self._after.holdings.values() for site in each.graphs}

    def growing_accumulators(self) -> dict[str, Accumulator]:
        earlier = self._before.accumulators
        return {
            path: each
            for path, each in self._after.accumulators.items()
            if path in earlier and each.graphs.outgrew(earlier[path].graphs)
        }

    def holder(self, site: Line) -> Holder | None:
        """The path that accounts best for a site's growth."""
        holders: dict[str, Holder] = {}
        for holding in self._after.holdings_of(site):
            found = self._resolve(holding)
            holder = holders.setdefault(found.path, found)
            holder.more_objects += holding.objects[site]
            holder.is_beyond_count |= not holding.is_whole
            holder.keeps_graph |= self._keeps_graph(holding, site, holder)
        for holding in self._before.holdings_of(site):
            if earlier := holders.get(self._resolve(holding).path):
                earlier.more_objects -= holding.objects[site]
                earlier.is_beyond_count |= not holding.is_whole
        best = max(holders.values(), key=lambda h: (h.rank(), h.more_objects), default=None)
        return best and _with_siblings(best, list(holders.values()))

    def growing_container(self, source: str, size_bytes: int, is_one_block: bool) -> Holder | None:
        """For a line that enlarges a container: the one that it mentions, or that has its size.

        `size_bytes` is that of the line's one block, or else what its blocks have gained.
        """

        def has_its_size(container: Container) -> bool:
            items = container.length if is_one_block else self._more_items[container.path]
            return container.is_flat and items <= size_bytes <= SPARE_ROOM_RATIO * items

        growing = [c for c in self._after.long if self._more_items[c.path] > 0]
        # The search has seen all that is in the others, and the line's objects were not there.
        growing = [c for c in growing if is_one_block or c.is_flat or c.length > MAX_ITEMS]
        mentioned = [c for c in growing if _words(c.path)[-1] in _words(source)]
        for found in (mentioned, list(filter(has_its_size, mentioned or growing))):
            if len({each.path for each in found}) == 1:
                return self._as_holder(found[0])
        return None

    def _keeps_graph(self, holding: Holding, site: Line, holder: Holder) -> bool:
        if site not in holding.graphs or holder.has_turnover:
            return False
        earlier = self._before.holdings.get(holding.path)
        if not earlier:
            return holder.more_items > 0
        return holding.graphs[site].outgrew(earlier.graphs.get(site, Graphs()))

    def _resolve(self, holding: Holding) -> Holder:
        """The container along the path that grew most: recycled dicts and lists pass for old."""
        containers = list(holding.containers.values())[::-1]
        grown = max(containers, key=lambda c: self._more_items.get(c.path, 0), default=None)
        if grown and self._more_items.get(grown.path, 0) > 0:
            return self._as_holder(grown)
        holder = Holder(holding.path, holding.kind)
        # New objects in a container that is no longer than it was have replaced old ones.
        holder.has_turnover = any(each.bound is not None for each in containers) or (
            holding.is_container
            and any(c.key in self._before.lengths and c.length > 1 for c in containers)
        )
        return holder

    def _as_holder(self, container: Container) -> Holder:
        holder = Holder(container.path, container.kind)
        holder.more_items = self._more_items[container.path]
        sharing = self._sharing[container.path]
        bounds = [each.bound for each in sharing if each.bound is not None]
        holder.items = sum(each.length for each in sharing)
        holder.bound = sum(bounds) if len(bounds) == len(sharing) else None
        earlier, now = (each.arrivals.get(container.key, 0) for each in (self._before, self._after))
        if len(sharing) == 1 and now - earlier > holder.more_items > 0:
            holder.kept_share = holder.more_items / (now - earlier)
        return holder


def _with_siblings(best: Holder, holders: list[Holder]) -> Holder:
    """A line that feeds `history['loss']` and `history['lr']` alike is held by `history[*]`."""

    def family(holder: Holder) -> tuple[str, str, bool]:
        parent, key, _ = holder.path.rpartition("['")
        is_fed = bool(key) and holder.path.endswith("']") and holder.more_items > 0
        return parent, holder.kind, is_fed and holder.bound is None

    parent, _, is_fed = family(best)
    siblings = [each for each in holders if family(each) == family(best)]
    if is_fed and len(siblings) > 1:
        best.path = parent + ANY_ITEM
        best.more_items = sum(each.more_items for each in siblings)
        best.items = sum(each.items or 0 for each in siblings)
    return best


def _words(code: str) -> list[str]:
    return "".join(c if c.isalnum() or c == "_" else " " for c in code).split()
