"""CSV and TSV.

Arrow parses each block of lines. A block that it cannot take at one line a row, because a row is
ragged or a cell has a line break, goes to the csv module, which can say which row is at fault.
"""

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from whyhire.errors import IntakeError
from whyhire.intake.grid import Chunk, Grid
from whyhire.intake.headers import HEAD_ROWS, check_width, find_header
from whyhire.values import to_text

BLOCK = 2**22
MAX_LINE = 2**22
SEPARATORS = ",;\t|"


def open_delimited(
    text: Callable[[], TextIO], names: Collection[str], separator: str | None
) -> Grid:
    with text() as file:
        head = io.StringIO(next_block(file, BLOCK // 8)).readlines()
    marks = separator or [mark for mark in SEPARATORS if any(mark in line for line in head)] or ","
    layouts = [_layout(head, mark, names) for mark in marks]
    _, mark, rows, position = max(layouts, key=lambda layout: layout[0])
    if not rows:
        raise IntakeError("The file's first row opens a quotation mark that is never closed.")
    check_width(len(rows[position]))
    header = [to_text(cell) for cell in rows[position]]
    named = max((at + 1 for at, name in enumerate(header) if name), default=0)
    usual = Counter(len(row) for row in rows[position + 1 :] if len(row) >= named).most_common(1)
    # Some programs end every row but the header with a separator, and others only the header.
    widths = {len(header), *(width for width, _ in usual)}

    def chunks() -> Iterator[Chunk]:
        with text() as file:
            number = 1 + sum(1 for _ in islice(_rows(read_lines(file), mark), position + 1))
            while block := next_block(file, BLOCK):
                faults: dict[int, str] = {}
                if (columns := _regular(block, mark, len(header))) is None:
                    lines = io.StringIO(block)
                    records = _rows(lines, mark, read_lines(file), number)
                    columns, faults = _irregular(records, number, len(header), widths)
                count = len(columns[0])
                yield Chunk(columns, np.arange(number, number + count), faults)
                number += count

    return Grid(header, chunks, separator=mark)


def read_lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise IntakeError(f"A line is longer than {MAX_LINE:,} characters. Shorten it.")
        yield line


def next_block(file: TextIO, size: int) -> str:
    """About `size` characters of whole lines."""
    block = file.read(size) + next(read_lines(file), "")
    return block if not block or block.endswith("\n") else f"{block}\n"


def _layout(
    head: list[str], mark: str, names: Collection[str]
) -> tuple[tuple[int, bool, int], str, list[list[str]], int]:
    """How well a separator fits, the separator, the first rows, and the header's position."""
    rows: list[list[str]] = []
    try:
        for row in islice(_rows(iter(head), mark), HEAD_ROWS):
            rows.append(row)
    except IntakeError:
        pass  # The head may end inside a cell. A real fault is met again when the rows are read.
    position, found = find_header(rows, names)
    width = len(rows[position]) if rows else 0
    below = [len(row) for row in rows[position + 1 :] if len(row) > 1]
    even = (
        width > 1 and sum(abs(cells - width) <= 1 for cells in below) * 2 > len(rows) - position - 2
    )
    return (found, even, width), mark, rows, position


def _rows(
    lines: Iterator[str], mark: str, later: Iterator[str] | None = None, first: int = 1
) -> Iterator[list[str]]:
    """The rows that start in `lines`. The last may run on into `later`."""
    for number, line in enumerate(lines, first):
        if '"' not in line:
            yield line.removesuffix("\n").split(mark)
            continue
        try:
            row = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
            if row[-1].endswith("\n"):
                # Strictly, or a stray quotation mark would swallow the candidates below it.
                rest = chain([line], lines, later or ())
                row = next(csv.reader(rest, delimiter=mark, skipinitialspace=True, strict=True))
        except csv.Error:
            raise IntakeError(
                f"Row {number:,} opens a quotation mark that is not closed within "
                f"{csv.field_size_limit():,} characters at the end of a cell. Close or remove it."
            ) from None
        yield row


def _regular(block: str, mark: str, width: int) -> list[pa.Array] | None:
    if not mark.isascii() or ('"' in block and f'{mark} "' in block):
        return None
    names = [str(position) for position in range(width)]
    # The added row is lost if the last line leaves a quotation mark open.
    data = f"{block}{mark * (width - 1)}\n".encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=mark, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if '"' in block and len(table) != data.count(b"\n"):
        return None
    return [column.combine_chunks()[:-1] for column in table.columns]


def _irregular(
    records: Iterator[list[str]], first: int, width: int, widths: set[int]
) -> tuple[list[pa.Array], dict[int, str]]:
    rows, faults = [], {}
    for number, row in enumerate(records, first):
        uneven = len(row) not in widths or (len(row) > width and "".join(row[width:]).strip())
        if uneven and to_text("".join(row)):
            fix = "Quote cells that hold the separator" if len(row) > width else "Add the others"
            faults[number] = f"The row has {len(row)} cells and the header has {width}. {fix}."
        rows.append(row if len(row) == width else (row + [""] * width)[:width])
    cells = np.array(rows, object)
    return [pa.array(column, pa.string(), mask=column == "") for column in cells.T], faults
