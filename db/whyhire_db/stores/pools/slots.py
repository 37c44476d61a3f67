"""The moments at which a pool's schedule has fired."""

import sqlalchemy as sa

from whyhire_db.bulk import upsert
from whyhire_db.tables.pools import slots


def last(conn: sa.Connection) -> dict[tuple[int, str], int]:
    """By pool and kind of job."""
    owner = (slots.c.pool_id, slots.c.kind)
    query = sa.select(*owner, sa.func.max(slots.c.due_at)).group_by(*owner)
    return {(pool_id, kind): due_at for pool_id, kind, due_at in conn.execute(query)}


def take(conn: sa.Connection, pool_id: int, kind: str, due_at: int) -> bool:
    """True for exactly one of the schedulers that try."""
    insert = upsert(conn, slots).values(pool_id=pool_id, kind=kind, due_at=due_at)
    return conn.scalar(insert.on_conflict_do_nothing().returning(slots.c.due_at)) is not None
