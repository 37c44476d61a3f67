"""Copies of the whole database, in its own format: an SQLite file, or a `pg_dump` archive."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from whyhire.errors import ConflictError, RequestError, WhyhireError
from whyhire_db.engine import Database, is_sqlite, parse_url
from whyhire_db.migrations import current_revision, upgrade
from whyhire_db.stores.access.keys import RESTORE_MARKER, is_restoring
from whyhire_db.tables.jobs import workers

_BOOKKEEPING = ("alembic_version", workers.name)
_MARK = f"CREATE TABLE IF NOT EXISTS {RESTORE_MARKER} (unused INTEGER)"
_UNMARK = f"DROP TABLE IF EXISTS {RESTORE_MARKER}"


def dump(db: Database, path: Path) -> None:
    """Write one moment's records while the service runs. Only the file's owner can read it."""
    if path.exists():
        raise ConflictError(f"{path} exists. Choose another name, or delete it first.")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Half a backup must never have the name of a whole one.
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, path.name).resolve()
        draft.touch(0o600)
        if db.engine.name == "sqlite":
            with _reporting(f"Could not write {path}"), db.read() as conn:
                conn.exec_driver_sql("VACUUM INTO ?", (str(draft),))
        else:
            _run(db, "pg_dump", "--format=custom", f"--file={draft}")
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.rename(path)


def check_format(db: Database, path: Path) -> None:
    if db.engine.name == "sqlite":
        return  # SQLite checks it. To open a live file here would drop this process's locks on it.
    with path.open("rb") as file:
        if file.read(5) != b"PGDMP":
            raise RequestError(
                f"{path} is not a backup of a PostgreSQL database. A backup can be restored only "
                "to the kind of database that it came from."
            )


@contextmanager
def restoring(db: Database) -> Iterator[None]:
    """Take an empty database, and mark it unusable until the block ends. A failure empties it.

    The mark is a table, so it outlasts a crash, and then another restore may start over.
    """
    with db.write() as conn:
        if not is_restoring(conn):
            _require_empty(conn)
        conn.exec_driver_sql(_MARK)
    try:
        with _reporting("The restore failed"):
            yield
    except Exception:
        with suppress(sa.exc.DBAPIError):
            _clear(db)
            _unmark(db)
        raise
    _unmark(db)


def _unmark(db: Database) -> None:
    with db.write() as conn:
        conn.exec_driver_sql(_UNMARK)
    db.truncate_wal()


def _require_empty(conn: sa.Connection) -> None:
    for name in sa.inspect(conn).get_table_names():
        any_row = sa.select(1).select_from(sa.table(name)).limit(1)
        if name not in _BOOKKEEPING and conn.scalar(any_row):
            raise ConflictError(
                f"The database {conn.engine.url!r} has records, and a restore overwrites none. "
                "Point WHYHIRE_HOME or WHYHIRE_DATABASE_URL at a new one."
            )


def _clear(db: Database) -> None:
    """Drop all but the mark. A new installation's tables may be newer than a backup's."""
    found = sa.MetaData()
    with db.write() as conn:
        found.reflect(conn, only=lambda name, _: name != RESTORE_MARKER)
        conn.exec_driver_sql("DROP VIEW IF EXISTS current_results")
        found.drop_all(conn)
        if not is_sqlite(conn):
            conn.exec_driver_sql("DROP FUNCTION IF EXISTS refuse_log_change")
    db.cache.clear()


def load(db: Database, path: Path) -> None:
    """Replace the content of a database that is `restoring` with a backup's."""
    _clear(db)
    if db.engine.name == "sqlite":
        _copy_sqlite(db, path)
    else:
        options = ("--single-transaction", "--clean", "--if-exists", "--no-owner", "--no-acl")
        _run(db, "pg_restore", *options, path.resolve())
    db.engine.dispose()


def migrate_loaded(db: Database, path: Path) -> None:
    with db.read() as conn:
        if current_revision(conn) is None:
            raise RequestError(f"{path} is not a backup of whyhire.")
    upgrade(db)


@contextmanager
def read_source(db: Database, source: str) -> Iterator[sa.Connection]:
    """A read-only snapshot of a database's URL, an SQLite file or an archive.

    Only a server can read an archive, so that is loaded into `db`, which is `restoring`.
    """
    url = parse_url(source, "The URL to replay from") if "://" in source else None
    if url is not None and url.get_backend_name() == "postgresql":
        engine = sa.create_engine(url, isolation_level="REPEATABLE READ", poolclass=sa.NullPool)
        begin = "SET TRANSACTION READ ONLY"
    elif not (path := Path(source if url is None else url.database or "")).is_file():
        raise RequestError(f"There is no file {path} to replay from.")
    elif db.engine.name == "sqlite":
        engine = sa.create_engine("sqlite://", creator=lambda: _open(path), poolclass=sa.NullPool)
        begin = "BEGIN"
    else:
        check_format(db, path)
        load(db, path)
        with db.read() as conn:
            yield conn
        return
    with _reporting("Could not read the source to replay from"), engine.connect() as conn:
        conn.exec_driver_sql(begin)
        if is_restoring(conn):
            raise RequestError("The source to replay from is the target of an unfinished restore.")
        yield conn


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _copy_sqlite(db: Database, path: Path) -> None:
    """A copy replaces every table, so it goes by way of a temporary database that gets the mark."""
    failure = f"Could not restore {path}, which must be a backup of an SQLite database"
    with _reporting(failure), closing(_open(path)) as source:
        if (verdict := source.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        with _reporting("The restore failed"), closing(sqlite3.connect("")) as draft:
            source.backup(draft)
            draft.execute(_MARK)
            with db.read() as conn:
                target: Any = conn.connection.driver_connection
                draft.backup(target)


@contextmanager
def _reporting(failure: str) -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sqlite3.DatabaseError) as error:
        raise RequestError(f"{failure}: {getattr(error, 'orig', error)}") from None


def _run(db: Database, program: str, *arguments: str | Path) -> None:
    """Run one of PostgreSQL's client programs. Its password stays off the command line."""
    from psycopg.conninfo import make_conninfo

    if shutil.which(program) is None:
        raise RequestError(f"This needs {program}. Install PostgreSQL's client programs.")
    url = db.engine.url
    where: dict[str, Any] = url.translate_connect_args(username="user", database="dbname")
    where |= url.query
    secret = {"PGPASSWORD": where.pop("password")} if "password" in where else {}
    line = [program, "--no-password", f"--dbname={make_conninfo(**where)}", *arguments]
    done = subprocess.run(line, env=os.environ | secret, capture_output=True, text=True)
    if done.returncode:
        raise WhyhireError(done.stderr.strip() or f"{program} was stopped.")
