"""The results feed: the log of every change to a pool's pointers.

Positions come from a counter on the pool's row. A writer keeps that row locked until it commits,
so positions become visible in order and without gaps, which a sequence would not promise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from whyhire.errors import RequestError
from whyhire.records import Record
from whyhire_db import models, results
from whyhire_db.pools import Pool
from whyhire_db.results import Result
from whyhire_db.tables.candidates import feed
from whyhire_db.tables.pools import pools

MOST_IN_A_ROW = 50_000

_F = feed.c
_ADVANCE = (
    pools.update()
    .where(pools.c.id == sa.bindparam("pool"))
    .values(feed_position=pools.c.feed_position + sa.bindparam("count"))
    .returning(pools.c.feed_position)
)
_INSERT = feed.insert()


class Erasure(Record):
    """Asks the reader to forget the results that had this key."""

    key: int
    candidate: None = None
    erased: bool = True


@dataclass(frozen=True)
class Page:
    entries: list[tuple[int, Result | Erasure]]  # with their positions
    next: int


def append(
    conn: sa.Connection,
    pool_id: int,
    model_id: int | None,
    keys: Sequence[int],
    versions: Sequence[int],
) -> None:
    """Log moved pointers, or erasures if there is no model. Call it late in the transaction."""
    for start in range(0, len(keys), MOST_IN_A_ROW):
        part = slice(start, start + MOST_IN_A_ROW)
        entries = np.array([keys[part], versions[part]], "<i8").T
        entries = entries[entries[:, 0].argsort()]
        last = conn.execute(_ADVANCE, {"pool": pool_id, "count": len(entries)}).scalar_one()
        row = {"pool_id": pool_id, "last_position": last, "first_position": last - len(entries) + 1}
        conn.execute(_INSERT, row | {"model_id": model_id, "entries": entries.tobytes()})


def read(conn: sa.Connection, pool: Pool, after: int, limit: int) -> Page:
    """Up to `limit` entries past a position. A page is empty only at the end of the feed."""
    if not 0 <= after <= pool.feed_position:
        raise RequestError(
            "This pool's feed has not given out that cursor. If the database was restored from a "
            "backup, read the feed again from its start."
        )
    entries: list[tuple[int, Result | Erasure]] = []
    while not entries and after < pool.feed_position:
        until = min(after + limit, pool.feed_position)
        entries, after = _between(conn, pool.id, after, until), until
    return Page(entries, after)


def _between(
    conn: sa.Connection, pool_id: int, after: int, until: int
) -> list[tuple[int, Result | Erasure]]:
    query = sa.select(_F.first_position, _F.model_id, _F.entries).where(
        _F.pool_id == pool_id,
        _F.last_position.between(after + 1, until + MOST_IN_A_ROW),
        _F.first_position <= until,
    )
    by_model: dict[int | None, dict[int, tuple[int, int]]] = {}
    for first, model_id, packed in conn.execute(query).all():
        skipped = max(after + 1 - first, 0)
        names = np.frombuffer(packed, "<i8").reshape(-1, 2)[skipped : until + 1 - first].tolist()
        by_model.setdefault(model_id, {}).update(enumerate(map(tuple, names), first + skipped))
    entries: dict[int, Result | Erasure] = {}
    for model_id, named in by_model.items():
        if model_id is None:
            entries |= {position: Erasure(key=key) for position, (key, _) in named.items()}
        else:
            found = results.read(conn, models.by_id(conn, model_id), named.values())
            entries |= {position: found[name] for position, name in named.items() if name in found}
    return sorted(entries.items())
