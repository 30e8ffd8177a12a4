from pathlib import Path

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from memgrowth.store import packing, sealed
from memgrowth.store.schema import dtype_of

CELLS = {
    "pid": st.integers(1, 3),
    "time": st.integers(0, 2**52),
    "phase": st.text(),
    "rss_bytes": st.integers(0, 2**20).map(lambda pages: pages * 4096),
    "python_blocks": st.integers(-(2**63), 2**63 - 1),
    "value:loss": st.floats(),
}
ROWS = st.lists(st.tuples(*(st.none() | cell for cell in CELLS.values())), min_size=1)


@given(ROWS, st.booleans())
@settings(deadline=None, max_examples=50)
def test_packing_keeps_every_value_and_the_order(rows, has_pids):
    frame = pl.DataFrame(rows, {name: dtype_of(name) for name in CELLS}, orient="row")
    frame = frame if has_pids else frame.drop("pid")
    assert_frame_equal(packing.unpack(packing.pack(frame)), frame, check_exact=True)


def test_real_samples_take_less_than_half_of_their_parquet():
    path = Path(__file__).with_name("format-1") / "sealed" / "tables" / "samples.parquet"
    _, content = sealed.table_file("samples", pl.read_parquet(path))
    assert len(content) < path.stat().st_size / 2
