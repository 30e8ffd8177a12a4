"""Steps, leaves its parent with status 7, and steps on as a daemon until its input ends."""

import os
import select
import sys


def step():
    return select.select([sys.stdin], [], [], 0.005)[0]


for _ in range(20):
    step()
if os.fork():
    os._exit(7)
os.setsid()
if os.fork():
    os._exit(0)
os.chdir("/")
while not step():
    pass
print("done")
