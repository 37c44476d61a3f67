"""A file's cells before the spec gives them meaning, in chunks of Arrow columns."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whyhire.intake.numbers import parse_number
from whyhire.intake.words import UNKNOWN
from whyhire.values import fold, to_text

CHUNK_CELLS = 750_000
FOOTER_ROWS = 12
_TOTAL = re.compile(r"(grand )?totals?( \(.*\))?:?|sum|summe|gesamt|totaal|jumlah")


@dataclass(frozen=True)
class Chunk:
    columns: Sequence[pa.Array]
    rows: np.ndarray  # each row's number, as a spreadsheet would show it
    faults: dict[int, str] = field(default_factory=dict)  # by row number: why it cannot be read

    @property
    def size(self) -> int:
        """The bytes that its cells hold."""
        return sum(column.get_total_buffer_size() for column in self.columns)

    def take(self, keep: np.ndarray) -> "Chunk":
        if keep.all():
            return self
        mask = pa.array(keep)
        return replace(self, columns=[c.filter(mask) for c in self.columns], rows=self.rows[keep])


@dataclass(frozen=True)
class Grid:
    """`chunks` reads the rows below the header, and may be called again."""

    header: list[str]
    chunks: Callable[[], Iterator[Chunk]]
    separator: str | None = None
    sheet: str | None = None
    other_sheets: tuple[str, ...] = ()  # other sheets that fit as well and hold other rows


def chunk_rows(width: int) -> int:
    return max(100, CHUNK_CELLS // max(width, 10))


def to_array(cells: Sequence[Any]) -> pa.Array:
    """Python values as Arrow numbers or booleans if they all are, and otherwise as text."""
    types = set(map(type, cells)) - {type(None)}
    try:
        if types <= {str}:
            return pa.array(cells, pa.string())
        if types <= {int, float} or types == {bool}:
            return pa.array(cells)
    except (pa.ArrowInvalid, OverflowError, UnicodeEncodeError):
        pass  # A huge integer or half a character, which text can hold.
    return pa.array([None if cell is None else _as_text(cell) for cell in cells], pa.string())


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return "\n".join(map(to_text, cell))
    if isinstance(cell, str):
        return cell.encode(errors="ignore").decode()
    text = to_text(cell)
    # A stored 1.125 is not in doubt, so it must not look like a typed one that may mean 1125.
    return f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." else text


def simplify(array: pa.Array) -> pa.Array:
    """Any Arrow column as text, integers, doubles or booleans."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return simplify(array.dictionary_decode())
    if kind in (pa.string(), pa.large_string(), pa.float64(), pa.bool_()):
        return array
    if kind == pa.float32():
        # By way of text, so that 3.3 does not become 3.2999999523.
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_decimal(kind) and kind.scale:
        return array.cast(pa.string()).cast(pa.float64())
    return array if pa.types.is_integer(kind) else to_array(array.to_pylist())


def is_text(array: pa.Array) -> bool:
    return array.type in (pa.string(), pa.large_string())


def candidates(grid: Grid) -> Iterator[Chunk]:
    """The grid's chunks without empty rows, and without totals and notes below the table."""
    held: deque[Chunk] = deque()
    for chunk in grid.chunks():
        if len((chunk := chunk.take(~_empty(chunk))).rows):
            held.append(chunk)
        while held and sum(len(c.rows) for c in held) - len(held[0].rows) > FOOTER_ROWS:
            yield held.popleft()
    end = _footer_start(held) if len(grid.header) > 1 else np.inf
    for chunk in held:
        if len((chunk := chunk.take(chunk.rows < end)).rows):
            yield chunk


def _empty(chunk: Chunk) -> np.ndarray:
    empty = ~np.isin(chunk.rows, list(chunk.faults))
    for column in chunk.columns:
        if not empty.any():
            break
        blank = pc.equal(pc.utf8_trim_whitespace(column), "") if is_text(column) else None
        blank = column.is_null(nan_is_null=True) if blank is None else blank.fill_null(True)
        empty &= blank.to_numpy(zero_copy_only=False)
    return empty


def _footer_start(chunks: Iterable[Chunk]) -> float:
    tail = []
    for chunk in chunks:
        last = slice(-FOOTER_ROWS - 1, None)
        cells = zip(*(column[last].to_pylist() for column in chunk.columns), strict=True)
        tail += [
            (number, [key for cell in row if (key := fold(cell))])
            for number, row in zip(chunk.rows[last].tolist(), cells, strict=False)
        ]
    start = np.inf
    for (number, keys), (above, _) in zip(tail[:0:-1], tail[-2::-1], strict=False):
        if not keys:
            break
        # Total may be a candidate's employer, but then words follow it or other rows have it too.
        figures = all(key in UNKNOWN or parse_number(key) for key in keys[1:])
        if _TOTAL.fullmatch(keys[0]) and figures and sum(keys[0] in k for _, k in tail) == 1:
            start = number
        elif len(keys) > 1 or not (" " in keys[0] or keys[0] == "```"):
            break
        elif number > above + 1 or keys[0] == "```":
            start = number
    return start
