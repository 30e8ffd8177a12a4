"""A sealed table's file."""

import io
from pathlib import Path

import polars as pl

SHORT_ROWS = 20_000  # up to here, a table is too small for its memory to matter


def parquet_bytes(frame: pl.DataFrame) -> bytes:
    content = io.BytesIO()  # so that a full disk is a plain OSError
    frame.write_parquet(content, statistics=False)  # no reader of ours uses them
    return content.getvalue()


def read_parquet(path: Path) -> pl.DataFrame:
    """A long table comes a column at a time, so that one which never varies takes no memory.

    The others are made contiguous, as each use of them would otherwise begin with a copy.
    """
    if not path.exists():  # a table with no rows has no file
        return pl.DataFrame()
    stored = pl.scan_parquet(path.read_bytes())  # polars takes no path that is not UTF-8
    frame = pl.DataFrame(height=stored.select(pl.len()).collect().item())
    if frame.height <= SHORT_ROWS:
        return stored.collect()
    for index, name in enumerate(stored.collect_schema()):
        cells = stored.select(pl.nth(index)).collect().to_series()
        is_constant = cells.eq_missing(cells.head(1)).all()
        frame = frame.with_columns(
            pl.lit(cells[0], cells.dtype).alias(name) if is_constant else cells.rechunk()
        )
    return frame
