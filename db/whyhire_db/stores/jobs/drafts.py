"""Files that wait while a person reviews the spec drafted from them.

A draft is an upload with no pool and no job yet, and nothing read from it is stored. It expires
like any abandoned upload.
"""

from contextlib import AbstractContextManager
from typing import BinaryIO

import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire_db.engine import Database
from whyhire_db.stores.jobs import files
from whyhire_db.tables.jobs import job_files

_F = job_files.c
_GONE = (
    "This upload is no longer here. Uploads are deleted once imported, and after a day. "
    "Upload the file again."
)


def opened(db: Database, draft_id: str) -> AbstractContextManager[BinaryIO]:
    with db.read() as conn:
        if conn.scalar(sa.select(_F.piece).where(_mine(draft_id)).limit(1)) is None:
            raise NotFoundError(_GONE)
    return files.spooled(files.pieces(db, draft_id, files.UPLOAD))


def adopt(conn: sa.Connection, draft_id: str, pool_id: int) -> int:
    """Make it the pool's upload, and return its size. The caller adds its import."""
    update = job_files.update().where(_mine(draft_id)).values(pool_id=pool_id)
    if not (size := sum(conn.scalars(update.returning(sa.func.length(_F.data))))):
        raise NotFoundError(_GONE)
    return size


def discard(conn: sa.Connection, draft_id: str) -> None:
    conn.execute(job_files.delete().where(_mine(draft_id)))


def _mine(draft_id: str) -> sa.ColumnElement[bool]:
    return (_F.job_id == draft_id) & _F.pool_id.is_(None) if draft_id.isalnum() else sa.false()
