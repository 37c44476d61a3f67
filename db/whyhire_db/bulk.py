"""Moving many rows at a time, through the drivers' own fast paths."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from whyhire_db.compiling import one_of
from whyhire_db.statements import Reply, Row, Statement, driver, flush, is_sqlite

_MANY = 30  # rows; below this, starting a COPY costs more than it saves
_DENSE = 1.25  # a range up to this many times as long as a list is the quicker to read
_COPY_TYPES = {"FLOAT": "float8", "VARCHAR": "text"}

Ids = Sequence[int]  # a `range` makes the cheapest queries
Among = Callable[[sa.ColumnElement], sa.ColumnElement[bool]]


def among(column: sa.ColumnElement, ids: Ids) -> sa.ColumnElement[bool]:
    return column.between(ids[0], ids[-1]) if isinstance(ids, range) and ids else column.in_(ids)


class ByKeys:
    """A statement about some keys, in the form that suits them: one key, a range, a range
    with gaps, or a list. A list costs the database a search of its index for each key."""

    def __init__(self, build: Callable[[Among], sa.ClauseElement]) -> None:
        first, last = (sa.bindparam(end, type_=sa.BigInteger) for end in ("first", "last"))
        self._one = Statement(build(lambda c: c == sa.bindparam("only")))
        self._span, self._gapped, self._list = (
            Statement(build(form), wide=True)
            for form in (
                lambda c: c.between(first, last),
                lambda c: c.between(first, last) & ~one_of(c, "gaps"),
                lambda c: one_of(c, "listed"),
            )
        )

    def send(self, conn: sa.Connection, keys: Sequence[Any], /, **values: object) -> Reply:
        if len(keys) == 1:
            return self._one.send(conn, only=keys[0], **values)
        if keys and isinstance(keys, range):
            return self._span.send(conn, first=keys[0], last=keys[-1], **values)
        if keys and isinstance(keys[0], int):
            first, last, distinct = min(keys), max(keys), set(keys)
            if last - first + 1 == len(distinct):
                return self._span.send(conn, first=first, last=last, **values)
            if last - first < _DENSE * len(distinct):
                gaps = list(set(range(first, last)) - distinct)
                return self._gapped.send(conn, first=first, last=last, gaps=gaps, **values)
        return self._list.send(conn, listed=list(keys), **values)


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
    if not block.shape[1]:
        return [b""] * len(block)
    return np.ascontiguousarray(block).view(f"V{block.shape[1] * block.itemsize}").ravel().tolist()


def upsert(conn: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that has the `on_conflict_...` methods."""
    return sqlite.insert(table) if is_sqlite(conn) else postgresql.insert(table)


def insert_columns(
    conn: sa.Connection, table: sa.Table, columns: Mapping[str, Any], *, if_new: bool = False
) -> None:
    """Insert rows given by column: each is a list, or one value for every row."""
    count = max(len(cells) for cells in columns.values() if isinstance(cells, list))
    filled = (columns.get(name) for name in table.c.keys())  # noqa: SIM118
    cells = (column if isinstance(column, list) else repeat(column, count) for column in filled)
    insert_rows(conn, table, list(zip(*cells, strict=True)), if_new=if_new)


def insert_rows(
    conn: sa.Connection, table: sa.Table, rows: Sequence[Row], *, if_new: bool = False
) -> None:
    """Insert whole rows, which have no JSON. `if_new` passes over keys that are there."""
    if is_sqlite(conn):
        marks = ", ".join("?" * len(table.c))
        text = f"INSERT INTO {_target(table)} VALUES ({marks})" + " ON CONFLICT DO NOTHING" * if_new
        with driver(conn) as connection:
            connection.executemany(text, rows)
    elif len(rows) < _MANY or not _copy(conn, table, rows, if_new):
        insert, names = _insert(table, if_new), table.c.keys()
        for row in rows:
            insert.send(conn, **dict(zip(names, row, strict=True)))


@cache
def _target(table: sa.Table) -> str:
    names = ", ".join(f'"{column.name}"' for column in table.c)
    return f"{table.name} ({names})"


@cache
def _insert(table: sa.Table, if_new: bool) -> Statement:
    insert = postgresql.insert(table).inline()
    return Statement(insert.on_conflict_do_nothing() if if_new else insert)


def _copy(conn: sa.Connection, table: sa.Table, rows: Sequence[Row], if_new: bool) -> bool:
    """False if another job got to some row first, which COPY cannot pass over."""
    flush(conn)  # so that no other statement's error is taken for this one's
    if if_new:
        try:
            with conn.begin_nested():
                return _copy(conn, table, rows, False)
        except sa.exc.IntegrityError:
            return False
    declared = (column.type.compile(conn.dialect) for column in table.c)
    with (
        driver(conn) as connection,
        connection.cursor().copy(f"COPY {_target(table)} FROM STDIN (FORMAT BINARY)") as copy,
    ):
        copy.set_types([_COPY_TYPES.get(name, name.lower()) for name in declared])
        for row in rows:
            copy.write_row(row)
    return True
