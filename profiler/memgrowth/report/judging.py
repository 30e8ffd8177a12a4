"""Reading and judging a run, and when that must be done again."""

import contextlib
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from memgrowth.analysis.assessment import Assessment, assess
from memgrowth.store import layout
from memgrowth.store.recording import Recording, read_recording

# A live run changes all the time. It is judged again after this many times as long as judging it
# took, so that watching it takes a tenth of a core however long it grows.
LIVE_REST_FACTOR = 10

Stamps = tuple[tuple[str, int, int], ...]


@dataclass(frozen=True)
class Freshness:
    stamps: Stamps
    read_at: float
    live_until: float | None  # None for a run that has ended

    def holds(self, directory: Path) -> bool:
        if self.live_until is None:
            return self.stamps == _run_stamps(directory)
        return time.monotonic() < self.live_until


@dataclass(frozen=True)
class JudgedRun:
    recording: Recording
    assessment: Assessment
    freshness: Freshness


def judge(directory: Path) -> JudgedRun:
    start, stamps = time.monotonic(), _run_stamps(directory)  # first, so that no change is missed
    recording = read_recording(directory)
    assessment = assess(recording)
    is_live = any(m.exit.kind == "running" for m in (recording.manifest, *recording.other_nodes))
    live_until = start + (time.monotonic() - start) * LIVE_REST_FACTOR if is_live else None
    return JudgedRun(recording, assessment, Freshness(stamps, start, live_until))


def stamps_of(files: Iterable[Path]) -> Stamps:
    """The name, age and size of each."""
    stamps = []
    for path in sorted(files):
        with contextlib.suppress(OSError):  # sealed while we looked, or unreadable
            status = path.stat()
            stamps.append((path.name, status.st_mtime_ns, status.st_size))
    return tuple(stamps)


def _run_stamps(directory: Path) -> Stamps:
    nodes = [directory, *directory.glob(f"{layout.NODES}/*")]
    files = [node / layout.MANIFEST for node in nodes]
    for folder in (layout.TABLES, layout.JOURNALS):
        files += [path for node in nodes for path in node.glob(f"{folder}/*")]
    return stamps_of(files)
