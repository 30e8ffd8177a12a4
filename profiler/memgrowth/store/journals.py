"""Reading the append-only files of a live run."""

import contextlib
import json
from pathlib import Path
from typing import Any

import polars as pl

from memgrowth.store import layout
from memgrowth.store.schema import dtype_of

Event = dict[str, Any]


def read_journals(directory: Path, table: str) -> pl.DataFrame:
    """The rows of every writer's journal for one table, in order of time."""
    bodies: dict[bytes, list[bytes]] = {}  # parsed once per header, as a job may have many workers
    for path in sorted(directory.glob(f"*.{table}.csv")):
        header, _, body = _whole_lines(path).partition(b"\n")
        if body:
            bodies.setdefault(header, []).append(body)
    frames = [_parse(header, b"".join(parts)) for header, parts in bodies.items()]
    if not frames:
        return pl.DataFrame()
    return pl.concat(frames, how="diagonal").drop_nulls("time").sort("time", maintain_order=True)


def read_events(directory: Path) -> list[Event]:
    """Every writer's events, in order of time."""
    paths = sorted(directory.glob(f"*.{layout.EVENTS}"))
    events = parse_events(b"".join(map(_whole_lines, paths)))
    return sorted(events, key=lambda event: event["time"])


def parse_events(lines: bytes) -> list[Event]:
    events = []
    for line in lines.splitlines():
        with contextlib.suppress(ValueError):  # torn by a full disk
            events.append(json.loads(line))
    return events


def _whole_lines(path: Path) -> bytes:
    """A killed writer may leave a torn last line."""
    content = path.read_bytes()
    return content[: content.rfind(b"\n") + 1]


def _parse(header: bytes, body: bytes) -> pl.DataFrame:
    names = pl.read_csv(header + b"\n").columns
    schema = {name: pl.Int64() if name == "time" else dtype_of(name) for name in names}
    frame = pl.read_csv(
        body, has_header=False, schema=schema, ignore_errors=True, truncate_ragged_lines=True
    )
    return frame.with_columns(pl.col("time").cast(dtype_of("time")))
