"""Stored audits. They hold counts and findings, and no candidate's row."""

import time
from dataclasses import dataclass
from functools import lru_cache

import sqlalchemy as sa

from whyhire.audit.records import Audit
from whyhire.errors import NotFoundError
from whyhire_db.pools import Pool
from whyhire_db.tables.pools import audits, models

_A = audits.c
_parse = lru_cache(64)(Audit.model_validate_json)


@dataclass(frozen=True)
class StoredAudit:
    id: int
    model: int | None  # the version audited; None for recorded decisions alone
    created_at: float
    audit: Audit


def add(conn: sa.Connection, pool_id: int, model_id: int | None, audit: Audit) -> int:
    row = {"pool_id": pool_id, "model_id": model_id, "created_at": time.time()}
    insert = audits.insert().returning(_A.id)
    return conn.execute(insert, row | {"body": audit.model_dump_json()}).scalar_one()


def _find(
    conn: sa.Connection, pool: Pool, limit: int, *where: sa.ColumnElement
) -> list[StoredAudit]:
    query = sa.select(_A.id, models.c.version, _A.created_at, _A.body).outerjoin_from(
        audits, models
    )
    query = query.where(_A.pool_id == pool.id, *where).order_by(_A.id.desc()).limit(limit)
    return [StoredAudit(*row[:3], _parse(row.body)) for row in conn.execute(query)]


def recent(conn: sa.Connection, pool: Pool, limit: int = 50) -> list[StoredAudit]:
    """The newest first, those of models that never went live included."""
    return _find(conn, pool, limit)


def get(conn: sa.Connection, pool: Pool, audit_id: int) -> StoredAudit:
    if not 0 < audit_id < 2**31 or not (found := _find(conn, pool, 1, _A.id == audit_id)):
        raise NotFoundError(f"The pool {pool.name!r} has no audit {audit_id}.")
    return found[0]


def latest(conn: sa.Connection, pool: Pool) -> StoredAudit | None:
    """The newest audit of the live model or, while there is none, of the recorded decisions."""
    return next(iter(_find(conn, pool, 1, _A.model_id == pool.live_model_id)), None)
