"""Opening the installation that the environment names, for a command."""

import getpass
from typing import TYPE_CHECKING

from whyhire.errors import WhyhireError

if TYPE_CHECKING:
    from whyhire_worker.dispatch.dispatcher import Dispatcher


def connect() -> "Dispatcher":
    """The database is created or brought up to date first."""
    import sqlalchemy as sa

    from whyhire_db.migrations import upgrade
    from whyhire_db.settings import Settings
    from whyhire_worker.dispatch.dispatcher import Dispatcher

    dispatcher = Dispatcher(Settings.from_environment())
    try:
        upgrade(dispatcher.db)
    except sa.exc.DBAPIError as error:
        raise WhyhireError(
            f"Cannot open the database {dispatcher.db.engine.url!r}: {error.orig}\n"
            "Check WHYHIRE_DATABASE_URL, and that the server is running."
        ) from None
    return dispatcher


def actor() -> str:
    """Who the log names for what a command does."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"
