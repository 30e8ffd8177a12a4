"""Uses up the agent's allowance with empty steps, then takes 100 steps of 6 ms.

The 50th has a spike. With `fork`, all of it happens in a child, which ends by os._exit.
"""

import multiprocessing
import sys
import time

EMPTY_STEPS = 200_000


def step(seconds=0, spike_bytes=0):
    if seconds:
        len(b"x" * spike_bytes)
        time.sleep(seconds)


def main():
    for _ in range(EMPTY_STEPS):
        step()
    for number in range(1, 101):
        step(0.006, 20_000_000 if number == 50 else 0)


if "fork" in sys.argv:
    multiprocessing.get_context("fork").Process(target=main).start()
else:
    main()
