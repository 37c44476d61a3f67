"""Letters to candidates. A released letter's text never changes; only its link does."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire_db.bulk import upsert
from whyhire_db.stores.access.keys import digest, new_token
from whyhire_db.stores.pools import log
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


def set_template(conn: sa.Connection, pool: Pool, text: str, actor: str) -> None:
    insert = upsert(conn, letter_templates).values(pool_id=pool.id, text=text)
    conn.execute(insert.on_conflict_do_update(index_elements=["pool_id"], set_={"text": text}))
    log.record(conn, actor, "letter.template_changed", pool.id)


def release(
    conn: sa.Connection,
    pool: Pool,
    result: Result,
    text: str,
    days: int,
    actor: str,
    proxies: int,
) -> tuple[Letter, str]:
    """Store a letter, and return it with its link's token. The caller holds the pool.

    `proxies` counts the flagged features that the person releasing it was warned of.
    """
    row = {"candidate_id": result.key, "pool_id": pool.id, "text": text, "actor": actor}
    row |= {"model": result.model, "profile": result.profile, "created_at": time.time()}
    token, link = _link(days)
    id_ = conn.execute(letters.insert().returning(_L.id), row | link).scalar_one()
    log.record(conn, actor, "letter.released", pool.id, result.key, letter=id_, proxies=proxies)
    return get(conn, result.key, id_), token


def renew(conn: sa.Connection, letter: Letter, days: int, actor: str) -> str:
    """A new link to the same text. The one before it stops working."""
    token, link = _link(days)
    conn.execute(letters.update().where(_L.id == letter.id).values(link))
    log.record(conn, actor, "letter.renewed", letter.pool_id, letter.key, letter=letter.id)
    return token


def revoke(conn: sa.Connection, letter: Letter, actor: str) -> None:
    conn.execute(letters.update().where(_L.id == letter.id).values(digest=None))
    log.record(conn, actor, "letter.revoked", letter.pool_id, letter.key, letter=letter.id)


def of(conn: sa.Connection, key: int) -> list[Letter]:
    """One candidate's letters, newest first."""
    query = _LETTERS.where(_L.candidate_id == key).order_by(_L.id.desc())
    return [Letter(*row) for row in conn.execute(query)]


def get(conn: sa.Connection, key: int, letter_id: int) -> Letter:
    for letter in of(conn, key):
        if letter.id == letter_id:
            return letter
    raise NotFoundError("This candidate has no such letter.")


def behind(conn: sa.Connection, token: str) -> Letter:
    """Unknown, expired, revoked and erased all look the same from outside."""
    query = _LETTERS.where(_L.digest == digest(token), _L.expires_at > time.time())
    if (row := conn.execute(query).first()) is None:
        raise NotFoundError(
            "This link has expired or was withdrawn. Ask the person who sent it for a new one."
        )
    return Letter(*row)


def _link(days: int) -> tuple[str, dict[str, object]]:
    token = new_token()
    return token, {"digest": digest(token), "expires_at": time.time() + days * 86400}
