"""A walk forward from modules and frames, which finds who holds what the window allocated.

An object is *new* if tracemalloc has a trace for it. The walk goes breadth first through old
objects, the user's before the libraries'. Where an old object refers to new ones, all that is new
behind them is tallied under that path.
"""

from __future__ import annotations

import sys
from collections import deque
from time import monotonic, thread_time
from types import FunctionType, ModuleType

from ..active import AGENTS
from ..sources.frames import AGENT_FOLDER
from . import buffers, references, roots
from .census import Census, Container, Holding
from .paths import Paths, is_namespace
from .references import traceback_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .paths import Node
    from .places import Places

# Of CPU time, so that a busy machine finds the same. One pause may hold both, and stays under 1 s.
NEAR_SECONDS, DEEP_SECONDS = 0.1, 0.7
MAX_OBJECTS = 150_000  # about 20 MiB while the search lasts
MAX_PUT_OFF = 2_000
MAX_HOLDINGS = 2_000
MAX_LENGTHS = 10_000
MAX_NEW_PER_HOLDING = 8_000  # so that one large holder does not hide the others
PROMPT_ITEMS = 64  # a container's older items are left to a deep search
LONG_ITEMS = 1_000  # a container this long may grow by items that are not new, such as small ints


def _count_sole_reference() -> int:
    owner: list[object] = [[]]
    each = owner[0]
    return sys.getrefcount(each)


SOLE_REFERENCE = _count_sole_reference()  # differs between versions of CPython


class Search:
    def __init__(self, places: Places, deep: bool) -> None:
        self._places, self._deep = places, deep
        self._cpu_deadline = thread_time() + (DEEP_SECONDS if deep else NEAR_SECONDS)
        self._next_look = 0.0
        self._census = Census()
        self._paths = Paths()
        self._near: deque[Node] = deque()
        self._older: deque[tuple[list[Any], Node]] = deque()
        self._far: deque[Node] = deque()
        self._seen = {id(each) for each in (sys.modules, *AGENTS)}
        self._tallied: dict[str, set[int]] = {}
        self._buffers: set[int] = set()
        self._kinds: dict[int, tuple[bool, Any, Any]] = {}  # by id: hashing runs a metaclass
        self._user_modules: set[str] = set()

    def run(self) -> Census:
        self._add_roots()
        near, older, far = self._near, self._older, self._far
        while (near or (self._deep and (far or older))) and not self._is_out_of_time():
            if near:
                self._visit(near.popleft())
                continue
            if far:  # in turns, as either may be too large to finish
                self._visit(far.popleft())
            if older:
                self._enqueue(*older.popleft(), far)
        if near or older or far:
            self._census.is_complete = False
        return self._census

    def _is_out_of_time(self) -> bool:
        now = monotonic()
        if now < self._next_look:  # the CPU clock is dear to read
            return False
        left_seconds = self._cpu_deadline - thread_time()
        self._next_look = now + left_seconds
        return left_seconds <= 0

    def _add_roots(self) -> None:
        for owner, names, name, file in (*roots.modules(), *roots.frames()):
            is_known = id(names) in self._seen
            self._seen.update((id(owner), id(names)))
            if name == "__main__" or (file and self._places.is_users(file)):
                self._user_modules.add(name)
                queue = self._near
            else:
                queue = self._far
            if not is_known and not file.startswith(AGENT_FOLDER):
                queue.append((names, (None, name)))

    def _kind_of(self, candidate: object) -> tuple[bool, Any, Any]:
        """Whether it can refer to others, its built-in container, and its buffer's reader."""
        kind = type(candidate)
        if id(kind) not in self._kinds:
            reader, base = buffers.reader_for(kind), references.container_base(kind)
            has_gc = references.type_flags(kind) & references.TPFLAGS_HAVE_GC
            self._kinds[id(kind)] = (bool(reader or base or has_gc), base, reader)
        return self._kinds[id(kind)]

    def _children(self, parent: object, base: Any) -> list[Any]:
        if not base:
            return references.referents(parent)
        children, is_all = references.items(parent, base)
        self._census.is_complete &= is_all
        return children

    def _visit(self, node: Node) -> None:
        parent = node[0]
        _, base, reader = self._kind_of(parent)
        if reader:
            self._note_accumulator(node, reader(parent))
        if base and base is not tuple:
            self._note_length(node, base)
        old: list[Any] = []
        new: list[Any] = []
        for child in self._children(parent, base):
            is_new = traceback_of(child) is not None and not issubclass(type(child), ModuleType)
            (new if is_new else old).append(child)
        is_data = bool(base) and (bool(new) or len(old) > PROMPT_ITEMS) and not is_namespace(node)
        if is_data and (base is not dict or len(old) > PROMPT_ITEMS):
            reused = references.reused(old)
            if base in references.QUEUES and (new or reused):
                arrivals = references.count_entries(parent, base, new + reused)
                self._census.arrivals[id(parent)] = arrivals
            self._enqueue(reused + ([] if new else old[-PROMPT_ITEMS:]), node, self._near)
            self._put_off(old, node)
        else:
            self._enqueue(old, node, self._near)
        if not new:
            return
        if is_data:
            self._tally(new, node, is_container=True)
        else:  # each variable or attribute is a holder of its own
            for child in new:
                self._tally([child], (child, node), is_container=False)

    def _enqueue(self, children: list[Any], node: Node, queue: deque[Node]) -> None:
        seen, kinds = self._seen, self._kinds
        for child in children:
            if (kinds.get(id(type(child))) or self._kind_of(child))[0] and id(child) not in seen:
                if len(seen) >= MAX_OBJECTS:
                    self._census.is_complete = False
                    return
                seen.add(id(child))
                (self._far if self._is_library_code(child) else queue).append((child, node))

    def _put_off(self, children: list[Any], node: Node) -> None:
        if self._deep and len(self._older) < MAX_PUT_OFF:
            self._older.append((children, node))
        else:
            self._census.is_complete = False

    def _is_library_code(self, candidate: Any) -> bool:
        if type(candidate) is FunctionType:
            file = candidate.__code__.co_filename
            return not (self._places.is_users(file) or file.startswith(AGENT_FOLDER))
        if issubclass(type(candidate), type):
            module = references.type_names(candidate).get("__module__")
            return type(module) is not str or module not in self._user_modules
        return False

    def _note_length(self, node: Node, base: Any) -> None:
        length, census = references.length(node[0], base), self._census
        if len(census.lengths) < MAX_LENGTHS:
            census.lengths[id(node[0])] = length
        if length >= LONG_ITEMS and len(census.long) < PROMPT_ITEMS and not is_namespace(node):
            census.long.append(self._container(node, base))

    def _note_accumulator(self, node: Node, buffer: buffers.Buffer | None) -> None:
        """After `total += loss` the tensor is the same old object, with a longer graph."""
        if buffer and buffer.graph is not None and buffer.version:
            path = self._paths.of(node)
            if not path.endswith(references.ANY_ITEM):
                self._census.accumulators[path] = buffers.Accumulator(node[0], buffer)

    def _container(self, node: Node, base: Any) -> Container:
        held = node[0]
        self._census.lengths[id(held)] = length = references.length(held, base)
        name = references.type_name(type(held))
        kind = references.PUBLIC_NAMES.get(name, name)
        found = Container(
            id(held), self._paths.of(node), kind, length, references.bound(held, base)
        )
        found.is_flat = base in references.FLAT
        return found

    def _holding(self, node: Node, is_container: bool) -> Holding | None:
        holdings, path = self._census.holdings, self._paths.of(node)
        if path not in holdings:
            if len(holdings) >= MAX_HOLDINGS:
                self._census.is_complete = False
                return None
            holdings[path] = Holding(path, references.type_name(type(node[0])), is_container)
        holding = holdings[path]
        while isinstance(node, tuple):
            base = references.container_base(type(node[0]))
            is_new = id(node[0]) not in holding.containers
            if base and base is not tuple and is_new and not is_namespace(node):
                holding.containers[id(node[0])] = self._container(node, base)
            node = node[1]
        return holding

    def _tally(self, new: list[Any], node: Node, is_container: bool) -> None:
        holding = self._holding(node, is_container)
        if not holding:
            return
        tallied = self._tallied.setdefault(holding.path, set())
        graph_nodes: set[int] = set()
        old: dict[int, Any] = {}
        waiting = deque(reversed(new))
        while waiting:
            if len(tallied) >= MAX_NEW_PER_HOLDING or self._is_out_of_time():
                self._census.is_complete = holding.is_whole = False
                return
            each = waiting.popleft()
            if id(each) in tallied:
                continue
            stack = traceback_of(each)
            # Dicts and lists are reused without a trace. What only a new object holds is its part.
            if stack is None and sys.getrefcount(each) > SOLE_REFERENCE:
                if id(each) not in self._seen and self._kind_of(each)[0]:
                    old[id(each)] = each
                continue
            tallied.add(id(each))
            site = stack and self._places.site(stack)
            holding.count(site)
            refers, base, reader = self._kind_of(each)
            if refers:
                waiting += self._children(each, base)
            if buffer := reader and reader(each):
                self._tally_buffer(buffer, site, holding, graph_nodes)
                waiting.append(buffer.base)
        if old:
            self._put_off(list(old.values()), node)

    def _tally_buffer(
        self, buffer: buffers.Buffer, site: Any, holding: Holding, graph_nodes: set[int]
    ) -> None:
        if buffer.graph is not None and site:
            holding.graphs.setdefault(site, buffers.Graphs()).add(buffer.graph, graph_nodes)
        if buffer.base is not None:  # a view: the line that made its base has allocated it
            stack = traceback_of(buffer.base)
            site = stack and self._places.site(stack)
        if site and buffer.size_bytes and buffer.key not in self._buffers:
            self._buffers.add(buffer.key)
            sizes = self._census.buffer_bytes
            sizes[site] = sizes.get(site, 0) + buffer.size_bytes
