"""The files of a sealed run: the form that each takes, and reading it back."""

import gzip
import io
import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from memgrowth.store import layout, packing
from memgrowth.store.journals import Event, parse_events

SHORT_ROWS = 20_000  # so many are unpacked in a tenth of a second; Parquet is far quicker
PLAIN_EVENTS_BYTES = 8_192  # below two blocks of a disk, compressing saves little
GZIP_WBITS = 16 + zlib.MAX_WBITS  # how zlib is asked for a gzip header

File = tuple[str, bytes]  # its name and content


def table_file(table: str, frame: pl.DataFrame) -> File:
    if frame.height > SHORT_ROWS:
        return parquet_file(table, frame)
    # A gzip stream tuned to digits, by few short matches and small blocks: 7% fewer bytes.
    deflate = zlib.compressobj(9, wbits=GZIP_WBITS, memLevel=5, strategy=zlib.Z_FILTERED)
    return table + layout.PACKED, deflate.compress(packing.pack(frame)) + deflate.flush()


def parquet_file(table: str, frame: pl.DataFrame) -> File:
    content = io.BytesIO()  # so that a full disk is a plain OSError
    frame.write_parquet(content, statistics=False)
    return table + layout.PARQUET, content.getvalue()


def events_file(events: Sequence[Event]) -> File:
    lines = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events).encode()
    if len(lines) <= PLAIN_EVENTS_BYTES:
        return layout.EVENTS, lines
    return layout.COMPRESSED_EVENTS, gzip.compress(lines)


def read_table(directory: Path, table: str) -> pl.DataFrame:
    """A table with no rows has no file."""
    if (path := directory / (table + layout.PARQUET)).exists():
        return _read_parquet(path.read_bytes())  # polars takes no path that is not UTF-8
    if (path := directory / (table + layout.PACKED)).exists():
        return packing.unpack(gzip.decompress(path.read_bytes()))
    return pl.DataFrame()


def read_events(directory: Path) -> list[Event]:
    if (path := directory / layout.COMPRESSED_EVENTS).exists():
        return parse_events(gzip.decompress(path.read_bytes()))
    return parse_events((directory / layout.EVENTS).read_bytes())


def _read_parquet(content: bytes) -> pl.DataFrame:
    """A long table comes a column at a time, so that one which never varies takes no memory.

    The others are made contiguous, as each use of them would otherwise begin with a copy.
    """
    stored = pl.scan_parquet(content)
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
