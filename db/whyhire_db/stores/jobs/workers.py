"""Which queues have a live worker. The scheduler reports here too, as if it were a queue."""

import os
import socket
import time
from collections.abc import Iterable

import sqlalchemy as sa

from whyhire_db.tables.jobs import workers

SCHEDULER = "scheduler"
SILENCE = 45  # seconds after which a worker counts as gone


def report(conn: sa.Connection, queues: Iterable[str]) -> None:
    """Say what this process serves."""
    name, now = f"{socket.gethostname()}:{os.getpid()}", time.time()
    conn.execute(workers.delete().where(workers.c.name == name))
    if rows := [{"name": name, "queue": queue, "seen_at": now} for queue in queues]:
        conn.execute(workers.insert(), rows)


def forget_all(conn: sa.Connection) -> None:
    conn.execute(workers.delete())


def forget_silent(conn: sa.Connection) -> None:
    conn.execute(workers.delete().where(workers.c.seen_at < time.time() - SILENCE))


_BY_QUEUE = (
    sa.select(workers.c.queue, sa.func.count())
    .where(workers.c.seen_at >= sa.bindparam("since"))
    .group_by(workers.c.queue)
)


def by_queue(conn: sa.Connection, *, here: bool = False) -> dict[str, int]:
    query = _BY_QUEUE
    if here:
        query = query.where(workers.c.name.startswith(f"{socket.gethostname()}:", autoescape=True))
    return dict(conn.execute(query, {"since": time.time() - SILENCE}).all())
