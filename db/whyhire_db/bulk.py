"""Moving many rows at a time, through the drivers' own fast paths."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from whyhire_db.database import is_sqlite

_COPY_FROM = 20  # rows; below this, starting a COPY costs more than it saves
_COPY_TYPES = {"FLOAT": "float8", "VARCHAR": "text"}

Ids = Sequence[int]  # a `range` makes the cheapest queries


def among(column: sa.ColumnElement, ids: Ids) -> sa.ColumnElement[bool]:
    return column.between(ids[0], ids[-1]) if isinstance(ids, range) and ids else column.in_(ids)


def compact(ids: Iterable[int]) -> Ids:
    """The ids in order, as a range if they are consecutive."""
    ordered = sorted(set(ids))
    if ordered and ordered[-1] - ordered[0] + 1 == len(ordered):
        return range(ordered[0], ordered[-1] + 1)
    return ordered


def upsert(conn: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that has the `on_conflict_...` methods."""
    return sqlite.insert(table) if is_sqlite(conn) else postgresql.insert(table)


def insert_columns(conn: sa.Connection, table: sa.Table, columns: Mapping[str, Any]) -> None:
    """Insert rows given by column. A column is a list, or one value for every row."""
    count = max(len(values) for values in columns.values() if isinstance(values, list))
    if not count:
        return
    cells = (v if isinstance(v, list) else repeat(v, count) for v in columns.values())
    rows = zip(*cells, strict=True)
    target = f"{table.name} ({', '.join(map(conn.dialect.identifier_preparer.quote, columns))})"
    if is_sqlite(conn) or count < _COPY_FROM:
        marks = ", ".join(["?" if is_sqlite(conn) else "%s"] * len(columns))
        conn.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", list(rows))
        return
    types = [table.c[name].type.compile(conn.dialect) for name in columns]
    with _cursor(conn) as cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types([_COPY_TYPES.get(name, name.lower()) for name in types])
        for row in rows:
            copy.write_row(row)


def fetch_columns(conn: sa.Connection, statement: sa.Executable, width: int) -> list[Sequence[Any]]:
    """The result of a statement by column."""
    return list(zip(*conn.execute(statement).all(), strict=True)) or [()] * width


@contextmanager
def _cursor(conn: sa.Connection) -> Iterator[Any]:
    """The driver's cursor, whose errors are raised as SQLAlchemy's like all others."""
    driver_error = conn.dialect.loaded_dbapi.Error
    try:
        yield conn.connection.cursor()
    except driver_error as error:
        raise sa.exc.DBAPIError.instance(None, None, error, driver_error) from None
