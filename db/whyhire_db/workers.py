"""Which queues have a live worker."""

import time
from collections.abc import Iterable

import sqlalchemy as sa

from whyhire_db.tables.jobs import workers

SILENCE = 45  # seconds after which a worker counts as gone


def report(conn: sa.Connection, name: str, queues: Iterable[str]) -> None:
    now = time.time()
    conn.execute(workers.delete().where(workers.c.name == name))
    if rows := [{"name": name, "queue": queue, "seen_at": now} for queue in queues]:
        conn.execute(workers.insert(), rows)


def forget_silent(conn: sa.Connection) -> None:
    conn.execute(workers.delete().where(workers.c.seen_at < time.time() - SILENCE))


def by_queue(conn: sa.Connection) -> dict[str, int]:
    query = sa.select(workers.c.queue, sa.func.count()).group_by(workers.c.queue)
    return dict(
        conn.execute(query.where(workers.c.seen_at >= time.time() - SILENCE)).all()
    )
