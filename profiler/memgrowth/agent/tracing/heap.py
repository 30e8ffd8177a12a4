"""Gives back the heap that tracing used. glibc would keep it, and the job would seem to grow."""

from __future__ import annotations

import ctypes

from ..probes import malloc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LEAST_BYTES = 2 << 20  # less sways no verdict


class BorrowedHeap:
    """The free heap that a window makes: in its first steps, at each snapshot, and as it ends."""

    _given_back_bytes = 0  # glibc goes on counting them as free, and the next window reuses them

    def __init__(self) -> None:
        self._jobs_bytes = max(_free_bytes() - BorrowedHeap._given_back_bytes, 0)
        self._after_snapshot_bytes: int | None = None

    def job_resumes(self) -> None:
        self._after_snapshot_bytes = _free_bytes()

    def job_pauses(self) -> None:
        """The traces of one step take the place of the last's, so this gain is the job's own."""
        if self._after_snapshot_bytes is not None:
            self._jobs_bytes += max(_free_bytes() - self._after_snapshot_bytes, 0)

    def give_back(self) -> None:
        """Only if it is most of the free heap: a trim would hide the job's own fragmentation."""
        borrowed_bytes = _free_bytes() - self._jobs_bytes
        if borrowed_bytes > max(self._jobs_bytes, LEAST_BYTES):
            ctypes.CDLL(None).malloc_trim(ctypes.c_size_t(0))
            BorrowedHeap._given_back_bytes = borrowed_bytes


def _free_bytes() -> int:
    """In glibc's heap. The other allocators give memory back by themselves."""
    row: dict[str, Any] = {}
    malloc.read(row)
    return int(row["malloc_free_bytes"]) if "malloc_free_chunks" in row else 0
