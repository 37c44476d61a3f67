"""Connections and transactions, alike on SQLite and PostgreSQL."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa
from cachetools import LRUCache

from whyhire.errors import RequestError

T = TypeVar("T")
_SQLITE_WAIT = 60  # seconds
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
        "SET plan_cache_mode = force_custom_plan",  # a plan made for small tables must not be kept
        "SET jit = off",
        "SET max_parallel_workers_per_gather = 0",  # work is shared out among our own workers
        # A frozen process must not keep its locks for ever.
        "SET idle_in_transaction_session_timeout = '60s'",
    ),
}
_cache_lock = threading.Lock()


class Database:
    def __init__(self, address: str) -> None:
        url = parse_url(address, "WHYHIRE_DATABASE_URL")
        on_sqlite = url.get_backend_name() == "sqlite"
        if on_sqlite and url.database:
            _create_private(url.database)
        self.cache: LRUCache = LRUCache(1000)
        self.engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",  # reads need no transaction, and `write` begins its own
            execution_options={"cache": self.cache},
            pool_pre_ping=not on_sqlite,
            pool_use_lifo=True,
            pool_size=8,
            max_overflow=8,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        sa.event.listen(self.engine, "connect", self._configure)
        if not on_sqlite:
            sa.event.listen(self.engine, "do_execute", _execute_binary)

    def _configure(self, connection: Any, _: object) -> None:
        for statement in _ON_CONNECT[self.engine.name]:
            connection.execute(statement)
        connection.commit()

    def read(self) -> sa.Connection:
        """A connection for `with`, on which each statement sees what was last committed."""
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction: committed at the end of the block, and undone if the block raises."""
        actions: list[Callable[[], object]] = []
        with self.engine.connect() as conn:
            conn.execution_options(after_commit=actions)
            if not is_sqlite(conn):
                conn.execution_options(isolation_level="READ COMMITTED")
            with conn.begin():
                if is_sqlite(conn):
                    _take_sqlite_write_lock(conn)
                yield conn
        for action in actions:
            action()

    def truncate_wal(self) -> None:
        """Empty SQLite's write-ahead log, which keeps deleted rows, unless a reader still needs it.

        Waiting for that reader would stall every writer, so the caller tries again later.
        """
        if self.engine.name == "sqlite":
            with self.read() as conn, _busy_timeout(conn, 100):
                conn.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def is_sqlite(conn: sa.Connection) -> bool:
    return conn.dialect.name == "sqlite"


def is_outage(error: Exception) -> bool:
    """Whether the database did not answer."""
    outages = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
    return isinstance(error, outages) or getattr(error, "connection_invalidated", False)


def after_commit(conn: sa.Connection, action: Callable[[], object]) -> None:
    """Run the action once this `write` transaction has committed, or now outside of one."""
    if (actions := conn.get_execution_options().get("after_commit")) is None:
        action()
    else:
        actions.append(action)


def cached_query(query: Callable[..., T]) -> Callable[..., T]:
    """Cache a query of rows that never change. A row that may yet be rolled back is not cached."""

    @wraps(query)
    def cached(conn: sa.Connection, *arguments: Any) -> T:
        cache, key = conn.get_execution_options()["cache"], (query, *arguments)
        with _cache_lock:
            value = cache.get(key)

        def keep() -> None:
            with _cache_lock:
                cache[key] = value

        if value is None:
            value = query(conn, *arguments)
            after_commit(conn, keep)
        return value

    return cached


def _execute_binary(cursor: Any, statement: str, parameters: Any, context: Any) -> bool:
    """With the execution option `binary`, PostgreSQL sends packed values without hex encoding."""
    if binary := context.execution_options.get("binary", False):
        cursor.execute(statement, parameters, binary=True)
    return binary


@contextmanager
def _busy_timeout(conn: sa.Connection, milliseconds: int) -> Iterator[Any]:
    driver: Any = conn.connection.driver_connection
    driver.execute(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        yield driver
    finally:
        driver.execute(_ON_CONNECT["sqlite"][0])


def _take_sqlite_write_lock(conn: sa.Connection) -> None:
    """Ask every millisecond. SQLite's own wait backs off, so bulk writers would starve the rest."""
    deadline = time.monotonic() + _SQLITE_WAIT
    with _busy_timeout(conn, 0) as driver:
        while True:
            try:
                driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    raise sa.exc.OperationalError("BEGIN IMMEDIATE", None, error) from None
                time.sleep(0.001)


def parse_url(text: str, called: str) -> sa.URL:
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(text)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite":
            return url
    raise RequestError(f"{called} must look like postgresql://user:password@host/name.")


def _create_private(path: str) -> None:
    """SQLite would make the file readable by everyone. An existing file is never opened here,
    because closing it would drop the locks of this process's other connections."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        pass
    except OSError as error:
        raise RequestError(f"Cannot create the database {path}: {error.strerror}.") from None
