"""A short table in less than half of Parquet's bytes.

Parquet spends 200 bytes on a column before any value, and polars writes it with no deltas. Yet a
figure mostly moves by a few pages from one row of a process to its next.
"""

import json
import math
from typing import Any

import polars as pl

from memgrowth.store.schema import dtype_of

# The other columns hold one process's rows after another's. This one keeps the rows' real order.
KEY = "pid"


def pack(frame: pl.DataFrame) -> bytes:
    if KEY in frame.columns:
        frame = frame[_grouped_order(frame)].with_columns(frame[KEY])
    packed = {cells.name: _packed(cells) for cells in frame}
    return json.dumps(packed, separators=(",", ":")).encode()


def unpack(content: bytes) -> pl.DataFrame:
    frame = pl.DataFrame([_unpacked(name, cells) for name, cells in json.loads(content).items()])
    if KEY in frame.columns:
        frame = frame[_grouped_order(frame).arg_sort()].with_columns(frame[KEY])
    return frame


def _grouped_order(frame: pl.DataFrame) -> pl.Series:
    return frame.select(pl.arg_sort_by(KEY, maintain_order=True)).to_series()


def _packed(cells: pl.Series) -> list[Any] | dict[str, Any]:
    numbers = cells.to_physical()
    if cells.name == KEY or not numbers.dtype.is_integer():
        return cells.to_list()
    scale = math.gcd(*numbers.drop_nulls()) or 1  # the page size, for most
    numbers //= scale
    deltas = numbers - numbers.forward_fill().shift().fill_null(0)
    return {"scale": scale, "deltas": deltas.to_list()}


def _unpacked(name: str, packed: list[Any] | dict[str, Any]) -> pl.Series:
    if isinstance(packed, list):
        return pl.Series(name, packed, dtype_of(name))
    scale: int = packed["scale"]
    numbers = pl.Series(name, packed["deltas"], pl.Int64).cum_sum() * scale
    return numbers.cast(dtype_of(name))
