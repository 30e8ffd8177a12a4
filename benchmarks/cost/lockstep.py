"""Two copies of a job take turns on one core, so that the machine's noise falls on both alike."""

import os
import subprocess

from benchmarks.cost.slowdown import MEMGROWTH, PYTHON, WORKLOADS

JOB = [PYTHON, WORKLOADS / "taking_turns.py"]
UNTRACED = [*MEMGROWTH[:-1], "--trace", "off", "--"]
TIMEOUT_SECONDS = 1200
# (what runs the twin, the modules that it imports first)
TWINS = {
    "bare, with four more imports": ([], ["argparse", "ctypes", "decimal", "logging"]),
    "memgrowth --trace off": (UNTRACED, []),
    "memgrowth": (MEMGROWTH, []),
}


def measure():
    yield "| twin | steps 1-5,000 | to 10,000 | to 15,000 |"
    yield "|---|---|---|---|"
    for name, (prefix, modules) in TWINS.items():
        bare, twin = _take_turns([*JOB, "a", "b"], [*prefix, *JOB, "b", "a", *modules])
        ratios = (f"{ours / theirs:.2f}" for ours, theirs in zip(twin, bare, strict=True))
        yield f"| {name} | " + " | ".join(ratios) + " |"


def _take_turns(*commands):
    os.mkfifo("a")
    os.mkfifo("b")
    with open("a", "r+b", buffering=0) as first, open("b", "r+b", buffering=0):
        first.write(b"x")
        capped = (["timeout", str(TIMEOUT_SECONDS), *command] for command in commands)
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        jobs = [subprocess.Popen(command, **streams) for command in capped]
        seconds = [list(map(float, job.communicate()[0].split())) for job in jobs]
    os.unlink("a")
    os.unlink("b")
    return seconds
