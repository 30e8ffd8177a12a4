import errno
import os
import subprocess

import pytest

from memgrowth.agent.endings import diagnose


def os_error(number, path=None):
    return OSError(number, os.strerror(number), path)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "memory"),
        (os_error(errno.ENOMEM), "memory"),
        (RuntimeError("CUDA error: out of memory"), "device memory"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), "device memory"),
        (MemoryError("\n\nOut of memory error on GPU 0. Cannot allocate"), "device memory"),
        (os_error(errno.ENOSPC, "/dev/shm/batch"), "shared memory"),
        (os_error(errno.ENOSPC, "/data/batch"), "disk space"),
        (os_error(errno.EMFILE), "descriptors"),
        (RuntimeError("received 0 items of ancdata"), "descriptors"),
        (ExceptionGroup("tasks", [KeyError(), MemoryError()]), "memory"),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), None),
        (ValueError("the word MemoryError, and out of memory"), None),
    ],
)
def test_what_ran_out_is_read_from_the_error(error, cause):
    assert diagnose(error).get("cause") == cause


def test_only_the_size_is_kept_of_a_message():
    error = RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB. password=hunter2")
    assert diagnose(error) == {"cause": "device memory", "request": "2.00 GiB"}


def test_numpys_bare_decimal_point_is_dropped():
    assert diagnose(MemoryError("Unable to allocate 512. KiB for an array"))["request"] == "512 KiB"


def test_a_wrapped_error_is_found_even_in_a_cycle():
    outer, inner = RuntimeError("failed"), MemoryError()
    outer.__cause__, inner.__cause__ = inner, outer
    assert diagnose(outer) == {"cause": "memory"}


def test_a_childs_signal_is_read_from_its_parents_error():
    assert diagnose(subprocess.CalledProcessError(-9, "train")) == {"child_signal": "SIGKILL"}


def test_an_error_that_cannot_be_printed_is_judged_by_its_type():
    class UnprintableError(MemoryError):
        def __str__(self):
            raise TypeError

    assert diagnose(UnprintableError()) == {"cause": "memory"}
