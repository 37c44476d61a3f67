"""Opening a file by what its bytes are, since an upload has no name."""

import io
import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO, TextIO

import chardet
import pyarrow as pa
from python_calamine import CalamineError

from whyhire.errors import IntakeError
from whyhire.intake.delimited import open_delimited
from whyhire.intake.grid import Grid
from whyhire.intake.headers import check_width
from whyhire.intake.jsonlines import REMARKS, open_json
from whyhire.intake.parquet import open_parquet
from whyhire.intake.workbook import open_workbook
from whyhire.spec import FileHints
from whyhire.values import to_text

Source = str | PathLike[str] | bytes | BinaryIO
MAX_BYTES = 4 * 2**30
FORMATS = "CSV, TSV, Excel, Parquet or JSON Lines"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODING_SAMPLE = 16 * 2**20  # bytes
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
            check_width(len(grid.header))
            yield grid
    except UnicodeError:
        raise IntakeError(
            "The file's encoding is mixed, or is not the one that its start suggests. "
            'Set encoding under [file], as in encoding = "utf-8".'
        ) from None
    except (CalamineError, pa.ArrowException) as error:
        cause = f"The file is damaged, locked or not {FORMATS}"
        raise IntakeError(f"{cause}: {error}", redacted=f"{cause}. Export it again.") from None
    except OSError as error:
        # Arrow reports damage as an OSError with no number, and may quote the file in it.
        cause = os.strerror(error.errno) if error.errno else "It is damaged"
        raise IntakeError(
            f"Cannot read the file: {error}", redacted=f"Cannot read the file. {cause}."
        ) from None


def _open(file: BinaryIO, names: Collection[str], hints: FileHints) -> Grid:
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise IntakeError(f"The file is larger than {MAX_BYTES >> 30} GB. Split it.")
    file.seek(0)
    magic = file.read(4)
    if magic in _WORKBOOKS:
        return open_workbook(file, names, hints.sheet)
    if magic == b"PAR1":
        return open_parquet(file)
    for start, what in _FOREIGN.items():
        if magic.startswith(start):
            raise IntakeError(f"The file is {what}. Save it as {FORMATS}.")
    file.seek(0)
    encoding = (
        hints.encoding
        or chardet.detect(
            file.read(_ENCODING_SAMPLE),
            max_bytes=_ENCODING_SAMPLE,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
        )["encoding"]
    )
    if encoding is None:
        raise IntakeError(f"The file is not {FORMATS}. Save it as one of them.")

    def text() -> TextIO:
        file.seek(0)
        return _BorrowedText(file, encoding)

    with text() as head:
        first = head.read(4096)
    if not (opening := to_text(first).replace(" ", "")):
        raise IntakeError("The file is empty. Export it again.")
    if opening.lower().startswith(("<?xml", "<html", "<!", "<table")):
        raise IntakeError(f"The file is a web page or XML. Save it as {FORMATS}.")
    if (code := to_text(REMARKS.sub("", first)).replace(" ", "")).startswith(("{", "[{")):
        return open_json(text, one_list=code[0] == "[")
    return open_delimited(text, names, hints.separator)
