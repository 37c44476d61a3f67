"""API keys, and the tokens that they and other secrets are made of. Only digests are stored."""

import secrets
import time
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

import sqlalchemy as sa

from whyhire_db.tables.access import api_keys, closures

Role = Literal["admin", "integration", "recruiter", "auditor"]
RESTORE_MARKER = "unfinished_restore"  # a table that exists only until a restore has finished
_K = api_keys.c


@dataclass(frozen=True)
class Key:
    id: str
    name: str
    role: Role
    pools: list[str] | None  # None for every pool
    created_at: float
    revoked_at: float | None


_KEYS = sa.select(*(column for column in _K if column is not _K.digest))
_IN_FORCE = _KEYS.where(_K.digest == sa.bindparam("digest"), _K.revoked_at.is_(None))


def new_token() -> str:
    return secrets.token_urlsafe(32)


def digest(token: str) -> str:
    """A token has 256 random bits, so it needs neither salt nor a slow hash."""
    return sha256(token.encode()).hexdigest()


def add(conn: sa.Connection, key: Key, secret: str) -> None:
    conn.execute(api_keys.insert(), vars(key) | {"digest": digest(secret)})


def find(conn: sa.Connection, secret: str) -> Key | None:
    """Asked on every request, so that a revocation takes effect at once."""
    row = conn.execute(_IN_FORCE, {"digest": digest(secret)}).first()
    return None if row is None else Key(*row)


def every(conn: sa.Connection) -> list[Key]:
    return [Key(*row) for row in conn.execute(_KEYS.order_by(_K.created_at))]


def revoke(conn: sa.Connection, key_id: str) -> None:
    conn.execute(api_keys.update().where(_K.id == key_id).values(revoked_at=time.time()))


def is_restoring(conn: sa.Connection) -> bool:
    return sa.inspect(conn).has_table(RESTORE_MARKER)


def is_closed(conn: sa.Connection) -> bool:
    """Whether a restore has closed the installation to every key and session."""
    return is_restoring(conn) or conn.execute(closures.select().limit(1)).first() is not None


def set_closed(conn: sa.Connection, closed: bool) -> None:
    conn.execute(closures.insert().values(closed_at=time.time()) if closed else closures.delete())
