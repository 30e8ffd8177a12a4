"""Fragments its heap during a window, and prints the RSS that the window's end takes away."""

import ctypes
import mmap
from pathlib import Path

import agent_code  # noqa: F401
from agent.tracing.allocations import Allocations
from agent.tracing.places import Places

SIZE = 100_000  # below glibc's mmap threshold
libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]


def rss_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


stage = Allocations(Places(None), attempt=None, in_job_thread=True)
stage.switch.start(give_way=None)
stage.measure(growth_bytes=0)
blocks = [ctypes.memset(libc.malloc(SIZE), 1, SIZE) for _ in range(400)]
for block in blocks[::2]:
    libc.free(block)
before = rss_bytes()
stage.release()
print(before - rss_bytes())
