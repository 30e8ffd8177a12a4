"""Gives the job each signal once, as it would have had it without us."""

import contextlib
import os
import shutil
import signal
import subprocess
from types import FrameType, TracebackType

import psutil

RELAYED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM")
WITNESS_SECONDS = 0.1  # a scheduler signals a job's processes one after another


class SignalRelay:
    """A signal for us alone is passed on. One for our whole group has reached the job already.

    The receiver cannot tell the two apart, so an idle `cat` stands in the group as a witness:
    if the signal ended it too, it was for everyone.
    """

    def __init__(self) -> None:
        self._job: psutil.Process | None = None
        self._pending: list[int] = []
        self._relaying = False
        self._testimony: set[int] = set()
        self._witness: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "SignalRelay":
        numbers = [getattr(signal, name) for name in RELAYED if hasattr(signal, name)]
        # What our caller ignores, as nohup does, the job must inherit as ignored.
        heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        self._previous = {number: signal.signal(number, self._receive) for number in heeded}
        if hasattr(signal, "SIGCHLD"):  # left ignored, it has the kernel discard the job's status
            self._previous[signal.SIGCHLD] = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        return self

    def relay_to(self, job: psutil.Process) -> None:
        self._post_witness()
        early, self._pending, self._job = self._pending, [], job
        for number in early:
            job.send_signal(number)

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if self._witness:
            self._witness.communicate()

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self._pending.append(number)
        if self._job is None or self._relaying:  # one handler can interrupt another
            return
        self._relaying = True
        while self._pending:
            self._relay(self._pending.pop(0), self._job)
        self._relaying = False

    def _relay(self, number: int, job: psutil.Process) -> None:
        if os.name == "posix":  # a Windows console signals all of its processes itself
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                if not self._witnessed(number) or os.getpgid(job.pid) != os.getpgrp():
                    job.send_signal(number)

    def _witnessed(self, number: int) -> bool:
        """Handlers run in the order of their numbers, so the witness may speak of a later one."""
        if self._witness and number not in self._testimony:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._testimony.add(-self._witness.wait(WITNESS_SECONDS))
                self._witness.communicate()
                self._post_witness()
        was_seen = number in self._testimony
        self._testimony.discard(number)
        return was_seen

    def _post_witness(self) -> None:
        if os.name == "posix" and shutil.which("cat", path=os.defpath):
            self._witness = subprocess.Popen(
                "ulimit -c 0; exec cat",  # at SIGQUIT, its core file would replace the job's
                shell=True,
                env={"PATH": os.defpath},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
