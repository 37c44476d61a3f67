"""The cheapest questions about jobs, for those who ask again and again."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from whyhire_db import keys
from whyhire_db.bulk import ByKeys
from whyhire_db.jobs import UNFINISHED
from whyhire_db.keys import Key
from whyhire_db.statements import Statement
from whyhire_db.tables.access import api_keys
from whyhire_db.tables.jobs import jobs
from whyhire_db.tables.pools import pools
from whyhire_db.tokens import digest


class Stamp(NamedTuple):
    """While this stays the same, so does all that can be told of a finished job."""

    id: str
    pool: str
    finished_at: float | None
    erasures: int


_J = jobs.c
_KEY_AND_STAMP = Statement(
    keys.KEYS.add_columns(_J.id, pools.c.name, _J.finished_at, pools.c.erasures)
    .outerjoin_from(api_keys, jobs, _J.id == sa.bindparam("job"))
    .outerjoin(pools, pools.c.id == _J.pool_id)
    .where(keys.IN_FORCE)
)
_UNFINISHED = ByKeys(lambda among: sa.select(_J.id, _J.state).where(among(_J.id)))


def key_and_stamp(conn: sa.Connection, secret: str, job_id: str) -> tuple[Key | None, Stamp | None]:
    """A poll's two look-ups in one statement."""
    wanted = {"digest": digest(secret), "job": job_id if job_id.isalnum() else ""}
    if (row := _KEY_AND_STAMP.send(conn, **wanted).first) is None:
        return None, None
    stamp = Stamp(*row[-4:])
    return Key(*row[:-4]), stamp if stamp.pool else None


def unfinished(conn: sa.Connection, job_ids: Collection[str]) -> set[str]:
    rows = _UNFINISHED.send(conn, list(job_ids)).rows
    return {job_id for job_id, state in rows if state in UNFINISHED}
