"""Reading and writing many rows at a time."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles

from whyhire_db.engine import is_sqlite

_MANY = 30  # rows; below this, starting a COPY costs more than it saves
_DENSE = 1.25  # a range up to this many times as long as a list is the quicker to read
_COPY_TYPES = {"FLOAT": "float8", "VARCHAR": "text"}

Ids = Sequence[int]  # a `range` makes the cheapest queries
Row = Any  # the driver's own tuple


def among(column: sa.ColumnElement, values: Sequence[Any]) -> sa.ColumnElement[bool]:
    """The column is one of these. A range is used where it can be, to save index look-ups."""
    if len(values) == 1:
        return column == values[0]
    if values and isinstance(values, range):
        return column.between(values[0], values[-1])
    if values and isinstance(values[0], int):
        first, last, distinct = min(values), max(values), set(values)
        if last - first + 1 == len(distinct):
            return column.between(first, last)
        if last - first < _DENSE * len(distinct):
            gaps = set(range(first, last)) - distinct
            return column.between(first, last) & ~_InArray.of(column, gaps)
    return _InArray.of(column, values)


class _InArray(sa.FunctionElement[bool]):
    """IN with the list as one parameter, since both databases limit how many there may be."""

    inherit_cache = True

    @classmethod
    def of(cls, column: sa.ColumnElement, values: Iterable[Any]) -> "_InArray":
        array = sa.ARRAY(column.type).with_variant(sa.JSON(), "sqlite")
        return cls(column, sa.literal(list(values), array))


@compiles(_InArray)
def _compile_in_array(element: _InArray, compiler: Any, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"({column} IN (SELECT value FROM json_each({values})))"
    return f"({column} = ANY({values}))"


def fetch(conn: sa.Connection, query: sa.Executable, **parameters: object) -> list[Row]:
    """Rows as plain tuples, which are quicker to sort. JSON and booleans are not converted."""
    with conn.execute(query, parameters, execution_options={"binary": True}) as result:
        try:
            return list(result.cursor.fetchall())
        except conn.dialect.loaded_dbapi.Error as error:
            raise _translated(conn, error) from None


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
    conn: sa.Connection, table: sa.Table, rows: list[Row], *, if_new: bool = False
) -> None:
    """Insert whole rows, which have no JSON. `if_new` passes over keys that are there."""
    names = ", ".join(f'"{column.name}"' for column in table.c)
    target = f"{table.name} ({names})"
    if rows and (is_sqlite(conn) or len(rows) < _MANY):
        marks = ", ".join(["?" if is_sqlite(conn) else "%s"] * len(table.c))
        skip = " ON CONFLICT DO NOTHING" if if_new else ""
        conn.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks}){skip}", rows)
    elif rows and if_new:
        try:
            with conn.begin_nested():
                _copy(conn, table, target, rows)
        except sa.exc.IntegrityError:  # COPY cannot pass over a row
            for start in range(0, len(rows), _MANY - 1):
                insert_rows(conn, table, rows[start : start + _MANY - 1], if_new=True)
    elif rows:
        _copy(conn, table, target, rows)


def _copy(conn: sa.Connection, table: sa.Table, target: str, rows: Sequence[Row]) -> None:
    driver: Any = conn.connection.driver_connection
    declared = (column.type.compile(conn.dialect) for column in table.c)
    try:
        with driver.cursor().copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([_COPY_TYPES.get(name, name.lower()) for name in declared])
            for row in rows:
                copy.write_row(row)
    except driver.Error as error:
        raise _translated(conn, error) from None


def _translated(conn: sa.Connection, error: Exception) -> Exception:
    """The driver's error as SQLAlchemy would raise it."""
    if lost := getattr(conn.connection.driver_connection, "broken", False):
        conn.invalidate()
    base = conn.dialect.loaded_dbapi.Error
    return sa.exc.DBAPIError.instance(None, None, error, base, connection_invalidated=lost)
