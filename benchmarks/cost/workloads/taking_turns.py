"""Takes steps in turn with a twin on the same core, and prints the CPU time of each third.

Arguments: the pipe to wait on, the pipe to wake the twin by, and modules to import first.
"""

import importlib
import json
import os
import sys
import time

STEPS_PER_THIRD = 5000  # a heap takes minutes to fall out of order
history = []


def step(i):
    records = [{"id": n, "text": f"sample {i} {n}", "score": n / 7} for n in range(10_000)]
    records.sort(key=lambda record: record["text"])
    history.append([json.dumps(record) for record in records[:50]])


for name in sys.argv[3:]:
    importlib.import_module(name)
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
wait, wake = (os.open(path, os.O_RDWR) for path in sys.argv[1:3])
for third in range(3):
    start = time.process_time()
    for i in range(STEPS_PER_THIRD):
        os.read(wait, 1)
        step(third * STEPS_PER_THIRD + i)
        os.write(wake, b"x")
    print(time.process_time() - start)
