"""The results feed: the log of every change to a pool's pointers.

Positions come from a counter on the pool's row. A writer keeps that row locked until it commits,
so positions become visible in order and without gaps, which a sequence would not promise. Only a
restore leaves a gap, so that a cursor from the lost time is refused and cannot skip new entries.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from whyhire.errors import RequestError
from whyhire.records import Record
from whyhire_db.bulk import Ids, insert_rows
from whyhire_db.stores.pools import models
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results import results
from whyhire_db.stores.results.results import Result
from whyhire_db.tables.candidates import feed
from whyhire_db.tables.pools import pools

MOST_IN_A_ROW = 50_000

_F = feed.c
_POSITION = pools.c.feed_position
_ADVANCE = (
    pools.update()
    .where(pools.c.id == sa.bindparam("pool"))
    .values(feed_position=_POSITION + sa.bindparam("count"))
    .returning(_POSITION)
)
_UNKNOWN_CURSOR = (
    "This pool's feed has not given out that cursor. If the database was restored from a "
    "backup, read the feed again from its start."
)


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
    conn: sa.Connection, pool_id: int, model_id: int | None, keys: Ids, versions: Sequence[int]
) -> None:
    """Log moved pointers, or erasures if there is no model. Call it late in the transaction."""
    entries = np.array([keys, versions], "<i8").T
    for start in range(0, len(entries), MOST_IN_A_ROW):
        part = entries[start : start + MOST_IN_A_ROW]
        last = conn.execute(_ADVANCE, {"pool": pool_id, "count": len(part)}).scalar_one()
        insert_rows(conn, feed, [(pool_id, last, last - len(part) + 1, model_id, part.tobytes())])


def leave_gap(conn: sa.Connection) -> None:
    """Move every feed past any position that another copy of this database can have given out."""
    for pool_id, position in conn.execute(sa.select(pools.c.id, _POSITION)).all():
        count = max(time.time_ns() // 1000 - position, 2 * MOST_IN_A_ROW)
        last = conn.execute(_ADVANCE, {"pool": pool_id, "count": count}).scalar_one()
        insert_rows(conn, feed, [(pool_id, last, last, None, b"")])


def read(conn: sa.Connection, pool: Pool, after: int, limit: int) -> Page:
    """Up to `limit` entries past a position. A page is empty only at the end of the feed."""
    if not 0 <= after <= pool.feed_position:
        raise RequestError(_UNKNOWN_CURSOR)
    entries: list[tuple[int, Result | Erasure]] = []
    while not entries and after < pool.feed_position:
        until = page_end(conn, pool, after, limit)
        entries, after = _between(conn, pool.id, after, until), until
    return Page(entries, after)


def page_end(conn: sa.Connection, pool: Pool, after: int, limit: int) -> int:
    """The cursor that is at most `limit` entries further on, for one that is short of the end."""
    until = min(after + min(limit, MOST_IN_A_ROW), pool.feed_position)
    last = sa.select(sa.func.max(_F.last_position)).where(*_rows_between(pool.id, after, until))
    if reached := conn.scalar(last):
        return min(until, reached)
    # The next position is in a gap, and a row with no entries marks the other side.
    ends = sa.select(_F.last_position).where(_F.pool_id == pool.id).order_by(_F.last_position)
    found = conn.scalars(ends.where(_F.last_position >= after).limit(2)).all()
    if after not in (0, found[0]):
        raise RequestError(_UNKNOWN_CURSOR)
    return found[1 if after else 0]


def cursor(pool: Pool, position: int) -> str:
    return f"{pool.id}-{position}"


def position(pool: Pool, cursor: str) -> int:
    """-1 for a cursor of another pool, or of a deleted pool of this name, which would skip."""
    if cursor in ("", "0"):
        return 0
    owner, _, number = cursor.partition("-")
    return int(number) if owner == str(pool.id) and number.isdecimal() and len(number) < 19 else -1


def _rows_between(pool_id: int, after: int, until: int) -> tuple[sa.ColumnElement[bool], ...]:
    return (
        _F.pool_id == pool_id,
        _F.last_position.between(after + 1, until + MOST_IN_A_ROW),
        _F.first_position <= until,
    )


def _between(
    conn: sa.Connection, pool_id: int, after: int, until: int
) -> list[tuple[int, Result | Erasure]]:
    query = sa.select(_F.first_position, _F.model_id, _F.entries)
    query = query.where(*_rows_between(pool_id, after, until))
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
