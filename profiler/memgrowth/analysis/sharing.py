"""By how much a tree's summed RSS counts pages twice, from readings of PSS that are far apart."""

import polars as pl

from memgrowth.analysis.sizes import bridged

MAPPED = ("file", "shmem")
KINDS = ("anon", *MAPPED)
JUMP_SHARE = 0.1  # of the pages that may be shared; a steady leak soon adds less than this a sweep


def sharing_of_a_sweep() -> dict[str, pl.Expr]:
    """Aggregations over a sweep's rows, of which `is_new` marks each process's first."""
    return {
        "members": pl.col("pid").hash().sum(),
        **{f"twice_{kind}": _counted_twice(kind) for kind in KINDS},
        **{f"most_{kind}": _at_most_twice(kind) for kind in KINDS},
        **{f"new_{kind}": pl.col(f"{kind}_bytes").filter("is_new").sum() for kind in MAPPED},
    }


def each_page_once(sweeps: pl.DataFrame) -> pl.DataFrame:
    """Takes what is counted twice off the sizes, and adds `copied_bytes`."""
    crew = pl.col("members").rle_id()
    measured = pl.col("twice_anon")
    sweeps = sweeps.with_columns(
        bridged(measured).over(crew), *(_mapped_twice(sweeps, kind) for kind in MAPPED)
    )
    return sweeps.with_columns(
        rss_bytes=pl.col("rss_bytes")
        - _private_twice()
        - pl.col("twice_file")
        - pl.col("twice_shmem"),
        file_bytes=pl.col("file_bytes") - pl.col("twice_file"),
        shmem_bytes=pl.col("shmem_bytes") - pl.col("twice_shmem"),
        copied_bytes=(measured.first().over(crew) - measured).fill_null(0).cast(pl.Int64),
    )


def _at_most_twice(kind: str) -> pl.Expr:
    """The largest process's pages are there once, however much is shared."""
    return pl.col(f"{kind}_bytes").sum() - pl.col(f"{kind}_bytes").max().fill_null(0)


def _counted_twice(kind: str) -> pl.Expr:
    """By how much the sum of RSS overstates this kind of page. Null where PSS was not read."""
    share = pl.col(f"pss_{kind}_bytes")
    if kind == "anon":  # kernels before 5.3 give PSS whole, so files are taken for evenly shared
        files = (pl.col("file_bytes") + pl.col("shmem_bytes")) // pl.len()
        share = share.fill_null(pl.col("pss_bytes") - files)
    excess = (pl.col(f"{kind}_bytes") - share).sum().clip(0, _at_most_twice(kind))
    return pl.when(share.null_count() == 0).then(excess)


def _private_twice() -> pl.Expr:
    """Only a fork shares private pages, so a reading holds while the same processes live. A set
    that had none is taken to share as much as another of its size, or else as the one before."""
    most = pl.col("most_anon")
    known = pl.col("twice_anon").clip(upper_bound=most)  # it may precede the pages themselves
    share = pl.when(most > 0).then(known / most)
    likely_share = pl.coalesce(_nearest(share).over("processes"), _nearest(share), 0)
    return known.fill_null(likely_share * most).cast(pl.Int64)


def _mapped_twice(sweeps: pl.DataFrame, kind: str) -> pl.Series:
    """A process may map another's pages at any time, and does so far faster than it fills its own.

    So pages that come or go in a jump are taken for shared, until a reading says otherwise. A
    reading beside a jump is left out: its processes were read one by one, while the shares moved.
    """
    most, twice = pl.col(f"most_{kind}"), pl.col(f"twice_{kind}")
    change = most - most.shift(fill_value=0)
    is_jump = pl.max_horizontal(change.abs(), f"new_{kind}") > JUMP_SHARE * most
    is_moving = is_jump | is_jump.shift(fill_value=False) | is_jump.shift(-1, fill_value=False)
    jumped = (change * is_moving).cum_sum()
    parts = sweeps.select(
        most, jumped=jumped, calm=is_jump.cum_sum(), rest=pl.when(~is_moving).then(twice - jumped)
    )
    rest = _nearest(bridged(pl.col("rest")).over("calm")).fill_null(0)
    estimate = (pl.col("jumped") + rest).clip(0, most).cast(pl.Int64)
    return parts.select(estimate.alias(f"twice_{kind}")).to_series()


def _nearest(readings: pl.Expr) -> pl.Expr:
    return readings.forward_fill().backward_fill()
