"""API keys. Only a digest of each is stored."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import sqlalchemy as sa

from whyhire.errors import NotFoundError, RequestError
from whyhire_db import log, pools
from whyhire_db.statements import Statement
from whyhire_db.tables.access import api_keys
from whyhire_db.tokens import digest, new_token

Role = Literal["admin", "integration", "recruiter", "auditor"]
MAX_NAME = 80
_K = api_keys.c


@dataclass(frozen=True)
class Key:
    id: str
    name: str
    role: Role
    pools: list[str] | None  # None for every pool
    created_at: float
    revoked_at: float | None

    @property
    def actor(self) -> str:
        return f"key:{self.id} ({self.name})" if self.name else f"key:{self.id}"

    def reaches(self, pool_name: str) -> bool:
        return self.pools is None or pool_name in self.pools


KEYS = sa.select(*(column for column in _K if column is not _K.digest))
IN_FORCE = (_K.digest == sa.bindparam("digest")) & _K.revoked_at.is_(None)
_FIND = Statement(KEYS.where(IN_FORCE))


def create(
    conn: sa.Connection, role: Role, pool_names: Sequence[str] | None, name: str, actor: str
) -> tuple[Key, str]:
    """The key and its secret, which cannot be shown again. Its pools need not exist yet."""
    if role not in get_args(Role):
        raise RequestError(f"{role!r} is not a role. Use {', '.join(get_args(Role))}.")
    if len(name) > MAX_NAME or not name.isprintable():
        raise RequestError(f"Name the key with up to {MAX_NAME} printable characters.")
    for pool_name in pool_names or ():
        if not pools.NAME.fullmatch(pool_name):
            raise RequestError(f"{pool_name[:100]!r} is not a pool's name.")
    limited = None if pool_names is None else sorted(set(pool_names))
    key = Key(secrets.token_hex(6), name, role, limited, time.time(), None)
    secret = f"wh_{key.id}_{new_token()}"
    conn.execute(api_keys.insert(), vars(key) | {"digest": digest(secret)})
    log.record(conn, actor, "key.created", key=key.id, role=role, pools=limited)
    return key, secret


def find(conn: sa.Connection, secret: str) -> Key | None:
    """Asked on every request, so that a revocation takes effect at once."""
    row = _FIND.send(conn, digest=digest(secret)).first
    return None if row is None else Key(*row)


def every(conn: sa.Connection) -> list[Key]:
    return [Key(*row) for row in conn.execute(KEYS.order_by(_K.created_at))]


def revoke(conn: sa.Connection, key_id: str, actor: str) -> None:
    if not key_id.isalnum() or not conn.scalar(sa.select(_K.id).where(_K.id == key_id)):
        raise NotFoundError("There is no key with that id. The list of keys shows the ids.")
    in_force = api_keys.update().where(_K.id == key_id, _K.revoked_at.is_(None))
    if conn.execute(in_force.values(revoked_at=time.time())).rowcount:
        log.record(conn, actor, "key.revoked", key=key_id)
