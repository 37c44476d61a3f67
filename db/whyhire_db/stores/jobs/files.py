"""A job's upload, its output files, and the rows that an import refused or found in conflict."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO, NamedTuple

import sqlalchemy as sa

from whyhire.errors import NotFoundError
from whyhire_db.engine import Database
from whyhire_db.tables.candidates import identities
from whyhire_db.tables.jobs import import_conflicts, job_files, jobs, rejected_rows

UPLOAD = "upload"
PIECE = 4 * 2**20
_F = job_files.c


class Rejection(NamedTuple):
    row: int | None
    column: str | None
    reason: str
    id: str | None


class Conflict(NamedTuple):
    id: str
    key: int
    column: str


def receive(db: Database, pool_id: int | None, job_id: str, name: str, stream: IO[bytes]) -> int:
    """Store a file and return its size. Each piece is committed as it arrives, so a slow sender
    blocks nobody. An upload's job is added afterwards, and `expire` removes what has none."""
    size = piece = 0
    try:
        while data := stream.read(PIECE):
            with db.write() as conn:
                row = {"job_id": job_id, "name": name, "piece": piece, "pool_id": pool_id}
                conn.execute(job_files.insert(), row | {"created_at": time.time(), "data": data})
            size, piece = size + len(data), piece + 1
    except Exception:
        with db.write() as conn:
            delete(conn, job_id)
        raise
    return size


def pieces(db: Database, job_id: str, name: str) -> Iterator[bytes]:
    """The file's content. Raises at once if there is no such file."""
    mine = (_F.job_id == job_id) & (_F.name == name)
    with db.read() as conn:
        numbers = conn.scalars(sa.select(_F.piece).where(mine).order_by(_F.piece)).all()
    if not numbers:
        raise NotFoundError(f"This job has no file {name!r}. Files are kept for a day.")

    def piece(number: int) -> bytes:
        with db.read() as conn:
            return conn.execute(sa.select(_F.data).where(mine, _F.piece == number)).scalar_one()

    return map(piece, numbers)


@contextmanager
def spooled(content: Iterable[bytes]) -> Iterator[BinaryIO]:
    """The content in a file that has no name, so that a crash leaves no copy."""
    with tempfile.TemporaryFile() as file:
        file.writelines(content)
        file.seek(0)
        yield file


def has_upload(conn: sa.Connection, pool_id: int) -> bool:
    """Whether a file is arriving for the pool, or waits to be read."""
    return bool(conn.scalar(sa.select(sa.exists().where(_F.pool_id == pool_id, _F.name == UPLOAD))))


def delete(conn: sa.Connection, *job_ids: str) -> int:
    return conn.execute(job_files.delete().where(_F.job_id.in_(job_ids))).rowcount


def delete_orphan(conn: sa.Connection, job_id: str) -> None:
    """Delete an upload unless its job was committed after all."""
    conn.execute(
        job_files.delete().where(_F.job_id == job_id, ~sa.exists().where(jobs.c.id == job_id))
    )


def expire(conn: sa.Connection, before: float) -> None:
    """Delete old outputs and abandoned uploads."""
    needed = sa.exists().where(jobs.c.id == _F.job_id, jobs.c.finished_at.is_(None))
    conn.execute(job_files.delete().where(_F.created_at < before, ~needed))


def reject(conn: sa.Connection, job_id: str, rejections: Iterable[Rejection]) -> None:
    names = rejected_rows.c.keys()
    if rows := [dict(zip(names, (job_id, *r), strict=True)) for r in rejections]:
        conn.execute(rejected_rows.insert(), rows)


def rejections(
    conn: sa.Connection, job_id: str, limit: int | None = None, offset: int = 0
) -> list[Rejection]:
    query = sa.select(*rejected_rows.c[1:]).where(rejected_rows.c.job_id == job_id)
    query = query.order_by(rejected_rows.c.row, rejected_rows.c.column).limit(limit).offset(offset)
    return list(map(Rejection._make, conn.execute(query)))


def add_conflicts(conn: sa.Connection, job_id: str, found: Iterable[tuple[int, str]]) -> None:
    if rows := [{"job_id": job_id, "candidate_id": key, "column": name} for key, name in found]:
        conn.execute(import_conflicts.insert(), rows)


def conflicts(conn: sa.Connection, job_id: str, limit: int | None, offset: int) -> list[Conflict]:
    c = import_conflicts.c
    query = sa.select(identities.c.outside_id, c.candidate_id, c.column).where(c.job_id == job_id)
    query = query.where(identities.c.candidate_id == c.candidate_id)
    query = query.order_by(c.candidate_id, c.column).limit(limit).offset(offset)
    return list(map(Conflict._make, conn.execute(query)))
