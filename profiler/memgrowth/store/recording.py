"""A run in memory: the one data type that analysis, reports and exports start from."""

import socket
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl
import psutil

from memgrowth.errors import MemgrowthError
from memgrowth.store import columns, layout
from memgrowth.store.journals import Event, parse_events, read_events, read_journals
from memgrowth.store.manifest import Exit, Manifest, not_allowed, read_manifest
from memgrowth.store.parquet import read_parquet
from memgrowth.store.schema import conform
from memgrowth.store.steps import choose_steps

# A recorder on another host is taken for dead after this long without a row.
SILENCE_SECONDS = 60


@dataclass(frozen=True)
class Recording:
    """Each table has all of its declared columns, and is sorted by time."""

    manifest: Manifest
    steps: pl.DataFrame
    samples: pl.DataFrame
    system: pl.DataFrame
    events: list[Event] = field(default_factory=list)
    step_source: str = "import"
    window_seconds: float | None = None  # the length of a step, where steps are windows of time
    other_nodes: tuple[Manifest, ...] = ()

    def events_of(self, kind: str) -> list[Event]:
        return [event for event in self.events if event["kind"] == kind]


def read_recording(directory: Path) -> Recording:
    """Open a run, whether it is sealed, live, or was left by a killed recorder."""
    joined = sorted(path.parent for path in directory.glob(f"{layout.NODES}/*/{layout.MANIFEST}"))
    try:
        nodes = [_read_node(each) for each in (directory, *joined)]
    except PermissionError as error:
        raise not_allowed(error) from error
    except (OSError, pl.exceptions.PolarsError) as error:
        raise MemgrowthError(
            f"The tables of {directory} are damaged ({error}). "
            "Restore them from a copy, or delete the run."
        ) from error
    manifest = nodes[0].manifest
    tables = {name: _merged([node.tables[name] for node in nodes], name) for name in columns.TABLES}
    tables["steps"], source, window_seconds = choose_steps(tables["steps"], tables["samples"])
    named = {
        name: conform(frame, name).with_columns(run=pl.lit(manifest.name))
        for name, frame in tables.items()
    }
    return Recording(
        manifest=manifest,
        steps=named["steps"],
        samples=named["samples"],
        system=named["system"],
        events=sorted((e for node in nodes for e in node.events), key=lambda e: e["time"]),
        step_source=source,
        window_seconds=window_seconds,
        other_nodes=tuple(node.manifest for node in nodes[1:]),
    )


@dataclass(frozen=True)
class _Node:
    manifest: Manifest
    tables: dict[str, pl.DataFrame]
    events: list[Event]


def _read_node(directory: Path) -> _Node:
    manifest = read_manifest(directory)
    stored, journals = directory / layout.TABLES, directory / layout.JOURNALS
    tables: dict[str, pl.DataFrame] = {}
    try:
        if not stored.is_dir():
            tables = {name: read_journals(journals, name) for name in columns.TABLES}
            events = read_events(journals)
    except FileNotFoundError:
        if not stored.is_dir():
            raise
    if stored.is_dir():  # asked again, as the run may have been sealed while we read
        tables = {name: read_parquet(stored / f"{name}.parquet") for name in columns.TABLES}
        events = parse_events((stored / layout.EVENTS).read_bytes())
    if manifest.exit.kind == "running" and not _is_recording(manifest, tables["system"]):
        manifest = replace(manifest, exit=Exit("unknown"))
    return _Node(manifest, tables, events)


def _merged(frames: list[pl.DataFrame], table: str) -> pl.DataFrame:
    frames = [conform(frame, table) for frame in frames]
    if len(frames) == 1:
        return frames[0]
    return pl.concat(frames, how="diagonal").sort("time", maintain_order=True)


def _is_recording(manifest: Manifest, system: pl.DataFrame) -> bool:
    if manifest.host != socket.gethostname():
        last_heard = system["time"][-1].timestamp() if system.height else manifest.started
        return bool(time.time() - last_heard < SILENCE_SECONDS)
    try:
        recorder = psutil.Process(manifest.recorder_pid)
        same = abs(recorder.create_time() - (manifest.recorder_started or 0)) < SILENCE_SECONDS
        return same and recorder.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
