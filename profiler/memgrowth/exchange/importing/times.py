"""A column of times, as dates, Unix times or elapsed time. Elapsed time counts from 1970."""

import re
from collections.abc import Sequence

import polars as pl

from memgrowth.errors import MemgrowthError
from memgrowth.exchange.importing import headers, numbers
from memgrowth.store.schema import DTYPES

TIME = DTYPES["time"]
DATES = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y",
)  # fmt: skip
CLOCKS = ("%H:%M:%S%.f", "%H:%M:%S,%3f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p")
ZONES = ("", "%#z", " %#z", " UTC", " GMT")
OTHER_FORMATS = ("%a %B %d %H:%M:%S %Y", "%a %B %d %H:%M:%S UTC %Y", "%a, %d %B %Y %H:%M:%S GMT")
# As Unix milliseconds it would be five centuries away.
DIGITS_ALONE, DIGITS_ALONE_FORMAT = r"^20\d{12}$", "%Y%m%d%H%M%S"
NAMES_A_DATE = re.compile(r"%-?[YymbBdejFDcxs]")
DAY_AND_MONTH = re.compile(r"\d\d?([/-])\d\d?[/-](\d{4}|\d\d)\b")
# Days come first as Python and pandas write them, or as ps and Slurm do.
CLOCK_ALONE = r"^(?:(\d+)(?: days?,? |-))?(\d+):(\d\d):(\d\d(?:\.\d+)?)$"

DAY_SECONDS = 86_400
EARLIEST_UNIX_SECONDS = 3e8  # 1979; as elapsed time it would be ten years
LATEST_UNIX_SECONDS = 1e10  # 2286: a later time is in another unit than was thought
SPREADSHEET_DAYS = (40_000, 55_000)  # 2009 to 2050, in days from 1899-12-30
SPREADSHEET_UNIX_DAY = 25_569
SPREADSHEET_LONGEST_GAP = 0.05  # as days, an hour; as seconds, faster than most logs


def parse_times(cells: pl.Series, time_format: str | None, decimal: str) -> pl.Series:
    """Null where a cell is no time. A time with no zone is taken for UTC."""
    cells = cells.str.strip_chars()
    if time_format and "%" in time_format:
        return _from_pattern(cells, time_format)
    first = cells.drop_nulls().head(1)
    if first.is_empty():
        return cells.cast(pl.Int64).cast(TIME)
    if not time_format and first.str.contains(DIGITS_ALONE).item():
        return _strptime(cells, DIGITS_ALONE_FORMAT)
    if _numbers(first, decimal).count():
        return _from_numbers(_numbers(cells, decimal), time_format)
    if first.str.contains(CLOCK_ALONE).item():
        return _from_clock(cells)
    if match := DAY_AND_MONTH.match(first.item()):
        return _from_day_and_month(cells, match[1], "%Y" if len(match[2]) == 4 else "%y")
    return _from_dates(cells, DATES)


def from_seconds(seconds: pl.Series) -> pl.Series:
    seconds = seconds.set(~(seconds.abs() < LATEST_UNIX_SECONDS).fill_null(False), None)
    return (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(TIME)


def _numbers(cells: pl.Series, decimal: str) -> pl.Series:
    return (
        cells.to_frame().select(numbers.number(pl.first(), decimal).alias(cells.name)).to_series()
    )


def _from_numbers(values: pl.Series, time_format: str | None) -> pl.Series:
    if time_format == "spreadsheet":
        return from_seconds((values - SPREADSHEET_UNIX_DAY) * DAY_SECONDS)
    if time_format and time_format not in headers.TIME_UNIT_SECONDS:
        raise MemgrowthError(
            f"--time-format {time_format!r} is not known. Use s, ms, min, h, days, spreadsheet, "
            "or a pattern such as '%d/%m/%Y %H:%M:%S'."
        )
    if unit := headers.time_unit_seconds(time_format or values.name):
        return from_seconds(values * unit)
    usual, gap = (
        values.to_frame().select(a=pl.first().median(), b=pl.first().diff().abs().median()).row(0)
    )
    if SPREADSHEET_DAYS[0] < usual < SPREADSHEET_DAYS[1] and (gap or 0) < SPREADSHEET_LONGEST_GAP:
        raise MemgrowthError(
            f"{values.name!r} holds numbers such as {usual}, which may be seconds or a "
            "spreadsheet's dates. Say which with --time-format s or --time-format spreadsheet."
        )
    unix_units = (unit for unit in (1e-9, 1e-6, 1e-3) if usual * unit >= EARLIEST_UNIX_SECONDS)
    return from_seconds(values * next(unix_units, 1))


def _from_pattern(cells: pl.Series, pattern: str) -> pl.Series:
    """The pattern is Python's, whose %f is a fraction. To polars it is a count of nanoseconds."""
    pattern = re.sub(r"(?<![.,])%f", "%6f", pattern).replace(".%f", "%.f").replace(",%f", ",%3f")
    if NAMES_A_DATE.search(pattern):
        return _strptime(cells, pattern)
    times = _strptime("1970-01-01 " + cells, "%F " + pattern)
    return _past_midnights(times.dt.epoch("us") / 1e6)


def _from_clock(cells: pl.Series) -> pl.Series:
    days, hours, minutes, seconds = (
        cells.str.extract(CLOCK_ALONE, i).cast(pl.Float64) for i in (1, 2, 3, 4)
    )
    total = days.fill_null(0) * DAY_SECONDS + hours * 3600 + minutes * 60 + seconds
    return from_seconds(total) if days.count() else _past_midnights(total)


def _past_midnights(seconds: pl.Series) -> pl.Series:
    midnights = (seconds.forward_fill().diff() < -DAY_SECONDS / 2).fill_null(False).cum_sum()
    return from_seconds(seconds + midnights.cast(pl.Int64) * DAY_SECONDS)


def _from_day_and_month(cells: pl.Series, mark: str, year: str) -> pl.Series:
    orders = [mark.join(["%d", "%m", year]), mark.join(["%m", "%d", year])]
    day_first, month_first = (_from_dates(cells, [order]) for order in orders)
    if day_first.count() == month_first.count() and not day_first.equals(month_first):
        example = cells.drop_nulls()[0]
        options = [f"--time-format '{_format_of(example, [order])}'" for order in orders]
        raise MemgrowthError(
            f"{example!r} in {cells.name!r} may have the day or the month first. "
            f"Say which with {' or '.join(options)}."
        )
    return max(day_first, month_first, key=pl.Series.count)


def _from_dates(cells: pl.Series, dates: Sequence[str]) -> pl.Series:
    """A column may mix spellings: each round reads all that are like the first unread cell."""
    times = pl.repeat(None, cells.len(), dtype=TIME, eager=True).alias(cells.name)
    while (unread := cells.filter(times.is_null()).drop_nulls()).len():
        pattern = _format_of(unread[0], dates)
        more = times.fill_null(_strptime(cells, pattern)) if pattern else times
        if more.count() == times.count():
            break
        times = more
    return times


def _format_of(example: str, dates: Sequence[str]) -> str | None:
    clocks = [gap + clock + zone for gap in ("T", " ", ", ") for clock in CLOCKS for zone in ZONES]
    patterns = [date + clock for date in dates for clock in (*clocks, "")]
    cell = pl.Series([example])
    for pattern in (*patterns, *OTHER_FORMATS):
        time = _strptime(cell, pattern)
        if time.count() and time.dt.year().item() >= 1970:  # %Y also reads "24" as the year 24
            return pattern
    return None


def _strptime(cells: pl.Series, pattern: str) -> pl.Series:
    return cells.str.to_datetime(pattern, time_unit="us", time_zone="UTC", strict=False)
