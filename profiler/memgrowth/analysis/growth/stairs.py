"""Growth in stairs: it is level most of the time, so only the rhythm shows that it goes on."""

from dataclasses import dataclass

import numpy as np

from memgrowth.analysis.growth.series import Array, Series, jitter

STAIR_JITTERS = 4.0
SMALLEST_STAIR_SHARE = 0.1  # of the largest among the recent ones
WARM_UP_RATIO = 3  # a first rise this much taller than the rest is the warm-up
# The next stair is overdue after this many of the longest gap so far.
OVERDUE_GAPS = 1.4
LONGER_GAP_RATIO = 2.2  # at most, after a taller stair: a doubling, with some slack
# Below this share of the earlier pace, stairs are dying out.
FADING_PACE = 0.55
# Three jumps may be chance, unless their paces agree within this ratio.
REGULAR_RATIO = 1.5
# Waves stand out from the noise, are small beside the rise, and are more than a warm-up and a jump.
WAVE_JITTERS = 1.5
WAVE_SHARE = 0.12
WAVE_CROSSINGS = 5


@dataclass(frozen=True)
class Stairs:
    """Stairs that keep their pace, and whose next one is not overdue."""

    tops: Series
    bytes_per_step: float
    error: float
    is_certain: bool


def find_stairs(points: Series, least_stair: float) -> Stairs | None:
    steps, heights = _rises(points, max(STAIR_JITTERS * jitter(points.sizes), least_stair))
    if len(steps) < 2:
        return None
    counted = heights >= SMALLEST_STAIR_SHARE * np.median(heights[-3:])
    counted[0] &= heights[0] <= WARM_UP_RATIO * heights[1:].max()
    steps, heights = steps[counted], heights[counted]
    if len(steps) < 2 or (len(steps) == 2 and not _agree(heights)):
        return None
    tops = Series(steps, np.interp(steps, points.steps, points.sizes))
    if points.sizes[-1] - tops.sizes[0] < heights[1:].sum() / 2:  # they were given back
        return None
    # Each stair holds what is added until the next, so a buffer that doubles waits twice as long.
    gaps, filled = np.diff(steps), heights[:-1]
    pace, half = filled.sum() / gaps.sum(), len(gaps) // 2
    longest = max(gaps.max(), gaps[-1] * min(LONGER_GAP_RATIO, heights[-1] / heights[-2]))
    if points.steps[-1] - steps[-1] > OVERDUE_GAPS * longest:
        return None
    if half and _pace(filled[half:], gaps[half:]) < FADING_PACE * _pace(filled[:half], gaps[:half]):
        return None
    is_certain = len(steps) > 3 or (len(steps) == 3 and _agree(filled / gaps))
    scatter = np.std(filled - pace * gaps) * np.sqrt(len(gaps)) / gaps.sum()
    blur = pace * points.span / len(points) / gaps.sum()  # a stair's place is known to one point
    return Stairs(tops, float(pace), float(3 * scatter + 2 * blur), is_certain)


def find_waves(points: Series) -> tuple[float, float] | None:
    """The slope and its error, if the floor keeps crossing a straight line by more than its noise.
    Growth that comes in each evaluation does, and its present rate is the mean over the cycles."""
    slope, intercept = np.polyfit(points.steps - points.steps[0], points.sizes, 1)
    astray = points.sizes - slope * (points.steps - points.steps[0]) - intercept
    swing = float(astray.std())
    if not WAVE_JITTERS * jitter(np.diff(points.sizes)) < swing < WAVE_SHARE * slope * points.span:
        return None
    sides = np.sign(astray[np.abs(astray) > swing / 2])
    if np.count_nonzero(np.diff(sides)) < WAVE_CROSSINGS:
        return None
    return float(slope), 3 * swing / points.span


def _rises(points: Series, least: float) -> tuple[Array, Array]:
    """The step at which each run of rising points ends, and its height."""
    rising = np.concatenate([[False], np.diff(points.sizes) > least, [False]])
    feet, tops = np.flatnonzero(np.diff(rising)).reshape(-1, 2).T
    return points.steps[tops], points.sizes[tops] - points.sizes[feet]


def _pace(heights: Array, gaps: Array) -> float:
    return float(heights.sum() / gaps.sum())


def _agree(values: Array) -> bool:
    return bool(values.max() <= REGULAR_RATIO * values.min())
