"""JSON Lines, and a JSON list of the same objects."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import numpy as np
import orjson

from whyhire.errors import IntakeError
from whyhire.intake.delimited import BLOCK, next_block
from whyhire.intake.grid import Chunk, Grid, chunk_rows, to_array
from whyhire.intake.headers import check_width
from whyhire.values import to_text

MAX_LIST = 32 * 2**20
REMARKS = re.compile(r"^\ufeff?[ \t]*(#|//|```).*", re.MULTILINE)  # comments and code fences


def open_json(text: Callable[[], TextIO], one_list: bool) -> Grid:
    def blocks() -> Iterator[list[Any]]:
        file = text()
        if not one_list:
            while block := next_block(file, BLOCK):
                yield [_parse(line) for line in block.split("\n")[:-1]]
        elif isinstance(records := _parse(REMARKS.sub("", file.read(MAX_LIST))), list):
            yield records

    # A record may leave out what it does not know, so any line may bring a new column.
    keys: dict[str, None] = {}
    for records in blocks():
        for record in records:
            if isinstance(record, dict) and not record.keys() <= keys.keys():
                keys |= dict.fromkeys(record)
                check_width(len(keys))
    if not keys:
        raise IntakeError(
            f"The file is neither JSON Lines nor a valid JSON list of at most {MAX_LIST >> 20} MB. "
            "Put one JSON object on each line."
        )

    def chunks() -> Iterator[Chunk]:
        first, step, names = 1, chunk_rows(len(keys)), list(keys)
        for records in blocks():
            for start in range(0, len(records), step):
                rows, faults = [], {}
                for number, record in enumerate(records[start : start + step], first):
                    if not isinstance(record, dict):
                        record, faults[number] = {}, "The row is not a valid JSON object."
                    rows.append(record.values() if list(record) == names else map(record.get, keys))
                columns = [to_array(cells) for cells in zip(*rows, strict=True)]
                yield Chunk(columns, np.arange(first, first + len(rows)), faults)
                first += len(rows)

    return Grid([to_text(key) for key in keys], chunks)


def _parse(text: str) -> Any:
    """The value, an empty object for a blank line or a remark, or None if it is not JSON."""
    try:
        # Python and pandas users write NaN for a blank, which only the slower parser takes.
        return (json if "NaN" in text else orjson).loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None if REMARKS.sub("", text).strip() else {}
