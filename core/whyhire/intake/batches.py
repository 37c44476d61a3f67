"""Reading a file of any length in bounded memory, with every bad row accounted for."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whyhire.errors import IntakeError
from whyhire.intake.columns import Column, Fault, columns_of
from whyhire.intake.convert import Converted, convert
from whyhire.intake.formats import Source, open_grid
from whyhire.intake.grid import Chunk, Grid, candidates
from whyhire.intake.headers import match_columns
from whyhire.intake.survey import Survey, survey
from whyhire.spec import Spec

KEPT_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Problem:
    """Why a row was left out. `reason` may quote the cell, and `redacted` never does."""

    row: int  # as a spreadsheet numbers it: the first row below a header on row 1 is row 2
    column: str | None  # None if the row as a whole is at fault
    reason: str
    redacted: str
    id: str | None

    def __str__(self) -> str:
        who = f" (id {self.id})" if self.id else ""
        where = f", column {self.column!r}" if self.column else ""
        return f"Row {self.row}{who}{where}: {self.reason}"

    def without_data(self) -> "Problem":
        return replace(self, reason=self.redacted, id=None)


@dataclass(frozen=True, eq=False)
class Batch:
    table: pd.DataFrame  # the good rows, as `read_table` gives them; there may be none
    problems: list[Problem]
    rows: range  # its places among the file's candidates, from 0, bad rows included
    total: int  # the candidates in the whole file
    outcome_words: list[str | None]  # each good row's outcome cell as tidy text; None if blank

    @property
    def progress(self) -> float:
        return self.rows.stop / self.total


def read_batches(
    source: Source,
    spec: Spec,
    rows: int = 20_000,
    *,
    skip: int = 0,
    kept_bytes: int = KEPT_BYTES,
    required: Collection[str] | None = None,
) -> Iterator[Batch]:
    """The file in batches of at most `rows` rows. A fault of the whole file is raised first.

    To go on after a batch, pass its `rows.stop` as `skip`. The file is parsed twice, unless the
    spec's columns fit in `kept_bytes`. `required` names the features that the file must have, by
    default all. Another feature that the file lacks is absent from the tables.
    """
    columns = columns_of(spec)
    with open_grid(source, [column.name for column in columns], spec.file) as grid:
        matched = match_columns(columns, grid.header, required)
        if grid.other_sheets:
            cause = "all fit the spec and hold different rows"
            fix = "Name one with sheet under [file], or join them."
            sheets = [repr(name) for name in (grid.sheet, *grid.other_sheets)]
            raise IntakeError(
                f"The sheets {', '.join(sheets)} {cause}. {fix}",
                redacted=f"{len(sheets)} sheets {cause}. {fix}",
            )
        kept: list[Chunk] = []
        used = {position for _, position in matched}
        found = survey(matched, _cache_chunks(grid, used, kept, kept_bytes), grid.separator)
        if not found.rows:
            raise IntakeError("The file has a header and no rows. Export it again.")
        done = skip
        for chunk in _after(skip, _drain(kept) if kept else candidates(grid)):
            table, problems = read_chunk(chunk, found, spec, done)
            bad = np.isin(chunk.rows, [problem.row for problem in problems])
            words = _outcome_words(chunk, found)
            parts = -(-len(table) // rows)
            borders = np.linspace(0, len(table), parts + 1).round().astype(int).tolist()
            for start, stop in pairwise(borders):
                part = table.iloc[start:stop]
                low, high = (
                    bisect_left(problems, row, key=lambda problem: problem.row)
                    for row in (chunk.rows[start], chunk.rows[stop - 1] + 1)
                )
                good = ~bad[start:stop]
                yield Batch(
                    table=part[good] if high > low else part,
                    problems=problems[low:high],
                    rows=range(done + start, done + stop),
                    total=found.rows,
                    outcome_words=words[start:stop][good].tolist(),
                )
            done += len(table)


def read_chunk(
    chunk: Chunk, found: Survey, spec: Spec, done: int
) -> tuple[pd.DataFrame, list[Problem]]:
    """Every row of a chunk that follows `done` others, and the problems in order of row."""
    ids = pa.array(np.arange(done, done + len(chunk.rows)) + 1).cast(pa.large_string())
    cells, faults = {}, []
    for reading in found.readings:
        column = reading.column
        converted = convert(column, chunk.columns[reading.position], reading.spellings)
        faults += [(at, column.name, fault) for at, fault in converted.faults.items()]
        if column.role == "id":
            ids = converted.values
        else:
            cells[column.name] = converted.to_pandas()
    if len(found.repeated_ids):
        reason = "The id is on more than one row. Keep one row, or give each its own id."
        repeats = pc.indices_nonzero(pc.is_in(ids, found.repeated_ids)).to_pylist()
        faults += [(at, spec.id or "id", Fault.plain(reason)) for at in repeats]
    numbers, names = (chunk.rows.tolist(), ids.to_pylist()) if faults or chunk.faults else ([], [])
    problems = [
        Problem(numbers[at], name, fault.reason, fault.redacted, names[at])
        for at, name, fault in faults
        if numbers[at] not in chunk.faults
    ]
    problems += [
        Problem(number, None, chunk.faults[number], chunk.faults[number], name)
        for number, name in zip(numbers, names, strict=True)
        if number in chunk.faults
    ]
    index = pd.Index(Converted(ids, {}).to_pandas(), name=spec.id, copy=False)
    return pd.DataFrame(cells, index, copy=False), sorted(problems, key=lambda p: p.row)


def _outcome_words(chunk: Chunk, found: Survey) -> np.ndarray:
    """Each row's outcome cell as tidy text or None. Each distinct cell is tidied once."""
    for reading in found.readings:
        if reading.column.role == "outcome":
            cells = chunk.columns[reading.position].dictionary_encode(null_encoding="encode")
            words = convert(Column(reading.column.name, "outcome"), cells.dictionary, {}).values
            return np.array(words.to_pylist(), object)[cells.indices.to_numpy()]
    return np.full(len(chunk.rows), None)


def _cache_chunks(grid: Grid, used: set[int], kept: list[Chunk], budget: int) -> Iterator[Chunk]:
    """The grid's chunks, whose used columns also stay in `kept` if all of them fit."""
    for chunk in candidates(grid):
        blank = pa.nulls(len(chunk.rows))
        columns = [cells if at in used else blank for at, cells in enumerate(chunk.columns)]
        kept.append(replace(chunk, columns=columns))
        budget -= kept[-1].size
        if budget < 0:
            kept.clear()
        yield chunk


def _after(skip: int, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    for chunk in chunks:
        if skip < len(chunk.rows):
            yield chunk.take(np.arange(len(chunk.rows)) >= skip)
        skip -= len(chunk.rows)


def _drain(kept: list[Chunk]) -> Iterator[Chunk]:
    while kept:
        yield kept.pop(0)
