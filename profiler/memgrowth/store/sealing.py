"""Turning a finished run's journals into tables, so that a kill at any point loses nothing."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from memgrowth.store import columns, layout, sealed
from memgrowth.store.journals import Event, read_events, read_journals


def seal(directory: Path) -> None:
    journals = directory / layout.JOURNALS
    tables = ((table, read_journals(journals, table)) for table in columns.TABLES)
    files = [sealed.table_file(table, frame) for table, frame in tables if frame.height]
    _publish(directory, [*files, sealed.events_file(read_events(journals))])
    shutil.rmtree(journals, ignore_errors=True)


def write_tables(
    directory: Path, tables: Mapping[str, pl.DataFrame], events: Sequence[Event] = ()
) -> None:
    """Store a run that never had journals."""
    files = [sealed.parquet_file(table, frame) for table, frame in tables.items()]
    _publish(directory, [*files, sealed.events_file(events)])


def _publish(directory: Path, files: Iterable[sealed.File]) -> None:
    """The files appear together or not at all."""
    draft = directory / f".{layout.TABLES}"
    draft.mkdir(exist_ok=True)
    try:
        for name, content in files:
            _write_durably(draft / name, content)
        draft.rename(directory / layout.TABLES)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_durably(path: Path, content: bytes) -> None:
    """On the disk before the journals are deleted."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
