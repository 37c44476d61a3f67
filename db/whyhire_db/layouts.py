"""How a profile is packed: numbers as float64 bytes, and words joined by a control character.

Reading a chunk is then one `frombuffer` and one split, several times faster than parsing JSON.
Each profile names its layout, so it stays readable when the spec changes.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from whyhire.records import Record, derived
from whyhire.spec import Spec
from whyhire_db.bulk import split_rows
from whyhire_db.database import remembered
from whyhire_db.tables.pools import layouts

JOINT = "\x1f"  # intake turns it into a space, so no word contains it
_FEW = 50  # rows; up to here plain Python beats the set-up cost of Arrow

Columns = dict[str, Any]  # float64 arrays with NaN, and object or categorical arrays of words
Value = float | bool | str | None


class Layout(Record):
    numbers: tuple[str, ...]
    booleans: tuple[str, ...]  # those of the numbers that mean yes or no
    words: tuple[str, ...]

    @staticmethod
    @derived
    def of(spec: Spec) -> "Layout":
        features = sorted(spec.features.items())
        booleans = tuple(name for name, f in features if f.kind == "boolean")
        numbers = tuple(name for name, f in features if f.is_numeric or f.kind == "boolean")
        words = (*(name for name, _ in features if name not in numbers), *spec.context)
        return Layout(numbers=numbers, booleans=booleans, words=words)

    def pack_one(self, values: Mapping[str, Value]) -> tuple[bytes, str]:
        numbers = np.array([values.get(name) for name in self.numbers], "<f8")
        words = JOINT.join(str(values.get(name) or "") for name in self.words)
        return _canonical(numbers).tobytes(), words

    def pack(self, table: pd.DataFrame) -> tuple[list[bytes], list[str]]:
        numbers = table[list(self.numbers)].to_numpy("<f8", na_value=np.nan)
        if not self.words:
            return split_rows(_canonical(numbers)), [""] * len(table)
        cells = table.reindex(columns=list(self.words))
        texts = [pa.array(cells[name].astype("str"), pa.string()) for name in self.words]
        words = pc.binary_join_element_wise(*texts, JOINT, null_handling="replace")
        return split_rows(_canonical(numbers)), words.to_pylist()

    def unpack_one(self, numbers: bytes, words: str) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for name, number in zip(self.numbers, np.frombuffer(numbers, "<f8").tolist(), strict=True):
            known = number == number
            values[name] = (bool(number) if name in self.booleans else number) if known else None
        return values | {n: w or None for n, w in zip(self.words, words.split(JOINT), strict=False)}

    def unpack(self, numbers: Sequence[bytes], words: Sequence[str]) -> Columns:
        rows = len(numbers)
        block = np.frombuffer(b"".join(numbers), "<f8").reshape(rows, len(self.numbers))
        columns: Columns = dict(zip(self.numbers, block.T, strict=True))
        if not self.words:
            return columns
        if rows <= _FEW:
            cells = np.array([[w or None for w in row.split(JOINT)] for row in words], object)
            return columns | dict(zip(self.words, cells.T, strict=True))
        flat = pc.split_pattern(pa.array(words, pa.string()), JOINT).flatten()
        for position, name in enumerate(self.words):
            column = flat.take(np.arange(position, len(flat), len(self.words)))
            column = pc.if_else(pc.equal(column, ""), None, column)
            columns[name] = column.dictionary_encode().to_pandas().array
        return columns


def _canonical(numbers: np.ndarray) -> np.ndarray:
    """Equal profiles must have equal bytes, whatever the sign of a zero or a NaN."""
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0)


_BY_ID = sa.select(layouts.c.body).where(layouts.c.id == sa.bindparam("id"))
_BY_BODY = sa.select(layouts.c.id).where(
    layouts.c.pool_id == sa.bindparam("pool_id"), layouts.c.body == sa.bindparam("body")
)


@remembered
def by_id(conn: sa.Connection, layout_id: int) -> Layout:
    return Layout.model_validate_json(conn.execute(_BY_ID, {"id": layout_id}).scalar_one())


@remembered
def register(conn: sa.Connection, pool_id: int, layout: Layout) -> int:
    """The layout's id in this pool. The caller holds the pool's intake."""
    row = {"pool_id": pool_id, "body": layout.model_dump_json()}
    if (layout_id := conn.scalar(_BY_BODY, row)) is not None:
        return layout_id
    insert = layouts.insert().returning(layouts.c.id)
    return conn.execute(insert, row | {"created_at": time.time()}).scalar_one()


def since(conn: sa.Connection, pool_id: int, moment: float) -> list[Layout]:
    """The layouts that were first used after this time."""
    query = sa.select(layouts.c.body).where(
        layouts.c.pool_id == pool_id, layouts.c.created_at > moment
    )
    return [Layout.model_validate_json(body) for body in conn.scalars(query)]
