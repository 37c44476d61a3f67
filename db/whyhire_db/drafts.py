"""Files that wait while a person reviews the spec drafted from them.

A draft is an upload with no pool and no job yet, and nothing read from it is stored. It expires
like any abandoned upload, and every erasure deletes it, because it may hold anyone.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO

import sqlalchemy as sa

from whyhire.errors import IntakeError, NotFoundError
from whyhire_db import files, jobs
from whyhire_db.database import Database
from whyhire_db.tables.jobs import job_files

_F = job_files.c
_GONE = (
    "This upload is no longer here. Uploads are deleted once imported, after a day, and whenever "
    "a candidate is erased. Upload the file again."
)


def receive(db: Database, stream: IO[bytes]) -> str:
    """Store a file, and return the draft's id, which its import will keep."""
    draft_id = jobs.new_id()
    if not files.receive(db, None, draft_id, files.UPLOAD, stream):
        raise IntakeError("The file is empty.")
    with db.write() as conn:
        if conn.scalar(sa.select(sa.func.min(_F.piece)).where(_mine(draft_id))) == 0:
            return draft_id
        discard(conn, draft_id)  # an erasure took the first pieces while the rest were arriving
    raise NotFoundError(_GONE)


@contextmanager
def opened(db: Database, draft_id: str) -> Iterator[BinaryIO]:
    """The content, in a file that has no name, so that a crash leaves no copy."""
    with db.read() as conn:
        if conn.scalar(sa.select(_F.piece).where(_mine(draft_id)).limit(1)) is None:
            raise NotFoundError(_GONE)
    with tempfile.TemporaryFile() as file:
        file.writelines(files.pieces(db, draft_id, files.UPLOAD))
        file.seek(0)
        yield file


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
