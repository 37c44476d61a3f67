"""Connecting to an installation, and asking what state it is in."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from whyhire.errors import ConflictError, RequestError, WhyhireError
from whyhire_db.migrations import HEAD, current_revision, upgrade
from whyhire_db.stores.access import keys
from whyhire_db.stores.jobs import workers
from whyhire_service.context import Context, Permission, Service, requires
from whyhire_service.errors import ClosedError
from whyhire_service.settings import Settings

SILENCE = workers.SILENCE


@contextmanager
def connect(settings: Settings, *, migrate: bool = True) -> Iterator[Service]:
    """The service, once its database has answered and been created or brought up to date."""
    service = Service(settings)
    try:
        _prepare(service, migrate)
        yield service
    finally:
        service.db.engine.dispose()


def _prepare(service: Service, migrate: bool) -> None:
    try:
        with service.read() as conn:
            if migrate:
                refuse_unfinished_restore(conn)
        if migrate:
            upgrade(service.db)
    except sa.exc.DBAPIError as error:
        raise WhyhireError(
            f"Cannot open the database {service.db.engine.url!r}: {error.orig}\n"
            "Check WHYHIRE_DATABASE_URL, and that the server is running."
        ) from None


def refuse_unfinished_restore(conn: sa.Connection) -> None:
    if keys.is_restoring(conn):
        raise ConflictError(
            "A restore into this database has not finished. If it was interrupted, run "
            "`whyhire restore` again."
        )


@requires(Permission.READ)
def schema_version(ctx: Context) -> str:
    with ctx.read() as conn:
        refuse_unfinished_restore(conn)
        if (version := current_revision(conn)) is None:
            raise RequestError(
                f"The database {conn.engine.url!r} holds no installation. "
                "Check WHYHIRE_HOME and WHYHIRE_DATABASE_URL."
            )
    return version


@requires(Permission.READ)
def live_workers(ctx: Context, *, here: bool = False) -> dict[str, int]:
    """The count of processes on each queue, and of schedulers. With `here`, only this machine's."""
    if (version := schema_version(ctx)) != HEAD:
        raise ConflictError(f"The database is at version {version}, and this release needs {HEAD}.")
    with ctx.read() as conn:
        return workers.by_queue(conn, here=here)


@requires(Permission.READ)
def closed_reason(ctx: Context) -> str | None:
    try:
        ctx.service.require_open()
    except ClosedError as error:
        return str(error)
    return None
