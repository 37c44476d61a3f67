"""Statements that are compiled once, and that travel to PostgreSQL together.

One candidate's job takes some thirty small statements, and waiting for each in turn would take
longer than all the rest of it. So `send` only queues a statement. The queue goes out in order, in
one round trip, when a reply is read, when any other statement runs, and at the commit. SQLite has
no round trips, so there a statement runs at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from whyhire_db.compiling import Compiled, compile_for, convert

Row = Any  # the driver's own tuple
_queues: WeakKeyDictionary[object, list["Reply"]] = WeakKeyDictionary()  # by driver's connection


def is_sqlite(conn: sa.Connection) -> bool:
    return conn.dialect.name == "sqlite"


class Reply:
    """What a statement gives. Read it while its connection is open."""

    __slots__ = ("_compiled", "_conn", "_count", "_expected", "_rows", "_values")

    def __init__(self, conn: sa.Connection, compiled: Compiled, values: list[Any]) -> None:
        self._conn, self._compiled, self._values = conn, compiled, values
        self._rows: list[Row] | None = None
        self._count = 0
        self._expected: tuple[int, type[Exception]] | None = None

    @property
    def rows(self) -> list[Row]:
        if self._rows is None:
            flush(self._conn)
        assert self._rows is not None
        return self._rows

    @property
    def first(self) -> Row | None:
        return rows[0] if (rows := self.rows) else None

    @property
    def count(self) -> int:
        """How many rows it gave or changed."""
        return len(self.rows) or self._count

    def expect(self, count: int, error: type[Exception]) -> None:
        """Any other count raises the error, at the latest in place of the commit."""
        self._expected = count, error
        if self._rows is not None:
            self._check()

    def _check(self) -> None:
        if self._expected and self.count != self._expected[0]:
            raise self._expected[1]

    def _receive(self, rows: list[Row], count: int) -> None:
        if outward := self._compiled.outward:
            rows = [tuple(convert(list(row), outward)) for row in rows]
        self._rows, self._count = rows, max(count, 0)


class Statement:
    """It takes its parameters, and the columns that an insert or an update sets, by name.

    PostgreSQL keeps its plan, unless it is `wide`: about a number of rows that varies. A plan for
    that, made while the tables were small, can take quadratic time once they are not.
    """

    def __init__(
        self, clause: sa.ClauseElement, *, wide: bool = False, only_postgresql: bool = False
    ) -> None:
        self._clause, self._prepare, self._only_postgresql = clause, not wide, only_postgresql
        self._compiled: dict[tuple[object, ...], Compiled] = {}

    def send(self, conn: sa.Connection, /, **values: object) -> Reply:
        on_sqlite = is_sqlite(conn)
        if (compiled := self._compiled.get(key := (on_sqlite, *values))) is None:
            compiled = compile_for(self._clause, on_sqlite, list(values), self._prepare)
            self._compiled[key] = compiled
        given = compiled.constants | values
        reply = Reply(conn, compiled, convert([given[n] for n in compiled.names], compiled.inward))
        if not on_sqlite:
            _queues.setdefault(conn.connection.dbapi_connection, []).append(reply)
        elif not self._only_postgresql:
            with driver(conn) as connection:
                cursor = connection.execute(compiled.text, reply._values)
                reply._receive(cursor.fetchall(), cursor.rowcount)
        return reply


def flush(conn: sa.Connection) -> None:
    """Run the statements that wait."""
    if is_sqlite(conn) or not (queue := _queues.pop(conn.connection.dbapi_connection, None)):
        return
    # A cursor that runs the same statement again keeps its adapters.
    spare = conn.info.setdefault("cursors", {})
    with driver(conn) as connection:
        cursors = [spare.pop(r._compiled.text, None) or _raw_cursor()(connection) for r in queue]
        try:
            with connection.pipeline() if len(queue) > 1 else nullcontext():
                for cursor, reply in zip(cursors, queue, strict=True):
                    text, prepare = reply._compiled.text, reply._compiled.prepare
                    cursor.execute(text, reply._values, prepare=prepare, binary=True)
        except connection.IntegrityError:
            _collect(queue, cursors, spare)  # an unmet expectation before it is the likely cause
            raise
        _collect(queue, cursors, spare)


def _collect(queue: list[Reply], cursors: list[Any], spare: dict[str, Any]) -> None:
    """Fill and check the replies, up to any statement that failed."""
    for cursor, reply in zip(cursors, queue, strict=True):
        if (result := cursor.pgresult) is None:
            return
        reply._receive(cursor.fetchall() if result.nfields else [], cursor.rowcount)
        reply._check()
        if cursor.rowcount <= 1:  # a cursor also keeps its rows
            spare[reply._compiled.text] = cursor


_COMMIT = Statement(sa.text("COMMIT"))


def commit(conn: sa.Connection) -> None:
    """End PostgreSQL's transaction, in the same trip as what waits unless that must be checked."""
    if any(reply._expected for reply in _queues.get(conn.connection.dbapi_connection, ())):
        flush(conn)
    _COMMIT.send(conn)
    flush(conn)


def keep_order(engine: sa.Engine) -> None:
    """Let no other statement overtake those that wait, and let none outlive its connection."""

    def before(*arguments: Any) -> None:
        flush(arguments[-1].root_connection)

    for event in ("do_execute", "do_executemany", "do_execute_no_params"):
        sa.event.listen(engine, event, before)
    sa.event.listen(engine, "checkout", lambda connection, *_: _queues.pop(connection, None))


@contextmanager
def driver(conn: sa.Connection) -> Iterator[Any]:
    """The driver's own connection, with SQLAlchemy's errors, which quote no parameter."""
    connection: Any = conn.connection.dbapi_connection
    try:
        yield connection
    except connection.Error as error:
        if lost := getattr(connection, "broken", False):
            conn.invalidate()
        raise sa.exc.DBAPIError.instance(
            None, None, error, connection.Error, connection_invalidated=lost
        ) from None


@cache
def _raw_cursor() -> Any:
    from psycopg import RawCursor  # an installation on SQLite never loads it

    return RawCursor
