"""Exports often carry a CV or a job description on every row, which no spec uses."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from whyhire import Spec, read_table
from whyhire.intake import delimited, draft, parquet
from whyhire.intake.batches import read_batches
from whyhire.intake.formats import open_grid
from whyhire.spec import FileHints

SPEC = Spec.loads("""
name = "long"
id = "Ref"
outcome = { column = "Hired", positive = ["yes"] }
features = { Pay = { kind = "integer" }, City = { kind = "category" } }
""")
ROWS, MB = 4000, 2**20
RNG = np.random.default_rng(0)
SHORT = pd.DataFrame(
    {
        "Ref": [f"r{n}" for n in range(ROWS)],
        "Pay": RNG.integers(10, 90, ROWS),
        "City": pd.Categorical(RNG.choice(["Oslo", "Lima", None], ROWS)),
        "Hired": RNG.choice(["yes", "no"], ROWS),
    }
)
TEXT = "A long paragraph. " * 280  # 20 MB over all rows


@pytest.fixture(params=["csv", "parquet", "repeated parquet", "categorical parquet"])
def export(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", MB // 2)
    monkeypatch.setattr(parquet, "CHUNK_BYTES", MB // 2)
    monkeypatch.setattr(parquet, "STEP_ROWS", 32)
    texts = {"repeated parquet": TEXT, "categorical parquet": pd.Categorical([TEXT] * ROWS)}
    frame = SHORT.assign(CV=texts.get(request.param, SHORT.Ref + TEXT))
    if request.param == "csv":
        return frame.to_csv(index=False).encode()
    return frame.to_parquet(row_group_size=1500)


def test_a_chunk_is_small_however_long_its_rows(export):
    with open_grid(export, ["Ref"], FileHints()) as grid:
        chunks = [(chunk.size, chunk.rows) for chunk in grid.chunks()]
    assert max(size for size, _ in chunks) < 1.5 * MB
    assert np.diff(np.concatenate([rows for _, rows in chunks])).tolist() == [1] * (ROWS - 1)
    assert_frame_equal(read_table(export, SPEC), read_table(SHORT.to_parquet(), SPEC))


def test_columns_that_the_spec_does_not_name_are_not_kept(export):
    before = pa.total_allocated_bytes()
    batches = read_batches(io.BytesIO(export), SPEC)
    next(batches)
    assert pa.total_allocated_bytes() - before < 5 * MB


def test_a_draft_judges_long_rows_from_a_smaller_sample(export, monkeypatch):
    monkeypatch.setattr(draft, "SAMPLE_BYTES", 4 * MB)
    hired = next(column for column in draft.peek(export) if column.name == "Hired")
    assert 200 < sum(count for _, count in hired.values) < 1000
    assert {"Pay", "City"} <= set(draft.draft_spec(export, "Hired").spec.features)
