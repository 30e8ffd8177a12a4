"""After a line of input, takes steps whose batches grow and are freed. Ends with its input."""

import select
import sys
import time


def step(number):
    len(b"x" * (35_000_000 + 500_000 * number))
    time.sleep(0.005)


print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0.01)[0]:
    pass
for number in range(80):
    step(number)
print("done", flush=True)
sys.stdin.read()
