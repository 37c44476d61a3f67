"""Moving many rows at a time, through the drivers' own fast paths."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from whyhire_db.database import is_sqlite

_COPY_FROM = 50  # rows; below this, starting a COPY costs more than it saves
_COPY_TYPES = {"FLOAT": "float8", "VARCHAR": "text"}
_COPY_NUMBERS = {"smallint": ">i2", "integer": ">i4", "bigint": ">i8", "float8": ">f8"}
_COPY_HEADER, _COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"

Ids = Sequence[int]  # a `range` makes the cheapest queries
Among = Callable[[sa.ColumnElement], sa.ColumnElement[bool]]


def among(column: sa.ColumnElement, ids: Ids) -> sa.ColumnElement[bool]:
    return column.between(ids[0], ids[-1]) if isinstance(ids, range) and ids else column.in_(ids)


class ByKeys:
    """A statement about some candidates, built once: building one takes longer than running it."""

    def __init__(self, build: Callable[[Among], sa.Executable]) -> None:
        self._span = build(lambda c: c.between(sa.bindparam("first"), sa.bindparam("last")))
        self._list = build(lambda c: c.in_(sa.bindparam("keys", expanding=True)))

    def rows(self, conn: sa.Connection, keys: Ids, **values: object) -> list[tuple[Any, ...]]:
        """The driver's own tuples, so the statement must have no JSON or boolean column."""
        if not keys:
            return []
        if isinstance(keys, range):
            statement, values = self._span, {"first": keys[0], "last": keys[-1], **values}
        else:
            statement, values = self._list, {"keys": keys, **values}
        with _in_binary(conn), conn.execute(statement, values) as result:
            return result.cursor.fetchall()  # type: ignore[return-value]


@contextmanager
def _in_binary(conn: sa.Connection) -> Iterator[None]:
    """By default PostgreSQL sends bytes in hexadecimal and numbers in decimal."""
    if is_sqlite(conn):
        yield
        return
    driver: Any = conn.connection.driver_connection
    usual = driver.cursor_factory

    def binary(*arguments: Any, **options: Any) -> Any:
        cursor = usual(*arguments, **options)
        cursor.format = type(cursor.format).BINARY
        return cursor

    driver.cursor_factory = binary
    try:
        yield
    finally:
        driver.cursor_factory = usual


def by_column(rows: Sequence[Sequence[Any]], width: int) -> list[list[Any]]:
    return [list(map(itemgetter(column), rows)) for column in range(width)]


def compact(ids: Iterable[int]) -> Ids:
    """The ids in order, as a range if they are consecutive."""
    ordered = sorted(set(ids))
    if ordered and ordered[-1] - ordered[0] + 1 == len(ordered):
        return range(ordered[0], ordered[-1] + 1)
    return ordered


def split_rows(block: np.ndarray) -> list[bytes]:
    """Each row of a two-dimensional array as bytes."""
    return _as_bytes(block).tolist() if block.shape[1] else [b""] * len(block)


def _as_bytes(block: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(block).view(f"V{block.shape[1] * block.itemsize}").ravel()


def upsert(conn: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that has the `on_conflict_...` methods."""
    return sqlite.insert(table) if is_sqlite(conn) else postgresql.insert(table)


def insert_columns(
    conn: sa.Connection, table: sa.Table, columns: Mapping[str, Any], *, if_new: bool = False
) -> int:
    """Insert rows given by column, and return how many. `if_new` passes over keys that are there.

    A column is a list, an array, a two-dimensional array whose rows are stored as bytes, or one
    value for every row.
    """
    count = max(len(v) for v in columns.values() if isinstance(v, list | np.ndarray))
    if not count:
        return 0
    names = ", ".join(f'"{name}"' for name in columns)
    target = f"{table.name} ({names})"
    if not is_sqlite(conn) and count >= _COPY_FROM:
        try:
            with conn.begin_nested():
                _copy(conn, table, target, columns, count)
            return count
        except sa.exc.IntegrityError:
            if not if_new:
                raise  # otherwise another job got to some row first, which COPY cannot pass over
    marks = ", ".join(["?" if is_sqlite(conn) else "%s"] * len(columns))
    statement = f"INSERT INTO {target} VALUES ({marks})" + " ON CONFLICT DO NOTHING" * if_new
    return conn.exec_driver_sql(statement, list(_rows(columns, count))).rowcount


def _rows(columns: Mapping[str, Any], count: int) -> Iterable[tuple[Any, ...]]:
    def cells(column: Any) -> Iterable[Any]:
        if isinstance(column, np.ndarray):
            return split_rows(column) if column.ndim == 2 else column.tolist()
        return column if isinstance(column, list) else repeat(column, count)

    return zip(*map(cells, columns.values()), strict=True)


def _copy(
    conn: sa.Connection, table: sa.Table, target: str, columns: Mapping[str, Any], count: int
) -> None:
    declared = (table.c[name].type.compile(conn.dialect) for name in columns)
    types = [_COPY_TYPES.get(name, name.lower()) for name in declared]
    pairs = list(zip(types, columns.values(), strict=True))
    driver_error = conn.dialect.loaded_dbapi.Error
    cursor: Any = conn.connection.cursor()
    try:
        with cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
            if all(isinstance(v, np.ndarray | int | float) and t != "boolean" for t, v in pairs):
                copy.write(_fixed_width_rows(pairs, count))
            else:
                copy.set_types(types)
                for row in _rows(columns, count):
                    copy.write_row(row)
    except driver_error as error:
        raise sa.exc.DBAPIError.instance(None, None, error, driver_error) from None


def _fixed_width_rows(columns: Sequence[tuple[str, Any]], count: int) -> bytes:
    """COPY's binary format: for each row the number of fields, then each one's size and bytes."""
    fields = [np.asarray(len(columns), ">i2")]
    for kind, values in columns:
        cells = _as_bytes(values) if kind == "bytea" else np.asarray(values, _COPY_NUMBERS[kind])
        fields += [np.asarray(cells.itemsize, ">i4"), cells]
    rows = np.empty(count, [("", field.dtype) for field in fields])
    for number, field in enumerate(fields):
        rows[f"f{number}"] = field
    return _COPY_HEADER + rows.tobytes() + _COPY_TRAILER
