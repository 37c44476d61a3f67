"""Opening a file by what its bytes are, since an upload has no name."""

import io
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import chardet
import numpy as np
import orjson
import pyarrow as pa
from python_calamine import CalamineError

from whyhire.errors import IntakeError
from whyhire.intake.delimited import BLOCK, next_block, open_delimited
from whyhire.intake.grid import Chunk, Grid, chunk_rows, simplify, to_array
from whyhire.intake.headers import MAX_COLUMNS
from whyhire.intake.workbook import open_workbook
from whyhire.spec import FileHints
from whyhire.values import to_text

Source = str | PathLike[str] | bytes | BinaryIO
MAX_BYTES = 4 * 2**30
FORMATS = "CSV, TSV, Excel, Parquet or JSON Lines"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FOREIGN = {b"%PDF": "a PDF", b"\x1f\x8b": "compressed", b"\x89PNG": "an image"}


class _BorrowedText(io.TextIOWrapper):
    """Text over a file that must stay open for the next pass, and for its owner."""

    def close(self) -> None:
        pass


@contextmanager
def open_grid(source: Source, names: Collection[str], hints: FileHints) -> Iterator[Grid]:
    """The file's table, which is the one that has most of the names in its header.

    Within the block, whatever keeps the file from being read becomes an IntakeError.
    """
    try:
        with ExitStack() as stack:
            if isinstance(source, str | PathLike):
                source = stack.enter_context(Path(source).open("rb"))
            if not isinstance(source, bytes) and not source.seekable():
                source = source.read(MAX_BYTES + 1)  # A pipe cannot be read twice.
            grid = _open(io.BytesIO(source) if isinstance(source, bytes) else source, names, hints)
            _check_width(len(grid.header))
            yield grid
    except UnicodeError:
        raise IntakeError(
            "The file is not text in one encoding. Save it as UTF-8, or set encoding under [file]."
        ) from None
    except (CalamineError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise IntakeError(f"The file is damaged, locked or not {FORMATS}: {error}") from None
    except OSError as error:
        raise IntakeError(f"Cannot read the file: {error}") from None


def _open(file: BinaryIO, names: Collection[str], hints: FileHints) -> Grid:
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise IntakeError(f"The file is larger than {MAX_BYTES >> 30} GB. Split it.")
    file.seek(0)
    magic = file.read(4)
    if magic in _WORKBOOKS:
        return open_workbook(file, names, hints.sheet)
    if magic == b"PAR1":
        return _open_parquet(file)
    for start, what in _FOREIGN.items():
        if magic.startswith(start):
            raise IntakeError(f"The file is {what}. Save it as {FORMATS}.")
    encoding = hints.encoding or _encoding(file)

    def text() -> TextIO:
        file.seek(0)
        return _BorrowedText(file, encoding)

    with text() as head:
        opening = to_text(head.read(4096)).replace(" ", "")
    if not opening:
        raise IntakeError("The file is empty. Export it again.")
    if opening.startswith(("[{", "<?xml", "<html", "<!", "<table")):
        what = "one JSON list" if opening[0] == "[" else "a web page or XML"
        raise IntakeError(f"The file is {what}. Save it as {FORMATS}.")
    if opening.startswith("{"):
        return _open_json_lines(text)
    return open_delimited(text, names, hints.separator)


def _encoding(file: BinaryIO) -> str:
    """Judged on the first stretch that is not plain ASCII, which may come late in the file."""
    file.seek(0)
    stretches = iter(lambda: file.read(2**16) + file.readline(2**16), b"")
    head = next(stretches, b"")
    sample = next((part for part in chain([head], stretches) if not part.isascii()), head)
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"]
    if found is None:
        raise IntakeError(f"The file is not {FORMATS}. Save it as one of them.")
    return found


def _check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise IntakeError(f"The file has more than {MAX_COLUMNS:,} columns. Remove unused ones.")


def _open_parquet(file: BinaryIO) -> Grid:
    import pyarrow.parquet  # Slow to load, and most files do not need it.

    parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
    header = [to_text(name) for name in parquet.schema_arrow.names]

    def chunks() -> Iterator[Chunk]:
        done = 0
        for batch in parquet.iter_batches(chunk_rows(len(header)), use_threads=False):
            numbers = np.arange(done, done + len(batch)) + 1
            done += len(batch)
            yield Chunk([simplify(column) for column in batch.columns], numbers)

    return Grid(header, chunks)


def _open_json_lines(text: Callable[[], TextIO]) -> Grid:
    def blocks() -> Iterator[list[Any]]:
        with text() as file:
            while block := next_block(file, BLOCK):
                lines = block.removeprefix("\ufeff").split("\n")[:-1]
                yield list(map(_parse_line, lines))

    # A record may leave out what it does not know, so any line may bring a new column.
    keys: dict[str, None] = {}
    for records in blocks():
        for record in filter(None, records):
            if not record.keys() <= keys.keys():
                keys |= dict.fromkeys(record)
                _check_width(len(keys))
    if not keys:
        raise IntakeError("The file is not JSON Lines. Put one JSON object on each line.")

    def chunks() -> Iterator[Chunk]:
        first, step = 1, chunk_rows(len(keys))
        for records in blocks():
            for start in range(0, len(records), step):
                part = records[start : start + step]
                faults = {
                    number: "The line is not a JSON object."
                    for number, record in enumerate(part, first)
                    if record is None
                }
                rows = [tuple(map((record or {}).get, keys)) for record in part]
                columns = [to_array(cells) for cells in zip(*rows, strict=True)]
                yield Chunk(columns, np.arange(first, first + len(part)), faults)
                first += len(part)

    return Grid([to_text(key) for key in keys], chunks)


def _parse_line(line: str) -> dict[str, Any] | None:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None if line.strip() else {}
    return record if isinstance(record, dict) else None
