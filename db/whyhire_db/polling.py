"""The cheapest questions about jobs, for those who ask again and again."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from whyhire_db import keys
from whyhire_db.jobs import UNFINISHED
from whyhire_db.keys import Key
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
_KEY_AND_STAMP = (
    keys.KEYS.add_columns(_J.id, pools.c.name, _J.finished_at, pools.c.erasures)
    .outerjoin_from(api_keys, jobs, _J.id == sa.bindparam("job"))
    .outerjoin(pools, pools.c.id == _J.pool_id)
    .where(keys.IN_FORCE)
)
_UNFINISHED = sa.select(_J.id, _J.state).where(_J.id.in_(sa.bindparam("ids", expanding=True)))


def key_and_stamp(conn: sa.Connection, secret: str, job_id: str) -> tuple[Key | None, Stamp | None]:
    """A poll's two look-ups in one statement."""
    wanted = {"digest": digest(secret), "job": job_id if job_id.isalnum() else ""}
    if (row := conn.execute(_KEY_AND_STAMP, wanted).first()) is None:
        return None, None
    stamp = Stamp(*row[-4:])
    return Key(*row[:-4]), stamp if stamp.pool else None


def unfinished(conn: sa.Connection, job_ids: Collection[str]) -> set[str]:
    rows = conn.execute(_UNFINISHED, {"ids": list(job_ids)}).all()
    return {job_id for job_id, state in rows if state in UNFINISHED}
