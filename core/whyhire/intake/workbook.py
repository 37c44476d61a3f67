"""Excel workbooks."""

import zipfile
from collections.abc import Collection, Iterator
from itertools import islice
from typing import BinaryIO

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from whyhire.errors import IntakeError
from whyhire.intake.grid import Chunk, Grid, chunk_rows, to_array
from whyhire.intake.headers import HEAD_ROWS, MAX_COLUMNS, find_header
from whyhire.values import fold, to_text

MAX_UNPACKED = 512 * 2**20
MAX_CELLS = 20_000_000


def open_workbook(file: BinaryIO, names: Collection[str], wanted: str | None) -> Grid:
    """The named sheet or else the one whose header has most of the names, visible ones first."""
    if zipfile.is_zipfile(file) and _unpacked_size(file) > MAX_UNPACKED:
        raise IntakeError(f"The workbook unpacks to over {MAX_UNPACKED >> 20} MB. Save it as CSV.")
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    best: tuple[tuple[int, bool, int], CalamineSheet, int] | None = None
    other_sheets: list[str] = []
    for item in book.sheets_metadata:
        if item.typ != SheetTypeEnum.WorkSheet or (wanted and fold(item.name) != fold(wanted)):
            continue
        sheet = _load(book, item.name)
        head = sheet.to_python(nrows=HEAD_ROWS)
        position, found = find_header(head, names)
        if len(head) <= position + 1:
            continue
        rank = (found, item.visible == SheetVisibleEnum.Visible, sheet.height * sheet.width)
        if best is None or rank[:2] > best[0][:2]:
            best, other_sheets = (rank, sheet, position), []
        elif rank[:2] == best[0][:2] and not _same(sheet, best[1]):
            best, loser = ((rank, sheet, position), best[1]) if rank > best[0] else (best, sheet)
            other_sheets.append(loser.name)
    if best is None:
        cause = f"The workbook has no {f'sheet {wanted!r}' if wanted else 'sheet'} with rows in it."
        raise IntakeError(f"{cause} Its sheets are {', '.join(book.sheet_names)}.", redacted=cause)
    _, chosen, position = best
    if chosen.width > MAX_COLUMNS:
        raise _too_large(book, chosen.name)
    header = [to_text(cell) for cell in chosen.to_python(nrows=position + 1)[position]]
    return Grid(
        header,
        lambda: _chunks(chosen, position),
        sheet=chosen.name,
        other_sheets=tuple(other_sheets),
    )


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    """A sheet is held as a full rectangle, so one far-off cell makes a small table huge."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width <= MAX_CELLS:
            return sheet
    except CalamineError as error:
        if "Cell limit exceeded" not in str(error):
            raise
    raise _too_large(book, name)


def _too_large(book: CalamineWorkbook, name: str) -> IntakeError:
    cause = (
        f"spans more than {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns. "
        "Delete any stray cell far below or beside its table, or save the table as CSV."
    )
    number = book.sheet_names.index(name) + 1
    return IntakeError(f"The sheet {name!r} {cause}", redacted=f"Sheet {number} {cause}")


def _unpacked_size(file: BinaryIO) -> int:
    try:
        with zipfile.ZipFile(file) as archive:
            return sum(part.file_size for part in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise IntakeError(
            f"The workbook is damaged: {error}. Export it again.",
            redacted="The workbook is damaged. Export it again.",
        ) from None


def _same(first: CalamineSheet, second: CalamineSheet) -> bool:
    pairs = zip(first.iter_rows(), second.iter_rows(), strict=False)
    return first.end == second.end and all(a == b for a, b in pairs)


def _chunks(sheet: CalamineSheet, header: int) -> Iterator[Chunk]:
    # `iter_rows` starts at the sheet's first row, and `to_python` at its first filled one.
    top = sheet.start[0] if sheet.start else 0
    done = top + header + 1
    rows = islice(sheet.iter_rows(empty_as_none=True), done, None)
    while part := list(islice(rows, chunk_rows(sheet.width))):
        numbers = np.arange(done, done + len(part)) + 1
        done += len(part)
        columns = [to_array(cells) for cells in zip(*part, strict=True)]
        yield Chunk(columns, numbers)
