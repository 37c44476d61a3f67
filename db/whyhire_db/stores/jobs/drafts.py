"""Uploads that have no pool and no job yet, while a person reviews the spec drafted from them."""

import sqlalchemy as sa

from whyhire_db.tables.jobs import job_files

_F = job_files.c


def exists(conn: sa.Connection, draft_id: str) -> bool:
    return conn.scalar(sa.select(_F.piece).where(_pieces_of(draft_id)).limit(1)) is not None


def assign_to_pool(conn: sa.Connection, draft_id: str, pool_id: int) -> int:
    """Make it the pool's upload. Returns its size, or 0 if it is gone."""
    update = job_files.update().where(_pieces_of(draft_id)).values(pool_id=pool_id)
    return sum(conn.scalars(update.returning(sa.func.length(_F.data))))


def delete(conn: sa.Connection, draft_id: str) -> None:
    conn.execute(job_files.delete().where(_pieces_of(draft_id)))


def _pieces_of(draft_id: str) -> sa.ColumnElement[bool]:
    return (_F.job_id == draft_id) & _F.pool_id.is_(None) if draft_id.isalnum() else sa.false()
