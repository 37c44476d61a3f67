"""Copies of the whole database, in its own format: an SQLite file, or a `pg_dump` archive."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from whyhire.errors import ConflictError, RequestError, WhyhireError
from whyhire_db.engine import Database, is_sqlite
from whyhire_db.migrations import current_revision, upgrade
from whyhire_db.stores.pools import log
from whyhire_db.stores.results import feed
from whyhire_db.tables.jobs import workers

_SIGNATURES = {"sqlite": b"SQLite format 3", "postgresql": b"PGDMP"}
_BOOKKEEPING = ("alembic_version", workers.name)


def back_up(db: Database, path: Path, actor: str) -> None:
    """Write one moment's records while the service runs. Only the file's owner can read it."""
    if path.exists():
        raise ConflictError(f"{path} exists. Choose another name, or delete it first.")
    with db.read() as conn:
        if current_revision(conn) is None:
            raise RequestError(
                f"The database {db.engine.url!r} holds no installation. "
                "Check WHYHIRE_HOME and WHYHIRE_DATABASE_URL."
            )
        # Half a backup must never have the name of a whole one.
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
            draft = Path(folder, path.name).resolve()
            draft.touch(0o600)
            if is_sqlite(conn):
                conn.exec_driver_sql("VACUUM INTO ?", (str(draft),))
            else:
                _run(db, "pg_dump", "--format=custom", f"--file={draft}")
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.rename(path)
    with db.write() as conn:
        log.record(conn, actor, "database.backed_up")


def restore(db: Database, path: Path, actor: str) -> None:
    """Fill an empty database from a backup, and bring it up to this release."""
    signature = _SIGNATURES[db.engine.name]
    with path.open("rb") as file:
        if file.read(len(signature)) != signature:
            raise RequestError(
                f"{path} is not a backup of a {db.engine.name} database. A backup can be restored "
                "only to the kind of database that it came from."
            )
    _clear(db)
    if db.engine.name == "sqlite":
        _copy_sqlite(db, path)
    else:
        options = ("--single-transaction", "--clean", "--if-exists", "--no-owner", "--no-acl")
        _run(db, "pg_restore", *options, path.resolve())
    db.engine.dispose()
    with db.read() as conn:
        if current_revision(conn) is None:
            raise RequestError(f"{path} is not a backup of whyhire. Start again in a new database.")
    upgrade(db)
    with db.write() as conn:
        conn.execute(workers.delete())
        feed.leave_gap(conn)
        log.record(conn, actor, "database.restored")


def _clear(db: Database) -> None:
    """Drop the tables of a new installation, which may be of a later release than the backup."""
    found = sa.MetaData()
    with db.write() as conn:
        found.reflect(conn)
        for name, table in found.tables.items():
            if name not in _BOOKKEEPING and conn.scalar(sa.select(1).select_from(table).limit(1)):
                raise ConflictError(
                    f"The database {db.engine.url!r} has records, and a restore overwrites none. "
                    "Point WHYHIRE_HOME or WHYHIRE_DATABASE_URL at a new one."
                )
        found.drop_all(conn)


def _copy_sqlite(db: Database, path: Path) -> None:
    address = f"{path.resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as source, db.read() as conn:
            if (verdict := source.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            target: Any = conn.connection.driver_connection
            source.backup(target)
    except sqlite3.DatabaseError as error:
        raise RequestError(f"Could not restore {path}: {error}") from None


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
