"""Whether memgrowth and memray find the line of a native leak, and at what CPU cost."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import memgrowth
from benchmarks.capped import PEERS, run_capped

JOB = Path(__file__).with_name("tracing_native_job.py")
KINDS = ("sqlite", "thread")
CAP_SECONDS = 600
MEMRAYS_LINE = """
import linecache, memray, sys
leaks = memray.FileReader(sys.argv[1]).get_leaked_allocation_records(merge_threads=True)
print(linecache.getline(*max(leaks, key=lambda leak: leak.size).stack_trace()[0][1:]))
"""


def measure(tool, kind, steps):
    """The job's CPU seconds, and the source of the line that the tool blames most."""
    with tempfile.TemporaryDirectory() as name:
        folder, python = Path(name), PEERS / "python"
        record = ["run", "--runs-dir", folder, "--step", "__main__:step", "--"]
        start = {
            "bare": [python],
            "memgrowth": [sys.executable, "-m", "memgrowth", *record, python],
            "memray": [python, "-m", "memray", "run", "--aggregate", "-o", folder / "capture"],
        }[tool]
        if cap := run_capped([*start, JOB, kind, steps, folder / "result"], CAP_SECONDS):
            sys.exit(f"{tool} ran into the {cap}.")
        source = ""
        if tool == "memgrowth" and (sites := memgrowth.load("latest", folder).report["sites"]):
            source = sites[0]["source"]
        elif tool == "memray":
            reader = [python, "-c", MEMRAYS_LINE, folder / "capture"]
            source = subprocess.check_output(reader, text=True).strip()
        return float((folder / "result").read_text()), source


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    arguments = parser.parse_args()
    print("| leak | tool | right line | wrong line | CPU seconds |\n|---|---|---|---|---|")
    for kind in arguments.only:
        results = {"bare": [], "memgrowth": [], "memray": []}
        for _ in range(arguments.repeats):
            for tool, found in results.items():
                found.append(measure(tool, kind, arguments.steps))
        for tool, found in results.items():
            seconds = [each for each, _ in found]
            blamed = [source.endswith("# the leak") for _, source in found if source]
            cost = f"{median(seconds):.1f} ({min(seconds):.1f} to {max(seconds):.1f})"
            print(
                f"| {kind} | {tool} | {sum(blamed)} | {blamed.count(False)} | {cost} |", flush=True
            )


if __name__ == "__main__":
    main()
