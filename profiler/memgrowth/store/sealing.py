"""Turning a finished run's journals into Parquet, so that a kill at any point loses nothing."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from memgrowth.store import columns, layout
from memgrowth.store.journals import Event, read_events, read_journals
from memgrowth.store.parquet import parquet_bytes


def seal(directory: Path) -> None:
    journals = directory / layout.JOURNALS
    tables = {table: read_journals(journals, table) for table in columns.TABLES}
    write_tables(directory, tables, read_events(journals))
    shutil.rmtree(journals, ignore_errors=True)


def write_tables(
    directory: Path, tables: Mapping[str, pl.DataFrame], events: Sequence[Event] = ()
) -> None:
    """The tables appear together or not at all."""
    draft = directory / f".{layout.TABLES}"
    draft.mkdir(exist_ok=True)
    try:
        for table, frame in tables.items():
            if frame.height:
                _write_durably(draft / f"{table}.parquet", parquet_bytes(frame))
        lines = "".join(json.dumps(event) + "\n" for event in events)
        _write_durably(draft / layout.EVENTS, lines.encode())
        draft.rename(directory / layout.TABLES)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_durably(path: Path, content: bytes) -> None:
    """On the disk before the journals are deleted."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
