import random

import pytest

from memgrowth.analysis.assessment import assess

BASE, RATE = 200_000_000, 1_000_000


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in (columns, *rows)) + "\n"


def counts(*lengths):
    return [i for length in lengths for i in range(length)]


def lives(*lengths):
    noise = random.Random(1)
    return [BASE + RATE * i + noise.randrange(RATE) for i in counts(*lengths)]


def clock(*lengths, pause=0):
    turns = [turn for turn, length in enumerate(lengths) for _ in range(length)]
    return [1741946400 + 10 * i + pause * turn for i, turn in enumerate(turns)]


def restart_rows(recording):
    steps = recording.steps["step"].to_list()
    assert steps == sorted(steps)
    return [steps.index(event["step"]) for event in recording.events_of("restart")]


@pytest.mark.parametrize(
    "axes",
    [
        {"step": counts(100, 70, 130)},
        {"elapsed": [i * 0.5 for i in counts(100, 70, 130)]},
        {"step": counts(100, 70, 130), "time": clock(300)},
        {"step": counts(100, 70, 130), "time": counts(100, 70, 130)},
        {"step": range(300), "time": counts(100, 70, 130)},
        {"time": clock(300), "pid": [7] * 100 + [3] * 70 + [9] * 130},
        {"time": clock(300), "pod": ["x"] * 100 + ["a"] * 70 + ["m"] * 130},
        {"time": clock(100, 70, 130, pause=60)},
        {"time": clock(300)},
        {"step": range(300)},
    ],
    ids=lambda axes: "+".join(axes),
)
def test_restarts_are_found_and_each_life_leaks(imported, axes):
    sizes = lives(100, 70, 130)
    recording = imported(table(**axes, rss_bytes=sizes))
    assert recording.steps["rss_bytes"].to_list() == sizes
    assert restart_rows(recording) == [100, 170]
    assessment = assess(recording)
    assert assessment.verdict == "leak"
    assert assessment.rate.bytes_per_step == pytest.approx(RATE, rel=0.1)


@pytest.mark.parametrize("epochs", [3, 8])
def test_a_sawtooth_of_epochs_is_one_life(imported, epochs):
    lengths = [60] * epochs
    text = table(step=range(60 * epochs), time=clock(*lengths, pause=90), rss_bytes=lives(*lengths))
    assert restart_rows(imported(text)) == []


def test_regular_kills_are_restarts_given_a_pause_or_the_limit(imported):
    lengths = [60] * 4
    unbroken = table(time=clock(240), rss_bytes=lives(*lengths))
    assert restart_rows(imported(unbroken)) == []
    assert restart_rows(imported(unbroken, limit_bytes=BASE + 61 * RATE)) == [60, 120, 180]
    paused = table(time=clock(*lengths, pause=60), rss_bytes=lives(*lengths))
    assert restart_rows(imported(paused)) == [60, 120, 180]


def test_a_counter_that_wraps_while_memory_carries_on_is_no_restart(imported):
    recording = imported(table(step=counts(50, 50, 50), time=clock(150), rss_bytes=lives(150)))
    assert restart_rows(recording) == []
    assert recording.steps["step"].to_list() == list(range(150))
    assert recording.steps["value:step_in_file"].to_list() == counts(50, 50, 50)


def test_a_dip_a_spike_and_a_release_are_no_restarts(imported):
    dip, spike, release = lives(200), [BASE] * 200, lives(100) + [BASE] * 100
    dip[120], spike[80:83] = BASE, [3 * BASE] * 3
    for sizes in (dip, spike, release):
        assert restart_rows(imported(table(step=range(200), rss_bytes=sizes))) == []


@pytest.mark.parametrize("axis", ["step", "elapsed", "time"])
@pytest.mark.parametrize("disorder", ["reversed", "shuffled", "halves swapped", "a few moved"])
def test_rows_out_of_order_are_no_restarts(imported, axis, disorder):
    sizes = lives(200)
    header, *rows = table(
        **{axis: clock(200) if axis == "time" else range(200)}, rss_bytes=sizes
    ).split()
    rows = {
        "reversed": rows[::-1],
        "shuffled": random.Random(2).sample(rows, len(rows)),
        "halves swapped": rows[100:] + rows[:100],
        "a few moved": [*rows[1:50], rows[150], *rows[50:150], rows[0], *rows[151:]],
    }[disorder]
    recording = imported("\n".join([header, *rows, ""]))
    assert recording.steps["rss_bytes"].to_list() == sizes
    assert restart_rows(recording) == []


def test_ranks_side_by_side_restart_together(imported):
    rows = [
        (step, rank, size)
        for step, size in zip(counts(50, 50), lives(50, 50), strict=True)
        for rank in (0, 1)
    ]
    recording = imported(
        table(**dict(zip(("step", "rank", "rss_bytes"), zip(*rows, strict=True), strict=True)))
    )
    assert recording.steps.height == 200
    assert restart_rows(recording) == [100]


def test_series_under_an_unknown_label_are_not_mixed(imported_all):
    times = [time for time in clock(20) for _ in "ab"]
    runs = imported_all(table(time=times, service=["a", "b"] * 20, rss_bytes=[1, 2] * 20))
    assert [run.steps["rss_bytes"].unique().to_list() for run in runs] == [[1], [2]]


def test_numbered_workers_are_not_mixed(imported_all):
    times = [time + worker / 100 for time in clock(20) for worker in (0, 1)]
    runs = imported_all(table(time=times, worker=[0, 1] * 20, rss_bytes=[1, 2] * 20))
    assert [run.steps["rss_bytes"].unique().to_list() for run in runs] == [[1], [2]]


def test_processes_with_no_host_are_judged(imported):
    times = [time for time in clock(120) for _ in (1, 2)]
    sizes = [size for growing in lives(120) for size in (growing, BASE)]
    assert assess(imported(table(time=times, pid=[1, 2] * 120, rss_bytes=sizes))).verdict == "leak"
