"""Loads its data bit by bit, then takes steps that keep nothing."""

import time

data = []
for _ in range(200):
    data.append(b"x" * 200_000)
    time.sleep(0.01)


def step():
    time.sleep(0.005)


for _ in range(30):
    step()
