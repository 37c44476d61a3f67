"""Opening the installation that the environment names, for a command."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from whyhire.errors import WhyhireError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from whyhire_db.engine import Database
    from whyhire_db.stores.pools.pools import Pool
    from whyhire_worker.dispatch.dispatcher import Dispatcher


@cache
def connect() -> "Dispatcher":
    """The database is created or brought up to date first."""
    from whyhire_db.migrations import upgrade
    from whyhire_service.settings import Settings
    from whyhire_worker.dispatch.dispatcher import Dispatcher

    dispatcher = Dispatcher(Settings.from_environment())
    with _explaining(dispatcher.db):
        upgrade(dispatcher.db)
    return dispatcher


@contextmanager
def database_as_it_is() -> Iterator["Database"]:
    """For a command that must not migrate it."""
    from whyhire_db.engine import Database
    from whyhire_service.settings import Settings

    with _explaining(db := Database(Settings.from_environment())):
        yield db


@contextmanager
def _explaining(db: "Database") -> Iterator[None]:
    import sqlalchemy as sa

    try:
        yield
    except sa.exc.DBAPIError as error:
        raise WhyhireError(
            f"Cannot open the database {db.engine.url!r}: {error.orig}\n"
            "Check WHYHIRE_DATABASE_URL, and that the server is running."
        ) from None


def actor() -> str:
    """Who the log names for what a command does."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"


@contextmanager
def reading(name: str) -> Iterator[tuple["Connection", "Pool"]]:
    from whyhire_db.stores.pools import pools

    with connect().read() as conn:
        yield conn, pools.get(conn, name)


@contextmanager
def writing(name: str) -> Iterator[tuple["Connection", "Pool"]]:
    from whyhire_db.stores.pools import pools

    with connect().write() as conn:
        yield conn, pools.get(conn, name)
