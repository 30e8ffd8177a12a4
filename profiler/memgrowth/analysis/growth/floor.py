"""The lower envelope of a series: a few dozen points that spikes and sawtooths do not touch."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from memgrowth.analysis.growth.series import Array, Series, jitter, running_min

MAX_BLOCKS = 64
# A drop of this many jitters between neighbours is memory being freed, not noise.
FALL_JITTERS = 5.0
# Drops this small beside the growth of the second half cannot mislead.
FALL_SHARE_OF_GROWTH = 0.04
# Points this near to a block's lowest are on the floor too, and averaging them lessens the noise.
NEAR_JITTERS = 4.0
WIDTH_RATIO = 1.12  # between the window widths that are tried
LONGEST_CYCLE_SHARE = 0.48
REPEATING = 0.55  # the autocorrelation, one cycle apart
RARE_DIPS = 6  # more often than this, dips are the floor itself
TEARDOWN_SHARE = 0.05
# A longer fall is teardown only if it ends below the whole run, by this share of the run's range.
SLOW_EXIT_SHARE = 0.15
SLOW_EXIT_DEPTH = 0.25
RESET_LIKENESS = 0.75  # a drop of this share of the earlier resets is one more


@dataclass(frozen=True)
class Floor:
    points: Series
    cycle_steps: float  # the longest rise and fall that was looked past; 0 if there was none
    noise_bytes: float  # of one point, judged from the series around it


def find_floor(series: Series, least_fall: float) -> Floor:
    """`series` has a few to MAX_POINTS points. Drops below `least_fall` count as noise."""
    fall = max(FALL_JITTERS * jitter(series.sizes), least_fall, _negligible_fall(series.sizes))
    series = _without_rare_dips(_without_slow_exit(series, fall), fall)
    tail = max(1, int(len(series) * TEARDOWN_SHARE))
    running = _without_teardown(series, tail, 2 * tail, fall)
    block = max(1, len(running) // MAX_BLOCKS)
    width = _cycle_width(running.sizes, block, fall)
    lag = max(1, width // 5)  # long enough to see slow noise, and mostly within one tooth
    if width == block and (period := _smooth_period(running.sizes, least_fall)) > block:
        width, lag = period + 1, period
    noise = jitter(running.sizes, lag) / np.sqrt(2)
    if width == block:
        return Floor(_block_lows(running, block), 0.0, noise)
    running = _without_teardown(series, tail, width, fall)
    return Floor(_troughs(running, width, fall), running.span * width / len(running), noise)


def _negligible_fall(sizes: Array) -> float:
    """Beside strong growth, or where a steep sawtooth is caught a point sooner or later."""
    quarter = max(1, len(sizes) // 4)
    growth = sizes[-quarter:].min() - sizes[-3 * quarter : -2 * quarter].min()
    return float(max(FALL_SHARE_OF_GROWTH * growth, 1.5 * np.median(np.diff(sizes))))


def _without_rare_dips(series: Series, fall: float) -> Series:
    """Drop the odd reading taken while a worker restarts or a buffer is swapped."""
    if len(series) < 5:
        return series
    around = sliding_window_view(np.pad(series.sizes, 2, mode="edge"), 5)
    before, after = around[:, :2].max(axis=1), around[:, 3:].max(axis=1)
    depth = np.minimum(before, after) - series.sizes
    dips = (depth > fall) & (depth > 2 * np.abs(before - after))
    return series[~dips] if dips.sum() <= RARE_DIPS else series


def _without_slow_exit(series: Series, fall: float) -> Series:
    """A short job may spend much of its time exiting. Unlike a reset, that never turns up again."""
    running = int(len(series) * (1 - SLOW_EXIT_SHARE))
    before, tail = series.sizes[:running], series.sizes[running - 1 :]
    depth = max(fall, SLOW_EXIT_DEPTH * np.ptp(before))
    if tail[-1] > min(before.min() - depth, tail.min() + fall):
        return series
    return series[: running + int(np.flatnonzero(tail >= tail[0] - fall)[-1])]


def _without_teardown(series: Series, tail: int, looking_back: int, fall: float) -> Series:
    """A job frees its memory as it exits, which says nothing about how it ran."""
    before = series.sizes[-tail - looking_back : -tail].min()
    fallen = np.flatnonzero(series.sizes[-tail:] < before - fall)
    return series[: len(series) - tail + int(fallen[0])] if len(fallen) else series


def _cycle_width(sizes: Array, block: int, fall: float) -> int:
    """The narrowest window that reaches the floor wherever it lies, so that its minimum never
    drops. One drop may stay: a lasting change of level is no cycle."""
    widths = [block]
    while (wider := max(widths[-1] + 1, int(widths[-1] * WIDTH_RATIO))) <= (
        LONGEST_CYCLE_SHARE * len(sizes)
    ):
        widths.append(wider)
    falls = [_count_falls(running_min(sizes, width), fall) for width in widths]
    enough = next(w for w, count in zip(widths, falls, strict=True) if count <= max(1, min(falls)))
    clean = [w for w, count in zip(widths, falls, strict=True) if count == 0]
    width = clean[0] if clean and clean[0] <= max(2 * enough, len(sizes) / 16) else enough
    if width == block:
        return block
    # The last of a tooth hides in the noise, so go one size up.
    return min(int(width * WIDTH_RATIO) + 1, len(sizes) // 2)


def _smooth_period(sizes: Array, least_fall: float) -> int:
    """The length of a cycle that has no abrupt drop and is known by its repeating; else 0."""
    given_back = np.quantile(np.maximum.accumulate(sizes) - sizes, 0.75)
    if given_back < least_fall:
        return 0
    time = np.linspace(-1, 1, len(sizes))
    swing = sizes - np.polyval(np.polyfit(time, sizes, 3), time)
    likeness = np.correlate(swing, swing, "full")[len(sizes) - 1 :][: len(sizes) // 3]
    likeness /= swing @ swing + 1
    opposed = np.flatnonzero(likeness < -REPEATING / 2)
    if given_back < swing.std() / 2 or not len(opposed):
        return 0
    alike = np.flatnonzero(likeness[opposed[0] :] > REPEATING)
    if not len(alike):
        return 0
    nearly = int(opposed[0] + alike[0])
    return nearly + int(likeness[nearly : nearly * 3 // 2].argmax())


def _count_falls(sizes: Array, fall: float) -> int:
    """Freeing may take a few points, so neighbouring drops count once. So do all the drops of a
    first descent, as nothing has risen that they could give back."""
    falling = sizes[2:] - sizes[:-2] < -fall
    starts = np.flatnonzero(np.diff(falling, prepend=False) & falling)
    has_risen = sizes - np.minimum.accumulate(sizes) > fall / 2
    return min(1, len(starts)) + int(has_risen[starts[1:]].sum())


def _block_lows(series: Series, block: int) -> Series:
    steps, sizes = (
        values[len(series) % block :].reshape(-1, block) for values in (series.steps, series.sizes)
    )
    near = sizes <= sizes.min(axis=1, keepdims=True) + NEAR_JITTERS * jitter(series.sizes)
    return Series(steps.mean(axis=1, where=near), sizes.mean(axis=1, where=near))


def _troughs(series: Series, width: int, fall: float) -> Series:
    """The points that are the lowest of some window, thinned to about one for each cycle."""
    windows = sliding_window_view(series.sizes, width)
    candidates = np.unique(windows.argmin(axis=1) + np.arange(len(windows)))
    chosen = []
    while len(candidates):
        close = candidates[candidates <= candidates[0] + width // 2]
        chosen.append(close[series.sizes[close].argmin()])
        candidates = candidates[candidates > chosen[-1] + width // 2]
    # A floor that rises is lowest at the start of a window, so the last reset is in none.
    drops = np.maximum(np.roll(series.sizes, 1), np.roll(series.sizes, 2)) - series.sizes
    late = np.arange(chosen[-1] + width // 2 + 1, len(series))
    resets = late[drops[late] > RESET_LIKENESS * np.median(drops[chosen])]
    if len(resets) and np.median(drops[chosen]) > fall:
        chosen.append(resets[0] + series.sizes[resets[0] :].argmin())
    return series[np.array(chosen)]
