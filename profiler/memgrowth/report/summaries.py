"""The summaries of many runs, cached so that each finished run is judged once."""

import contextlib
import functools
import hashlib
import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

import memgrowth
from memgrowth.analysis.summary import Summary as Summary
from memgrowth.analysis.summary import summary_of
from memgrowth.errors import MemgrowthError
from memgrowth.report.as_json import as_json
from memgrowth.report.judging import Freshness, judge, stamps_of
from memgrowth.store.catalogue import run_directories


@dataclass(frozen=True)
class DamagedRun:
    directory: Path
    reason: str


@dataclass(frozen=True)
class _Entry:
    summary: Summary
    report: dict[str, Any]
    freshness: Freshness


_entries: dict[Path, _Entry] = {}


def summaries(runs_dir: Path) -> dict[Path, Summary | DamagedRun]:
    """Every run in the directory: the newest first, and the damaged ones last."""
    found = {directory: summarise(directory) for directory in run_directories(runs_dir)}
    return dict(sorted(found.items(), key=lambda item: _started(item[1]), reverse=True))


def summarise(directory: Path) -> Summary | DamagedRun:
    try:
        return _entry(directory).summary
    except MemgrowthError as error:
        return DamagedRun(directory, str(error))
    except Exception as error:  # noqa: BLE001 - one odd run must not hide all the others
        return DamagedRun(directory, f"{directory} cannot be judged: {error!r}")


def cached_report(directory: Path) -> dict[str, Any]:
    """The object that `report --json` prints."""
    return _entry(directory).report


def _started(summary: Summary | DamagedRun) -> float:
    return summary.manifest.started if isinstance(summary, Summary) else 0


def _entry(directory: Path) -> _Entry:
    entry = _entries.get(directory) or _load(directory)
    if entry is None or not entry.freshness.holds(directory):
        run = judge(directory)
        entry = _Entry(summary_of(run.assessment), as_json(run.assessment), run.freshness)
        if run.freshness.live_until is None:
            _save(directory, entry)
    _entries[directory] = entry
    return entry


def _save(directory: Path, entry: _Entry) -> None:
    with contextlib.suppress(OSError):  # without a cache it is only slower
        _cache_file(directory).parent.mkdir(0o700, parents=True, exist_ok=True)
        _cache_file(directory).write_bytes(_code_digest() + pickle.dumps(entry))


def _load(directory: Path) -> _Entry | None:
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):  # absent, or half written
        stored = _cache_file(directory).read_bytes()
        if stored.startswith(_code_digest()):
            entry: _Entry = pickle.loads(stored.removeprefix(_code_digest()))
            return entry
    return None


def _cache_file(directory: Path) -> Path:
    """In the user's own cache, never in the run: runs are mailed about, and readers only read."""
    return user_cache_path("memgrowth") / hashlib.sha256(os.fsencode(directory)).hexdigest()


@functools.cache
def _code_digest() -> bytes:
    """Another memgrowth may judge differently, and its classes may not load into ours."""
    sources = Path(memgrowth.__file__).parent.rglob("*.py")
    return hashlib.sha256(repr(stamps_of(sources)).encode()).digest()
