"""Reading a whole column of cells at once.

Arrow casts the cells that are plainly written. Each distinct one of the others goes once through
the column's own rule, so that a file means exactly what its records would mean one at a time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whyhire.intake.columns import MAX_ID, BooleanColumn, Column, Fault, NumberColumn, cell_fault
from whyhire.intake.grid import is_text

_TYPES = {"str": pa.large_string(), "boolean": pa.bool_(), "float64": pa.float64()}
_DIGITS = b"0123456789-"
_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_@"
# Text that tidying leaves alone: single spaces, no formula or error cell, and no trailing zero
# or exponent after a point.
_TIDY = r"^[A-Za-z0-9](?:[A-Za-z0-9_@'/:-]| [A-Za-z0-9]|\.[A-Za-z])*$"


@dataclass(frozen=True)
class Converted:
    values: pa.Array
    faults: dict[int, Fault]  # by position

    def to_pandas(self) -> Any:
        if self.values.type == pa.float64():
            return self.values.to_numpy(zero_copy_only=False, writable=True)
        dtype = "str" if is_text(self.values) else "boolean"
        return pd.api.types.pandas_dtype(dtype).__from_arrow__(self.values)


def convert(column: Column, cells: pa.Array, spellings: Mapping[str, str]) -> Converted:
    """The column's values. `spellings` replaces some words by their usual spelling."""
    if isinstance(column, NumberColumn):
        plain = _plain_numbers(column, cells)
    elif column.role in ("id", "contact"):
        plain = _plain_text(cells)
    elif isinstance(column, BooleanColumn) and cells.type == pa.bool_() and not column.missing:
        return Converted(cells, {})
    else:
        return _by_rule(column, cells, spellings)
    if plain.null_count == cells.null_count and column.role != "id":
        return Converted(plain, {})
    rest = plain.is_null()
    if not rest.true_count:
        return Converted(plain, {})
    others = _by_rule(column, cells.filter(rest), spellings)
    positions = pc.indices_nonzero(rest).to_numpy()
    faults = {int(positions[at]): reason for at, reason in others.faults.items()}
    return Converted(pc.replace_with_mask(plain, rest, others.values), faults)


def other_characters(texts: pa.Array, ordinary: bytes = _DIGITS) -> bytes:
    """The column's bytes without the ordinary ones, found far faster than by looking at cells."""
    _, offsets, data = texts.buffers()
    if data is None or not len(texts):
        return b""
    ends = np.frombuffer(offsets, np.int32 if texts.type == pa.string() else np.int64)
    start, stop = ends[texts.offset], ends[texts.offset + len(texts)]
    return data[int(start) : int(stop)].to_pybytes().translate(None, ordinary)


def _by_rule(column: Column, cells: pa.Array, spellings: Mapping[str, str]) -> Converted:
    encoded = cells.dictionary_encode(null_encoding="encode")
    distinct, values, reasons = encoded.dictionary.to_pylist(), [], {}
    for code, cell in enumerate(distinct):
        try:
            value = column.read(cell)
        except ValueError as error:
            value, reasons[code] = None, cell_fault(cell, error)
        values.append(spellings.get(value, value))
    if values == distinct and column.dtype == "str" and is_text(cells) and not reasons:
        return Converted(cells.cast(_TYPES["str"]), {})
    faults = {}
    if reasons:
        codes = encoded.indices.to_numpy()
        bad = np.flatnonzero(np.isin(codes, list(reasons)))
        faults = {at: reasons[code] for at, code in zip(bad.tolist(), codes[bad], strict=True)}
    return Converted(pa.array(values, _TYPES[column.dtype]).take(encoded.indices), faults)


def _only(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)


def _plain_text(cells: pa.Array) -> pa.Array:
    if not is_text(cells):
        whole = pa.types.is_integer(cells.type)
        return cells.cast(_TYPES["str"]) if whole else pa.nulls(len(cells), _TYPES["str"])
    lengths = pc.min_max(pc.binary_length(cells)).as_py()
    if lengths["min"] == 0 or other_characters(cells, _DIGITS + _LETTERS):
        cells = _only(cells, _TIDY)
    if (lengths["max"] or 0) > MAX_ID:
        cells = pc.if_else(pc.greater(pc.binary_length(cells), MAX_ID), None, cells)
    return cells.cast(_TYPES["str"])


def _plain_numbers(column: NumberColumn, cells: pa.Array) -> pa.Array:
    """The numbers that need no rule, with nulls for the rest."""
    if cells.type == pa.bool_():
        return pa.nulls(len(cells), pa.float64())
    parsed = _cast(cells, column.mark) if is_text(cells) else cells.cast(pa.float64(), safe=False)
    numbers = parsed.to_numpy(zero_copy_only=False)
    doubtful = ~column.accepts(numbers)
    for missing in column.missing_numbers:
        doubtful |= numbers == missing
    return pa.array(numbers, mask=doubtful) if doubtful.sum() > parsed.null_count else parsed


def _cast(texts: pa.Array, mark: str | None) -> pa.Array:
    def cast(plain: pa.Array) -> pa.Array:
        return (pc.replace_substring(plain, ",", ".") if mark == "," else plain).cast(pa.float64())

    if not other_characters(texts, _DIGITS + (mark or "").encode()):
        try:
            return cast(texts)
        except pa.ArrowInvalid:
            pass  # A lone dash or a date, which the pattern below sets aside.
    fraction = rf"(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?" if mark else ""
    return cast(_only(pc.ascii_trim_whitespace(texts), rf"^-?\d+{fraction}$"))
