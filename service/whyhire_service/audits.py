"""Reading audits. Only admins and auditors are given the groups' counts."""

from dataclasses import replace

from whyhire.errors import NotFoundError
from whyhire.reports.files import FILES, file_names
from whyhire_db.stores.index import audits
from whyhire_service.context import Context, Permission, requires
from whyhire_service.records import StoredAudit


def _as_allowed(ctx: Context, stored: StoredAudit) -> StoredAudit:
    return (
        stored if ctx.can(Permission.PROTECTED) else replace(stored, audit=stored.audit.redacted())
    )


@requires(Permission.READ)
def list_audits(ctx: Context, pool_name: str, limit: int = 50) -> list[StoredAudit]:
    """The newest first."""
    with ctx.read_pool(pool_name) as (conn, pool):
        return [_as_allowed(ctx, a) for a in audits.recent(conn, pool, limit)]


@requires(Permission.READ)
def get_audit(ctx: Context, pool_name: str, number: int) -> StoredAudit:
    with ctx.read_pool(pool_name) as (conn, pool):
        return _as_allowed(ctx, audits.get(conn, pool, number))


@requires(Permission.READ)
def latest_audit(ctx: Context, pool_name: str) -> StoredAudit | None:
    """Of the live model or, while there is none, of the recorded decisions."""
    with ctx.read_pool(pool_name) as (conn, pool):
        stored = audits.latest(conn, pool)
    return stored and _as_allowed(ctx, stored)


@requires(Permission.READ)
def read_audit_file(ctx: Context, pool_name: str, number: int, name: str) -> bytes:
    audit = get_audit(ctx, pool_name, number).audit
    if name not in (names := file_names(audit)):
        raise NotFoundError(f"This audit has no such file. It has {', '.join(names)}.")
    return FILES[name](audit)
