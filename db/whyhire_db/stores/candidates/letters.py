"""Letters to candidates. A released letter's text never changes; only its link does."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire_db.bulk import upsert
from whyhire_db.stores.access.keys import digest
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results.results import Result
from whyhire_db.tables.people import letter_templates, letters

_L = letters.c
_LETTERS = sa.select(*letters.c[:-1]).add_columns(_L.digest.is_(None))


@dataclass(frozen=True)
class Letter:
    id: int
    key: int
    pool_id: int
    model: int
    profile: int
    text: str
    actor: str
    created_at: float
    expires_at: float
    revoked: bool

    @property
    def status(self) -> str:
        return "revoked" if self.revoked else "open" if self.expires_at > time.time() else "expired"


def template(conn: sa.Connection, pool: Pool) -> str | None:
    return conn.scalar(sa.select(letter_templates.c.text).filter_by(pool_id=pool.id))


def set_template(conn: sa.Connection, pool: Pool, text: str) -> None:
    insert = upsert(conn, letter_templates).values(pool_id=pool.id, text=text)
    conn.execute(insert.on_conflict_do_update(index_elements=["pool_id"], set_={"text": text}))


def add(conn: sa.Connection, pool: Pool, result: Result, text: str, actor: str) -> int:
    """Store a letter about this result, with no link yet, and return its id."""
    row = {"candidate_id": result.key, "pool_id": pool.id, "text": text, "actor": actor}
    row |= {"model": result.model, "profile": result.profile, "created_at": time.time()}
    return conn.execute(letters.insert().returning(_L.id), row | {"expires_at": 0}).scalar_one()


def set_link(conn: sa.Connection, letter_id: int, token: str, expires_at: float) -> None:
    update = letters.update().where(_L.id == letter_id)
    conn.execute(update.values(digest=digest(token), expires_at=expires_at))


def revoke(conn: sa.Connection, letter_id: int) -> None:
    conn.execute(letters.update().where(_L.id == letter_id).values(digest=None))


def of(conn: sa.Connection, key: int) -> list[Letter]:
    """One candidate's letters, newest first."""
    query = _LETTERS.where(_L.candidate_id == key).order_by(_L.id.desc())
    return [Letter(*row) for row in conn.execute(query)]


def find_by_token(conn: sa.Connection, token: str) -> Letter | None:
    """None unless the link is open."""
    query = _LETTERS.where(_L.digest == digest(token), _L.expires_at > time.time())
    return Letter(*row) if (row := conn.execute(query).first()) else None
