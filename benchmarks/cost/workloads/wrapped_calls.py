"""Prints the seconds that an empty step takes, and those of an empty layer within a model."""

import timeit

from torch import nn

LAYERS = 1_000


def step():
    pass


model = nn.Sequential(*(nn.Identity() for _ in range(LAYERS)))
model.weight = nn.Parameter()  # else it is no model, and is searched for one at each call
print(min(timeit.repeat("step()", globals=globals(), number=1_000, repeat=2_000)) / 1_000)
print(min(timeit.repeat(lambda: model(None), number=1, repeat=1_000)) / LAYERS)
