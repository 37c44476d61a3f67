"""Connections and transactions, alike on SQLite and PostgreSQL."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa

from whyhire.errors import RequestError
from whyhire_db import statements
from whyhire_db.compiling import to_json
from whyhire_db.settings import Settings
from whyhire_db.statements import Statement, is_sqlite

T = TypeVar("T")
_SQLITE_WAIT = 60
_IDLE_SECONDS = 0.5
_MOST_REMEMBERED = 1000
_ON_CONNECT = {
    "sqlite": (
        f"PRAGMA busy_timeout = {_SQLITE_WAIT * 1000}",
        "PRAGMA page_size = 8192",
        "PRAGMA journal_mode = WAL",
        "PRAGMA synchronous = FULL",
        "PRAGMA foreign_keys = ON",
        "PRAGMA secure_delete = ON",
        "PRAGMA cache_size = -32768",
    ),
    "postgresql": (
        # Every query has an index. Straight after a large import the planner's statistics still
        # describe empty tables, and it would scan a million rows for each chunk.
        "SET enable_seqscan = off",
        "SET jit = off",
        "SET max_parallel_workers_per_gather = 0",  # work is shared out among our own workers
        # A frozen process must not keep its locks for ever.
        "SET idle_in_transaction_session_timeout = '60s'",
    ),
}
_BEGIN = Statement(sa.text("BEGIN"))


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _parse(settings.database_url)
        if url.get_backend_name() == "sqlite" and url.database:
            if url.database.startswith(str(settings.home)):
                settings.make_home()
            _create_private(url.database)
        self.engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",  # reads need no transaction, and `write` begins its own
            execution_options={"memory": {}},
            pool_use_lifo=True,
            pool_size=8,
            max_overflow=8,
            hide_parameters=True,
            json_serializer=to_json,
            json_deserializer=orjson.loads,
        )
        sa.event.listen(self.engine, "connect", self._configure)
        if self.engine.name == "postgresql":
            sa.event.listen(self.engine, "checkout", _ping_if_idle)
            statements.keep_order(self.engine)

    def _configure(self, connection: Any, _: object) -> None:
        for statement in _ON_CONNECT[self.engine.name]:
            connection.execute(statement)
        connection.commit()
        if self.engine.name == "postgresql":
            connection.prepare_threshold = sys.maxsize  # only a `Statement` may keep its plan

    def read(self) -> sa.Connection:
        """A connection for `with`, on which each statement sees what was last committed."""
        return self.engine.connect()

    @contextmanager
    def write(self, *, one_trip: bool = False) -> Iterator[sa.Connection]:
        """One transaction: committed at the end of the block, and undone if the block raises.

        `one_trip` is for a block that sends all its writes before it reads a reply. PostgreSQL
        commits those together as it answers, without being told to.
        """
        actions: list[Callable[[], object]] = []
        with self.engine.connect() as conn:
            conn.execution_options(after_commit=actions)
            with conn.begin():
                if is_sqlite(conn):
                    _take_sqlite_write_lock(conn)
                    yield conn
                elif one_trip:
                    yield conn
                    statements.flush(conn)
                else:
                    _BEGIN.send(conn)
                    yield conn
                    statements.commit(conn)
        for action in actions:
            action()


def after_commit(conn: sa.Connection, action: Callable[[], object]) -> None:
    """Run the action once this `write` transaction has committed."""
    conn.get_execution_options()["after_commit"].append(action)


def remembered(read: Callable[..., T]) -> Callable[..., T]:
    """For a function of rows that never change: each process asks the database once."""

    @wraps(read)
    def recall(conn: sa.Connection, *key: Any) -> T:
        options = conn.get_execution_options()
        memory = options["memory"]
        if (value := memory.get((read, key))) is None:
            value = read(conn, *key)
            if len(memory) > _MOST_REMEMBERED:
                memory.clear()
            keep = partial(memory.__setitem__, (read, key), value)
            if "after_commit" in options:
                after_commit(conn, keep)  # until then the row may yet be undone
            else:
                keep()
        return value

    return recall


def _ping_if_idle(connection: Any, record: Any, _: object) -> None:
    """Replace a connection that died while it rested. A busy one is spared the round trip."""
    last, record.info["used"] = record.info.get("used"), time.monotonic()
    if last is not None and record.info["used"] - last > _IDLE_SECONDS:
        try:
            connection.execute("")
        except connection.Error as error:
            raise sa.exc.DisconnectionError from error


def _take_sqlite_write_lock(conn: sa.Connection) -> None:
    """Ask every millisecond. SQLite's own wait backs off, so bulk writers would starve the rest."""
    driver: Any = conn.connection.driver_connection
    deadline = time.monotonic() + _SQLITE_WAIT
    driver.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    raise sa.exc.OperationalError("BEGIN IMMEDIATE", None, error) from None
                time.sleep(0.001)
    finally:
        driver.execute(_ON_CONNECT["sqlite"][0])


def _parse(text: str) -> sa.URL:
    problem = "WHYHIRE_DATABASE_URL must look like postgresql://user:password@host/name."
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise RequestError(problem) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise RequestError(problem)
    return url


def _create_private(path: str) -> None:
    """SQLite would make the file readable by everyone. An existing file is never opened here,
    because closing it would drop the locks of this process's other connections."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        pass
    except OSError as error:
        raise RequestError(f"Cannot create the database {path}: {error.strerror}.") from None
