"""How much room is left under the limit that really applies."""

import polars as pl

from memgrowth.store.columns import DROPPABLE
from memgrowth.store.manifest import Limit
from memgrowth.store.recording import Recording


def room_bytes(
    recording: Recording, timeline: pl.DataFrame, host: str | None = None, pid: int | None = None
) -> float | None:
    """The limit, less the recent peak and what others use of it. `host` picks a node's limit."""
    limit = _limit(recording, host)
    if limit is None or timeline.is_empty():
        return None
    recent = timeline.slice(timeline.height // 2)
    # A spike of the recent past will come again, on top of the floor as it is by then.
    floor = pl.col("floor_bytes").tail(max(3, recent.height // 20)).median()
    peak = pl.coalesce("step_peak_bytes", "rss_bytes") - pl.col("file_bytes").fill_null(0)
    held, spike = recent.select(floor, spike=(peak - pl.col("floor_bytes")).max()).row(0)
    if held is None:
        return None
    moment = timeline["time"][max(-2, -timeline.height)]  # None in an import with no times
    until = pl.col("time") <= pl.lit(moment, timeline["time"].dtype)
    here = until & (pl.col("host") == host if host else True)
    if limit.source == "address-space":
        mapped = _largest_address_space(recording, here, pid)
        return None if mapped is None else float(limit.bytes - mapped - spike)
    used = _used_by_all(recording, limit, here)
    if recording.other_nodes:  # the tree's own figures span several limits
        return None if used is None else float(limit.bytes - used)
    now = timeline["held_bytes"][max(-2, -timeline.height)] or held
    return float(limit.bytes - held - spike - max(0, (used or 0) - now))


def _limit(recording: Recording, host: str | None) -> Limit | None:
    if not recording.other_nodes:
        return recording.manifest.limit
    nodes = (recording.manifest, *recording.other_nodes)
    return next((node.limit for node in nodes if node.host == host), None)


def _largest_address_space(recording: Recording, here: pl.Expr, pid: int | None) -> int | None:
    rows = recording.samples.filter(here, pl.col("origin") == "recorder")
    rows = rows.filter(pl.col("pid") == pid) if pid else rows
    latest = rows.filter(pl.col("time") == pl.col("time").max())
    size: int | None = latest.select(pl.col("virtual_bytes").max()).item()
    return size


def _used_by_all(recording: Recording, limit: Limit, here: pl.Expr) -> int | None:
    used = (
        pl.col("cgroup_usage_bytes") - pl.sum_horizontal(DROPPABLE)
        if limit.source == "cgroup"
        else limit.bytes - pl.col("host_available_bytes")
    )
    size: int | None = recording.system.filter(here).select(used.drop_nulls().last()).item()
    return size
