"""Parquet.

Its metadata does not say how large a row is once unpacked: a job description on every row is stored
once. So a few rows are read at a time, and gathered until a chunk has enough rows or enough bytes.
"""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from whyhire.intake.grid import Chunk, Grid, chunk_rows, simplify
from whyhire.values import to_text

STEP_ROWS = 2048
CHUNK_BYTES = 16 * 2**20


def open_parquet(file: BinaryIO) -> Grid:
    import pyarrow.parquet  # Slow to load, and most files do not need it.

    parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
    header = [to_text(name) for name in parquet.schema_arrow.names]
    # A categorical column is decoded first, so that its true size is counted.
    plain = pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in parquet.schema_arrow
    )

    def chunks() -> Iterator[Chunk]:
        done, most = 0, chunk_rows(len(header))
        steps = parquet.iter_batches(min(most, STEP_ROWS), use_threads=False)
        if plain != parquet.schema_arrow:
            steps = (step.cast(plain) for step in steps)
        for table in _gathered(steps, most):
            numbers = np.arange(done, done + len(table)) + 1
            done += len(table)
            yield Chunk([simplify(column.combine_chunks()) for column in table.columns], numbers)

    return Grid(header, chunks)


def _gathered(steps: Iterable[pa.RecordBatch], most: int) -> Iterator[pa.Table]:
    held, rows, size = [], 0, 0
    for step in steps:
        held.append(step)
        rows, size = rows + len(step), size + step.get_total_buffer_size()
        if rows >= most or size >= CHUNK_BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
    if rows:
        yield pa.Table.from_batches(held)
