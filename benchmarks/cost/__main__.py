"""What memgrowth costs, beside other profilers: python -m benchmarks.cost [PART...]"""

import argparse
import os
import tempfile

from benchmarks.cost import footprint, lockstep, slowdown

PARTS = {
    "slowdown": slowdown.measure,
    "share": slowdown.measure_own_share,
    "lockstep": lockstep.measure,
    **footprint.PARTS,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
for part in parser.parse_args().parts or PARTS:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMGROWTH_DIR"] = scratch
        os.chdir(scratch)
        for line in PARTS[part]():
            print(line, flush=True)
        os.chdir(tempfile.gettempdir())
    print()
