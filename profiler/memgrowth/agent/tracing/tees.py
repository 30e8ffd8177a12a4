"""The iterators of `itertools.tee` share one chain of items. Each holds what it has not read."""

from __future__ import annotations

import ctypes
import gc
from itertools import tee

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TEE: type = type(tee(())[0])
# An iterator is its link and its place in that link, which Python does not show from 3.14 on.
PLACE_OFFSET = object.__basicsize__ + ctypes.sizeof(ctypes.c_void_p)
# A link refers to its type (from 3.12 on), the source, its items and the next link.
_EMPTY_LINK = gc.get_referents(tee(())[0])[-1]
FIRST_ITEM = len(gc.get_referents(_EMPTY_LINK))


def source(iterator: object) -> Any:
    return gc.get_referents(gc.get_referents(iterator)[-1])[FIRST_ITEM - 1]


def unread(iterator: object, most: int) -> list[Any]:
    """The oldest first. It stops at the first link that brings it to `most`."""
    place = ctypes.c_int.from_address(id(iterator) + PLACE_OFFSET).value
    found = gc.get_referents(iterator)[-1:]
    while found and type(found[-1]) is type(_EMPTY_LINK) and len(found) < most:
        found += gc.get_referents(found.pop())[FIRST_ITEM:]
    return found[place:]
