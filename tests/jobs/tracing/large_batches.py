"""Builds a large batch anew at each step, and prints what two windows blame and leave behind."""

import json
import mmap
from pathlib import Path

import agent_code  # noqa: F401
from agent.tracing.allocations import Allocations
from agent.tracing.places import Places


def step():
    global batch
    batch = [{"id": n, "tokens": [n]} for n in range(12_000)]


def rss_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def window():
    stage = Allocations(Places(None), attempt=None, in_job_thread=True)
    stage.switch.start(give_way=None)
    for _ in range(2):
        step()
        part = stage.measure(growth_bytes=0)
    traces_bytes = stage.held_bytes()
    stage.release()
    blamed = [site["line"] for site in part["sites"] if "holder" in site and site["objects"] > 1]
    return {"traces_bytes": traces_bytes, "left_bytes": rss_bytes() - untraced, "blamed": blamed}


for _ in range(3):
    step()
untraced = rss_bytes()
print(json.dumps([window(), window()]))
