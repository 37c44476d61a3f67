"""Reading a table's columns as numbers, at little cost for one row or for a million.

Text is translated once for each distinct value, never once for each row.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whyhire.errors import IntakeError
from whyhire.spec import Feature
from whyhire.values import fold, to_boolean, to_tags, to_text

# A mapping of names to equally long arrays costs far less than a DataFrame for a few rows.
Table: TypeAlias = pd.DataFrame | Mapping[str, Any]

_FEW = 8


@dataclass(frozen=True)
class Cells:
    """Some columns of a table, as numpy or pandas arrays of one length."""

    columns: dict[str, Any]
    rows: int

    @classmethod
    def read(cls, table: Table, names: Iterable[str]) -> Self:
        columns = {name: column(table, name) for name in names}
        lengths = set(map(len, columns.values()))
        if len(lengths) > 1:
            raise IntakeError("The table's columns differ in length.")
        return cls(columns, lengths.pop())

    def row(self, position: int) -> dict[str, Any]:
        """One row as Python values, with None for a blank."""
        return {name: _plain(cells[[position]])[0] for name, cells in self.columns.items()}

    def take(self, rows: slice) -> "Cells":
        if rows.stop - rows.start == self.rows:
            return self
        return Cells({n: cells[rows] for n, cells in self.columns.items()}, rows.stop - rows.start)


def column(table: Table, name: str) -> Any:
    if name not in table:
        raise IntakeError(f"The table has no column {name!r}, which the model needs.")
    cells = table[name]
    if isinstance(cells, list | tuple):
        cells = pd.Series(cells)
    if isinstance(cells, pd.Series):
        return cells.to_numpy() if isinstance(cells.dtype, np.dtype) else cells.array
    if getattr(cells, "ndim", 0) != 1:
        raise IntakeError(
            f"{name!r} must be one column of values. For one candidate, pass table.loc[[id]]."
        )
    return cells


def factorize(cells: Any, feature: Feature) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position among some values. The last value, at -1, is the blank."""
    if isinstance(cells, pd.Categorical) and len(cells.categories) <= len(cells):
        codes, values = cells.codes, cells.categories.tolist()
    elif len(cells) <= _FEW or (feature.kind == "tags" and cells.dtype == object):  # maybe lists
        codes, values = np.arange(len(cells)), _plain(cells)
    else:
        codes, found = pd.factorize(cells)
        values = found.tolist()
    return codes, [*values, None]


def distinct(cells: Any, feature: Feature) -> tuple[np.ndarray, list[Any]]:
    """`factorize`, with the feature's missing codes as blanks too."""
    codes, values = factorize(cells, feature)
    if feature.missing:
        missing = set(map(fold, feature.missing))
        values = [None if fold(value) in missing else value for value in values]
    return codes, values


def _plain(cells: Any) -> list[Any]:
    return [None if value is pd.NA or value != value else value for value in cells.tolist()]


def translate(name: str, cells: Any, feature: Feature, read: Callable[[Any], Any]) -> np.ndarray:
    """Each cell as the number that `read` gives for it."""
    codes, values = distinct(cells, feature)
    numbers = np.empty(len(values))
    for position, value in enumerate(values):
        try:
            numbers[position] = read(value)
        except (ValueError, KeyError, TypeError):
            if position in codes:
                kind = f"one of {', '.join(feature.levels)}" if feature.levels else feature.kind
                raise IntakeError(
                    f"Column {name!r} holds {value!r}; expected {kind}.",
                    redacted=f"Column {name!r} holds a value that does not fit; expected {kind}.",
                ) from None
    return numbers.take(codes)


def to_numbers(name: str, cells: Any, feature: Feature) -> np.ndarray:
    """A number, boolean or ordinal column as floats, with NaN for unknown."""
    if feature.levels:
        ranks = _ranks(feature.levels)
        return translate(name, cells, feature, lambda value: ranks[fold(value)])
    kind, is_boolean = cells.dtype.kind, feature.kind == "boolean"
    if kind in "biuf":
        numbers = cells if isinstance(cells, np.ndarray) else cells.to_numpy(float, na_value=np.nan)
        if feature.missing:
            numbers = np.where(np.isin(numbers, missing_codes(feature)), np.nan, numbers)
        if not is_boolean or kind == "b" or not np.count_nonzero(abs(numbers**2 - numbers) > 0):
            return numbers
    return translate(name, cells, feature, to_boolean if is_boolean else to_float)


def to_float(value: Any) -> float:
    return float(to_text(value) or "nan")


def missing_codes(feature: Feature) -> list[float]:
    """The numbers that mean "unknown" in this column."""
    return _numeric(feature.missing)


@lru_cache(maxsize=1024)
def _numeric(words: tuple[str, ...]) -> list[float]:
    return pd.to_numeric(pd.Series(words, dtype="str"), errors="coerce").dropna().tolist()


@lru_cache(maxsize=1024)
def _ranks(levels: tuple[str, ...]) -> dict[str, float]:
    return {"": np.nan} | {fold(level): rank for rank, level in enumerate(levels)}


def tag_flags(cells: Any, feature: Feature, known: Mapping[str, int], out: np.ndarray) -> None:
    """Write whether each row holds each known tag into `out`, of shape (tags, rows)."""
    codes, values = distinct(cells, feature)
    flags = np.zeros((len(known) + 1, len(values)), out.dtype)

    def places(text: Any) -> list[int]:
        return [known.get(fold(tag), -1) for tag in to_tags(text, feature.separator)]

    if len(values) <= _FEW + 1:
        for column, value in enumerate(values):
            flags[places(value), column] = 1
    else:
        # Nearly every list of tags may be unique, but the tags in them are few.
        mark = feature.separator
        texts = [v if type(v) is str else mark.join(to_tags(v, mark)) for v in values]
        lists = pc.split_pattern(pa.array(texts, pa.large_string()), mark)
        parts = lists.flatten().dictionary_encode()
        found = [places(part) for part in parts.dictionary.to_pylist()]
        holders, indices = pc.list_parent_indices(lists).to_numpy(), parts.indices.to_numpy()
        for layer in zip_longest(*found, fillvalue=-1):
            flags[np.take(layer, indices), holders] = 1
    codes = codes.astype(np.intp, copy=False)
    for row, held in zip(out, flags, strict=False):
        held.take(codes, out=row, mode="wrap")
