"""What an object refers to, and by what name, learnt without running any of the job's code."""

from __future__ import annotations

import _tracemalloc
import ctypes
import gc
import sys
from _contextvars import ContextVar
from array import array
from collections import deque
from functools import _lru_cache_wrapper
from io import BytesIO, StringIO
from itertools import islice, repeat
from operator import is_not
from types import BuiltinMethodType, CellType, FrameType, FunctionType, MemberDescriptorType

from . import tees
from .switch import python
from .tees import TEE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MAX_ITEMS = 5_000  # of a larger container we see the newest, where growth shows
NAMED_ITEMS = 32  # in a larger dict, keys are data and not names
MAX_COUNTED_SLOTS = 1_000_000
PEEK_ITEMS, PEEK_DEPTH, PEEK_MISSES = 8, 2, 16  # how hard to look for reused containers
ANY_ITEM = "[*]"
STREAMS = (BytesIO, StringIO)
FLAT = (bytearray, array, *STREAMS)  # their content is no object that we can reach
QUEUES = (dict, list, deque, set, TEE)  # work may wait in these, and leave as more arrives
CONTAINERS: tuple[Any, ...] = (*QUEUES, tuple, frozenset, _lru_cache_wrapper, *FLAT)
PUBLIC_NAMES = {"_lru_cache_wrapper": "lru_cache", "_tee": "tee"}
CO_OPTIMIZED = 1  # a function's frame, whose variables are not in a dict
TPFLAGS_HAVE_GC = 1 << 14

type_name = vars(type)["__name__"].__get__
type_flags = vars(type)["__flags__"].__get__
type_mro = vars(type)["__mro__"].__get__
type_names = vars(type)["__dict__"].__get__
_instance_dict = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_void_p)(
    ("PyObject_GenericGetDict", python)
)


if sys.version_info[:2] == (3, 11):
    # There tracemalloc misses an instance: it forgets the two pointers ahead of the GC header.
    TPFLAGS_MANAGED_DICT, HEADER_BYTES = 1 << 4, 4 * ctypes.sizeof(ctypes.c_void_p)
    _traceback_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_uint, ctypes.c_size_t)(
        ("_PyTraceMalloc_GetTraceback", python)
    )

    def traceback_of(candidate: object, /) -> Any:
        if type_flags(type(candidate)) & TPFLAGS_MANAGED_DICT:
            return _traceback_at(0, id(candidate) - HEADER_BYTES)
        return _tracemalloc._get_object_traceback(candidate)

else:
    traceback_of = _tracemalloc._get_object_traceback


def container_base(kind: type) -> Any:
    """The built-in container that a type derives from, whose methods are safe to call."""
    return next((base for base in CONTAINERS if issubclass(kind, base)), None)


def length(container: Any, base: Any) -> int:
    if base is _lru_cache_wrapper:
        return int(base.cache_info(container).currsize)
    if base is TEE:
        return len(tees.unread(container, MAX_COUNTED_SLOTS))
    if base in STREAMS:
        try:
            return int(base.tell(container))
        except ValueError:  # it is closed
            return 0
    size: int = base.__len__(container)
    if base is list and NAMED_ITEMS < size <= MAX_COUNTED_SLOTS:  # may be filled in, not added to
        return sum(map(is_not, list.__iter__(container), repeat(None)))
    return size


def bound(container: Any, base: Any) -> int | None:
    if base is _lru_cache_wrapper:
        return base.cache_info(container).maxsize
    return vars(deque)["maxlen"].__get__(container) if base is deque else None


def items(container: Any, base: Any) -> tuple[list[Any], bool]:
    """What a container holds, and whether that is all of it."""
    if base is _lru_cache_wrapper:  # its results are either its own referents or its dict's
        own = gc.get_referents(container)
        inner = [items(each, dict) for each in own if type(each) is dict]
        found = [each for each in own[-MAX_ITEMS:] if type(each) is not dict]
        found += [each for part, _ in inner for each in part]
        return found, len(own) <= MAX_ITEMS and all(is_all for _, is_all in inner)
    if base is TEE:
        unread = tees.unread(container, MAX_COUNTED_SLOTS)
        return [tees.source(container), *unread[-MAX_ITEMS:]], len(unread) <= MAX_ITEMS
    if base in FLAT:
        return gc.get_referents(container), True
    is_all = base.__len__(container) <= MAX_ITEMS
    try:
        if is_all:  # a dict does not report keys that are all text
            keys = list(dict.keys(container)) if base is dict else []
            return keys + gc.get_referents(container), True
        return [each for view in _views(container, base) for each in _first(view)], False
    except RuntimeError:  # another thread has changed it
        return [], False


def count_entries(container: Any, base: Any, among: list[Any]) -> int:
    """How many of these items were added. In a dict that is its keys: a value may be an update."""
    if base is not dict:
        return len(among)
    try:
        keys = set(map(id, _first(reversed(dict.keys(container)))))
    except RuntimeError:  # another thread has changed it
        return 0
    return len(keys.intersection(map(id, among)))


def referents(parent: Any) -> list[Any]:
    """What any other object holds. A context variable's value is kept by the thread, for it."""
    found = gc.get_referents(parent)
    return [*found, parent.get(None)] if type(parent) is ContextVar else found


def _views(container: Any, base: Any) -> list[Iterator[Any]]:
    if base is dict:
        return [reversed(dict.keys(container)), reversed(dict.values(container))]
    return [base.__reversed__(container) if base in (list, deque) else base.__iter__(container)]


def _first(view: Iterator[Any]) -> list[Any]:
    return list(islice(view, MAX_ITEMS))[::-1]


def variables(frame: FrameType, is_being_traced: bool) -> dict[str, Any]:
    """A function's variables. Before 3.13 reading them leaves a copy, which keeps them alive."""
    code = frame.f_code
    if not code.co_flags & CO_OPTIMIZED:
        return {}
    snapshot = frame.f_locals
    found = dict(snapshot)
    # A tracer writes the copy back when it returns, and the job may hold it from `locals()`.
    if sys.version_info < (3, 13) and not is_being_traced and sys.getrefcount(snapshot) <= 3:
        names = code.co_varnames + code.co_cellvars + code.co_freevars
        deque(map(snapshot.pop, names, repeat(None)), maxlen=0)
    return found


def own_names(owner: Any) -> Any:
    """The dict that holds an object's attributes, if it has one."""
    if issubclass(type(owner), type):
        return gc.get_referents(type_names(owner))[0]
    try:
        return _instance_dict(id(owner), None)
    except AttributeError:
        return None


def attribute_label(names: dict[Any, Any], child: object) -> str | None:
    pairs = list(dict.items(names))
    return next((f".{k}" for k, value in pairs if value is child and type(k) is str), None)


def label(parent: Any, child: object) -> str:
    """How code would get from `parent` to `child`."""
    kind = type(parent)
    base = container_base(kind)
    if base is dict and dict.__len__(parent) <= NAMED_ITEMS:
        name = attribute_label(parent, child)
        return f"[{name[1:]!r}]" if name and len(name) <= NAMED_ITEMS else ANY_ITEM
    if base:
        return ANY_ITEM
    if kind is CellType:
        return ""
    if kind is ContextVar:
        return ".get()"
    if kind is BuiltinMethodType:
        return ".__self__"
    if kind is FunctionType and is_defaults(parent, child):
        return ".<default>"
    return (
        attribute_label(own_names(parent) or {}, child)
        or _slot_label(parent, child)
        or f".<{type_name(type(child))}>"
    )


def is_defaults(function: Any, child: object) -> bool:
    return function.__defaults__ is child or function.__kwdefaults__ is child


def parameter_with_default(function: FunctionType, default: object) -> str:
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    pairs = [*zip(names[::-1], (function.__defaults__ or ())[::-1])]
    pairs += (function.__kwdefaults__ or {}).items()
    return next((name for name, value in pairs if value is default), "*")


def _slot_label(parent: object, child: object) -> str | None:
    for kind in type_mro(type(parent)):
        for name, member in list(type_names(kind).items()):
            try:
                if type(member) is MemberDescriptorType and member.__get__(parent) is child:
                    return f".{name}"
            except AttributeError:  # a slot that is not set
                continue
    return None


def reused(old: list[Any]) -> list[Any]:
    """The latest items that only seem old: CPython reuses dicts, lists and tuples with no trace."""
    found, misses = [], 0
    for each in reversed(old):
        misses += 1
        if _has_new_content(each, PEEK_DEPTH):
            found.append(each)
            misses = 0
        elif misses > PEEK_MISSES:
            break
    return found


def _has_new_content(candidate: Any, depth: int) -> bool:
    kind = type(candidate)
    if not depth or not (kind is dict or kind is list or kind is tuple):
        return False
    content = items(candidate, kind)[0][-PEEK_ITEMS:]
    return any(traceback_of(each) or _has_new_content(each, depth - 1) for each in content)
