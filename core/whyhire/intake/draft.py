"""Drafting a spec from a file, for a person to review."""

import difflib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from whyhire.errors import IntakeError
from whyhire.intake import names
from whyhire.intake.changeable import propose_change
from whyhire.intake.columns import Column, Fault, NumberColumn, OutcomeColumn, feature_column
from whyhire.intake.convert import convert
from whyhire.intake.formats import Source, open_grid
from whyhire.intake.grid import Grid, candidates, is_text, to_array
from whyhire.intake.headers import locate
from whyhire.intake.kinds import ColumnSample
from whyhire.intake.leaks import find_leaks, find_perfect_separators
from whyhire.intake.roles import DraftColumn, as_bands, choose_id, ignored, suggest
from whyhire.intake.survey import choose_mark, tally
from whyhire.intake.template import render
from whyhire.intake.words import sort_outcomes
from whyhire.spec import MAX_FEATURES, Feature, FileHints, Outcome, Spec
from whyhire.values import fold, to_text

SAMPLE_CELLS = 4_000_000
SAMPLE_BYTES = 64 * 2**20
MAX_OUTCOME_WORDS = 50


@dataclass(frozen=True)
class Draft:
    text: str
    spec: Spec
    columns: tuple[DraftColumn, ...]


@dataclass(frozen=True)
class ColumnPreview:
    """A column and its commonest values, each with its count."""

    name: str
    values: tuple[tuple[str, int], ...]
    distinct: int


def peek(source: Source, hints: FileHints | None = None) -> list[ColumnPreview]:
    """The file's columns, so that a person can say which is the outcome."""
    with open_grid(source, (), hints or FileHints()) as grid:
        columns, _ = _sample(grid, None)
    return [ColumnPreview(c.name, tuple(c.counts.most_common(12)), len(c.counts)) for c in columns]


def draft_spec(
    source: Source,
    outcome: str,
    positive: Sequence[str] = (),
    name: str | None = None,
    hints: FileHints | None = None,
) -> Draft:
    """A spec that reads the file as it is. Plain outcome words need no `positive`."""
    hints = hints or FileHints()
    with open_grid(source, [outcome], hints) as grid:
        position = _find_outcome(outcome, grid.header)
        columns, counts = _sample(grid, position)
    decisions = next(cells for cells in columns if cells.name == grid.header[position])
    decided = _draft_outcome(
        decisions.name, counts, [positive] if isinstance(positive, str) else positive
    )
    spellings = Counter(fold(cells.name) for cells in columns)
    usable = [
        cells
        for cells in columns
        if cells is not decisions and spellings[fold(cells.name)] == 1 and len(cells.name) <= 200
    ]
    key = choose_id(usable)
    roles = {c.name: ignored(c.name, "Its name is repeated or too long.", True) for c in columns}
    roles |= {c.name: suggest(c, key is not None) for c in usable if c is not key}
    roles[decisions.name] = decided[1]
    if key:
        roles[key.name] = DraftColumn(key.name, "id", None, "It is different in every row.")

    shown = {m for c in usable if c is not key and c.feature.is_numeric for m in c.style.marks}
    table = {
        decisions.name: convert(
            OutcomeColumn(decisions.name, "outcome", outcome=decided[0]), decisions.array, {}
        ).to_pandas()
    }
    marks = set()
    for cells in usable:
        mark = None
        if cells.feature.is_numeric:
            mark = choose_mark(cells.style, hints.decimal, shown, False, grid.separator)
        roles[cells.name], values = _try_reading(cells, roles[cells.name], mark)
        if values is not None:
            table[cells.name] = values
            if mark and cells.style.doubtful and not cells.style.marks:
                marks.add(mark)

    usual = {"."} if grid.separator == "," else set()
    path = Path(source).stem if isinstance(source, str | PathLike) else ""
    settings = {
        "name": name or to_text(path)[:200] or "candidates",
        "outcome": decided[0],
        # The columns that showed the mark may have been left out.
        "file": hints.model_dump()
        | ({"decimal": marks.pop()} if len(marks) == 1 and marks != usual else {})
        | ({"sheet": grid.sheet} if grid.other_sheets else {}),
    }
    _keep_within_limits(roles)
    frame, drafted = pd.DataFrame(table), _assemble(settings, roles)
    for separator, is_amount in find_perfect_separators(frame, drafted).items():
        why = "It alone decides every outcome. Use it only if it is known before the decision."
        roles[separator] = replace(roles[separator], why=why, unsure=True)
        if is_amount:
            roles[separator] = replace(roles[separator], role="ignored", kind=None)
    for leak, reason in find_leaks(frame, drafted).items():
        why = f"It gives the outcome away: it {reason}."
        roles[leak] = replace(roles[leak], role="ignored", kind=None, why=why, unsure=False)
    for column in [column for column in roles.values() if column.role == "feature"]:
        roles[column.name] = propose_change(column, frame[column.name], frame[decisions.name])
    spec, reviewed = _assemble(settings, roles), tuple(roles.values())
    return Draft(render(spec, reviewed, grid.other_sheets), spec, reviewed)


def _find_outcome(outcome: str, header: list[str]) -> int:
    [found] = locate([outcome], header)
    if len(found) > 1:
        raise IntakeError(f"{len(found)} columns are named {outcome!r}. Rename all but one.")
    if not found:
        near = difflib.get_close_matches(outcome, header, n=1)
        listed = ", ".join(name[:40] for name in header[:60] if name)
        fix = f"Did you mean {near[0]!r}?" if near else f"Its columns are: {listed}"
        cause = f"The file has no column {outcome!r}."
        raise IntakeError(f"{cause} {fix}", redacted=cause)
    return found[0]


def _sample(grid: Grid, outcome: int | None) -> tuple[list[ColumnSample], Counter[str]]:
    """The named columns, thinned evenly if the file is large, and the count of every outcome."""
    kept, size, stride, counts = [], 0, 1, Counter[str]()
    for chunk in candidates(grid):
        chunk = chunk.take(~np.isin(chunk.rows, list(chunk.faults)))
        if outcome is not None and len(counts) <= MAX_OUTCOME_WORDS:
            for cell, count in tally(chunk.columns[outcome]):
                counts[to_text(cell)] += count
        kept.append(chunk.take(_row_hashes(chunk.rows) % stride == 0))
        cells = sum(len(part.rows) for part in kept) * len(grid.header)
        size += kept[-1].size
        if cells > SAMPLE_CELLS or size > SAMPLE_BYTES:
            stride *= 2
            kept = [part.take(_row_hashes(part.rows) % stride == 0) for part in kept]
            size = sum(part.size for part in kept)
    if not any(len(part.rows) for part in kept):
        raise IntakeError("The file has no rows that fit its header. Export it again.")
    columns = [
        ColumnSample(name, _join([part.columns[position] for part in kept]))
        for position, name in enumerate(grid.header)
        if name
    ]
    return columns, counts


def _row_hashes(rows: np.ndarray) -> np.ndarray:
    # Every nth row would miss a pattern that repeats every n rows.
    return rows * 2654435761 >> 16


def _join(parts: list[pa.Array]) -> pa.Array:
    if len({part.type for part in parts}) == 1:
        return pa.concat_arrays(parts)
    return to_array([cell for part in parts for cell in part.to_pylist()])


def _draft_outcome(
    name: str, counts: Counter[str], positive: Collection[str]
) -> tuple[Outcome, DraftColumn]:
    if len(counts) > MAX_OUTCOME_WORDS:
        raise IntakeError(
            f"{name!r} has more than {MAX_OUTCOME_WORDS} different values. Name the column that "
            "holds the decision, such as hired or rejected."
        )
    outcome, doubt = sort_outcomes(name, [word for word, _ in counts.most_common()], positive)
    return outcome, DraftColumn(name, "outcome", None, doubt or "You named it.", bool(doubt))


def _try_reading(
    cells: ColumnSample, role: DraftColumn, mark: str | None
) -> tuple[DraftColumn, Any]:
    """The role, given up if the column cannot be read in it, and a feature's values."""
    feature, values = cells.feature, None
    if role.role == "protected" and role.kind == "age":
        ages = NumberColumn(cells.name, "protected", feature.missing, mark=mark)
        faults = convert(ages, cells.array, {}).faults
        odd = sorted({to_text(cells.array[at].as_py()) for at in faults})
        if len(faults) > len(cells.array) / 10 or len(odd) > 20:
            role = as_bands(cells.name)
        elif odd or feature.missing:
            feature = Feature(kind="number", missing=(*feature.missing, *odd))
            role = replace(role, why="Values that are no age are listed as missing.", unsure=True)
    elif role.role != "ignored":
        column = Column(cells.name, "contact")
        if role.role == "feature":
            column = feature_column(cells.name, feature, mark)
        converted = convert(column, cells.array, {})
        if fault := _fault(cells, column, converted.faults):
            role = ignored(cells.name, fault, True)
        elif role.role == "feature":
            values = converted.to_pandas()
            feature = _refine(cells, feature, values)
            role = replace(role, kind=feature.kind)
    examples = (cell for cell, _ in tally(cells.array[:200]) if to_text(cell))
    shown = tuple(to_text(cell)[:60] for cell, _ in zip(examples, range(3), strict=False))
    return replace(role, feature=feature, examples=shown), values


def _fault(cells: ColumnSample, column: Column, faults: dict[int, Fault]) -> str | None:
    if isinstance(column, NumberColumn) and is_text(cells.array):
        if column.mark is None:
            return 'Its numbers could be read two ways. Set decimal = "." or "," under [file].'
        if len(cells.style.currencies) > 1:
            return "It mixes currencies. Convert them to one."
    return next((f"It cannot be read: {fault.reason}" for fault in faults.values()), None)


def _refine(cells: ColumnSample, feature: Feature, values: Any) -> Feature:
    whole = feature.is_numeric and not np.nansum(values % 1)
    changes = {"kind": "integer"} if whole else {}
    if names.EMPLOYER.search(cells.title) and not names.MEASURE.search(cells.title):
        changes["about"] = "employer"
    return feature.model_copy(update=changes)


def _keep_within_limits(roles: dict[str, DraftColumn]) -> None:
    used: Counter[str | None] = Counter()
    for name, column in roles.items():
        slot, room = (column.kind, 1) if column.role == "contact" else (None, MAX_FEATURES)
        if column.role in ("contact", "feature"):
            used[slot] += 1
            if used[slot] > room:
                why = f"The spec has no room for another {slot or 'feature'}."
                roles[name] = replace(column, role="ignored", kind=None, why=why)


def _assemble(settings: dict[str, Any], roles: dict[str, DraftColumn]) -> Spec:
    def having(role: str) -> list[DraftColumn]:
        return [column for column in roles.values() if column.role == role]

    return Spec.parse(
        settings
        | {
            "id": next((column.name for column in having("id")), None),
            "contact": {column.kind: column.name for column in having("contact")},
            "protected": {
                c.name: {"kind": c.kind}
                | ({"missing": c.feature.missing} if c.kind == "age" and c.feature else {})
                for c in having("protected")
            },
            "features": {column.name: column.feature for column in having("feature")},
        }
    )
