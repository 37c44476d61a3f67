"""Reading the log of who did what."""

from whyhire_db.stores.pools import log, pools
from whyhire_db.stores.pools.log import Entry
from whyhire_service.context import Context, Permission, requires


@requires(Permission.LOG)
def read_log(
    ctx: Context,
    pool_name: str | None = None,
    *,
    about: int | None = None,
    before: int | None = None,
    limit: int = 100,
) -> list[tuple[Entry, str | None]]:
    """Newest first, each with its pool's name, unless it has none or the pool is deleted."""
    with ctx.read() as conn:
        if (pool := None if pool_name is None else ctx.pool(conn, pool_name)) is None:
            ctx.require_every_pool()
        elif about is not None and about not in pool.keys:
            return []
        names: dict[int | None, str] = {pool.id: pool.name for pool in pools.every(conn)}
        entries = log.entries(conn, pool.id if pool else None, about, before, limit)
    return [(entry, names.get(entry.pool_id)) for entry in entries]
