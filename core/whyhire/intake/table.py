"""A file or a DataFrame as the one table that the rest of the product takes.

The table is indexed by id, as text, and its columns have the spec's names. Numbers and ages are
float64, booleans and the outcome are nullable booleans, and everything else is `str`.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from whyhire.errors import IntakeError
from whyhire.intake.batches import Problem, read_batches, read_chunk
from whyhire.intake.columns import BooleanColumn, columns_of
from whyhire.intake.formats import MAX_BYTES, Source
from whyhire.intake.grid import Chunk, simplify, to_array
from whyhire.intake.headers import locate, match_columns
from whyhire.intake.survey import MAX_ROWS, survey
from whyhire.spec import Spec
from whyhire.values import to_text

MAX_LISTED = 20


def read_table(source: Source, spec: Spec) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet or JSON Lines from a path or bytes. Any bad row is an error."""
    tables = []

    def problems() -> Iterable[Problem]:
        for batch in read_batches(source, spec, MAX_ROWS, kept_bytes=MAX_BYTES):
            tables.append(batch.table)
            yield from batch.problems

    _refuse(problems())
    return pd.concat(tables) if len(tables) > 1 else tables[0]


def conform(frame: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    """Any DataFrame as `read_table` would give it, row for row.

    Without the id column, the index gives the ids, and one of bare row positions counts from 1.
    An outcome of the nullable boolean type is taken as decided already, with True for positive.
    """
    header = [to_text(name) for name in frame.columns]
    has_id = spec.id is not None and spec.id != frame.index.name and any(locate([spec.id], header))
    columns = [column for column in columns_of(spec) if has_id or column.role != "id"]
    matched = []
    cells: list[pa.Array] = []
    for column, position in match_columns(columns, header):
        series = frame.iloc[:, position]
        if column.role == "outcome" and series.dtype == "boolean":
            column = BooleanColumn(column.name, column.role)
        matched.append((column, len(cells)))
        cells.append(_to_arrow(series))
    chunk = Chunk(cells, np.arange(len(frame)) + 1)
    table, problems = read_chunk(chunk, survey(matched, [chunk], None), spec, 0)
    if not has_id:
        index = frame.index.to_flat_index()
        positions = index.name is None and pd.api.types.is_integer_dtype(index)
        table.index = (index + 1 if positions else index).astype("str").rename(spec.id)
        problems = [replace(problem, id=table.index[problem.row - 1]) for problem in problems]
    _refuse(problems)
    return table


def _to_arrow(series: pd.Series) -> pa.Array:
    if series.dtype == object:
        return to_array(series.where(series.notna(), None).tolist())
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return _to_arrow(series.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    array = pa.array(series)
    return simplify(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)


def _refuse(problems: Iterable[Problem]) -> None:
    """Raise if there are problems, listing the first few of each column so that none is hidden."""
    listed: dict[str | None, list[Problem]] = {}
    count = rows = last = 0
    for problem in problems:
        count, rows, last = count + 1, rows + (problem.row != last), problem.row
        if len(examples := listed.setdefault(problem.column, [])) < MAX_LISTED:
            examples.append(problem)
    if count:
        each = max(1, MAX_LISTED // len(listed))
        shown = [problem for examples in listed.values() for problem in examples[:each]]
        shown = sorted(shown[:MAX_LISTED], key=lambda problem: problem.row)
        more = [f"... and {count - len(shown):,} more."] if count > len(shown) else []
        title = f"{'1 row does' if rows == 1 else f'{rows:,} rows do'} not fit the spec:"
        raise IntakeError(
            "\n  ".join([title, *map(str, shown), *more]),
            redacted="\n  ".join([title, *(str(p.without_data()) for p in shown), *more]),
        )
