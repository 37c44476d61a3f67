"""The append-only log of who did what. It holds candidates' keys, never anything about them."""

import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from whyhire_db.tables.pools import log

_INSERT = log.insert().inline()


@dataclass(frozen=True)
class Entry:
    id: int
    at: float
    actor: str
    action: str
    pool_id: int | None
    about: int | None
    detail: dict[str, Any]


def record(
    conn: sa.Connection,
    actor: str,
    action: str,
    pool_id: int | None = None,
    about: int | None = None,
    **detail: object,
) -> None:
    row = {"actor": actor, "action": action, "pool_id": pool_id, "about": about, "detail": detail}
    conn.execute(_INSERT, row | {"at": time.time()})


def entries(
    conn: sa.Connection,
    pool_id: int | None = None,
    about: int | None = None,
    before: int | None = None,
    limit: int | None = 100,
) -> list[Entry]:
    """The newest entries first, from just under the id `before`."""
    query = sa.select(log).order_by(log.c.id.desc()).limit(limit)
    if about is not None:
        query = query.where(log.c.about == about)
    elif pool_id is not None:
        query = query.where(log.c.pool_id == pool_id)
    if before is not None:
        query = query.where(log.c.id < before)
    return [Entry(*row) for row in conn.execute(query)]
