"""Pools: reading, changing and locking them."""

import re
import time
from dataclasses import dataclass
from functools import lru_cache

import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire.intake.headers import header_key
from whyhire.spec import Spec
from whyhire_db.bulk import upsert
from whyhire_db.engine import is_sqlite
from whyhire_db.stores.pools.settings import PoolSettings
from whyhire_db.tables.pools import pools

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}")
_KEYS_PER_POOL = 10**10


@dataclass(frozen=True)
class Pool:
    id: int
    name: str
    spec: Spec
    intake_spec: Spec
    settings: PoolSettings
    paused: bool
    live_model_id: int | None
    promotions: int
    keys_issued: int
    erasures: int
    outcomes_recorded: int
    feed_position: int
    scheduled_since: float
    created_at: float

    @property
    def keys(self) -> range:
        """The surrogate keys issued so far. Each pool numbers its candidates from its own base,
        so that a pool, and each chunk of it, is a range of every candidate table's index."""
        first = self.id * _KEYS_PER_POOL + 1
        return range(first, first + self.keys_issued)

    @property
    def size(self) -> int:
        return self.keys_issued - self.erasures

    def is_protected(self, column: str) -> bool:
        """Whether a stored column has become protected, under any spelling that files may use."""
        alike = header_key(column) in map(header_key, self.spec.protected)
        return alike and column not in self.spec.features and column not in self.spec.context


_P = pools.c
_BY_NAME = pools.select().where(_P.name == sa.bindparam("name"))
_BY_ID = pools.select().where(_P.id == sa.bindparam("id"))
# PostgreSQL's advisory locks: 1 guards a pool's state, and 2 its candidates.
_SHARED = sa.text("SELECT pg_advisory_xact_lock_shared(1, :id)")
_INTAKE = sa.text("SELECT pg_advisory_xact_lock_shared(1, :id), pg_advisory_xact_lock(2, :id)")
_EXCLUSIVE = sa.text("SELECT pg_advisory_xact_lock(1, :id)")
_parse_spec = lru_cache(256)(Spec.model_validate_json)
_parse_settings = lru_cache(256)(PoolSettings.model_validate_json)


def _pool(row: sa.Row | None, wanted: str = "for this job any more") -> Pool:
    if row is None:
        raise NotFoundError(f"There is no pool {wanted}.")
    id_, name, spec, intake, settings, *rest = row
    return Pool(id_, name, _parse_spec(spec), _parse_spec(intake), _parse_settings(settings), *rest)


def get(conn: sa.Connection, name: str) -> Pool:
    row = conn.execute(_BY_NAME, {"name": name}).first() if NAME.fullmatch(name) else None
    return _pool(row, f"named {name!r}")


def by_id(conn: sa.Connection, pool_id: int) -> Pool:
    return _pool(conn.execute(_BY_ID, {"id": pool_id}).first())


def every(conn: sa.Connection) -> list[Pool]:
    return list(map(_pool, conn.execute(pools.select().order_by(_P.name))))


def lock_shared(conn: sa.Connection, pool_id: int, *, intake: bool = False) -> Pool:
    """The pool, whose live model, spec, pause and erasures now stay put until the commit.

    With `intake`, nobody else adds or changes its candidates either.
    """
    return _lock(conn, pool_id, _INTAKE if intake else _SHARED)


def lock_exclusive(conn: sa.Connection, pool_id: int) -> Pool:
    """The pool, once every transaction that has locked it has ended, and until the commit."""
    return _lock(conn, pool_id, _EXCLUSIVE)


def _lock(conn: sa.Connection, pool_id: int, statement: sa.TextClause) -> Pool:
    if not is_sqlite(conn):  # it has one writer at a time
        conn.execute(statement, {"id": pool_id})
    return by_id(conn, pool_id)


_UPDATE = pools.update().where(_P.id == sa.bindparam("pool"))


def update(conn: sa.Connection, pool_id: int, **values: object) -> None:
    conn.execute(_UPDATE, {"pool": pool_id, **values})


def add(conn: sa.Connection, name: str, spec: Spec, settings: PoolSettings) -> Pool | None:
    """A new pool, or None if the name is taken."""
    body, now = spec.model_dump_json(), time.time()
    row = {"name": name, "spec": body, "intake_spec": body, "scheduled_since": now}
    row |= {"settings": settings.model_dump_json(), "created_at": now}
    insert = upsert(conn, pools).values(row).on_conflict_do_nothing().returning(_P.id)
    return None if (pool_id := conn.scalar(insert)) is None else by_id(conn, pool_id)
