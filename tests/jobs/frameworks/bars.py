"""The ways in which a job uses tqdm."""

import time
import weakref

from scenarios import batches, run
from tqdm import trange
from tqdm.auto import tqdm


def iterated():
    return list(tqdm(batches(12)))


def nested():
    return [list(tqdm(batches(5), leave=False)) for _ in trange(3)]


def updated_by_hand():
    with tqdm(total=320) as samples:
        for _ in batches(10):
            samples.update(32)
    return samples.n


def disabled():
    return list(tqdm(batches(7), disable=True))


def download():
    with tqdm(unit="B") as size:
        for _ in batches(10):
            size.update(1024)
    list(tqdm(batches(10), unit="KB"))


def left_early():
    bar = tqdm(batches(12))
    for index in bar:
        if index == 4:
            break
    return [bar.n, bar.disable]  # a closed bar is disabled


def fast():
    deadline = time.monotonic() + 0.5
    return sum(1 for _ in tqdm(iter(lambda: time.monotonic() < deadline, False)))


def lets_items_go():
    class Item:
        pass

    references = []

    def items():
        for _ in batches(4):
            yield (item := Item())
            references.append(weakref.ref(item))

    for _ in tqdm(items()):
        assert not any(reference() for reference in references)


run(iterated, nested, updated_by_hand, disabled, download, left_early, fast, lets_items_go)
