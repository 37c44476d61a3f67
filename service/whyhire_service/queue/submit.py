"""Adding jobs: the row is committed first, and only then is its id published."""

import time
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from whyhire.records import Record
from whyhire_db.bulk import Ids, compact
from whyhire_db.engine import after_commit
from whyhire_db.stores.index import jobs, models
from whyhire_service.queue.requests import KINDS, Scoring
from whyhire_service.records import Job, Pool, Version

FEW = 100  # candidates; a job about more goes on the bulk queue
# Candidates in a chunk: under a tenth of a second of writing, which is how long others may wait.
CHUNK = 25_000
SLOW_CHUNK = 1_000


def submit(
    conn: sa.Connection,
    pool: Pool,
    kind: str,
    request: Record,
    actor: str,
    *,
    about: int | None = None,
    job_id: str | None = None,
) -> Job:
    job = replace(_job(conn, pool, kind, request, actor), about=about, id=job_id or jobs.new_id())
    jobs.add(conn, [job])
    publish_after_commit(conn, [job])
    return job


def enqueue_chunks(
    conn: sa.Connection,
    parent: Job,
    pool: Pool,
    model: Version,
    keys: Ids,
    request: Scoring,
    weight: float,
) -> None:
    """Queue chunks that score these candidates. The claimed parent is done when they all are.

    `weight` is their share of its progress.
    """
    quick = model.card.exact and request.method in (None, "exact") and request.advice is None
    size = CHUNK if quick else SLOW_CHUNK
    pinned = request.model_copy(update={"keys": None, "span": None, "model_id": model.id})
    template = _job(conn, pool, "chunk", pinned, parent.actor)
    chunks = [
        replace(
            template,
            id=jobs.new_id(),
            parent_id=parent.id,
            request=(template.request or {}) | _selection(part),
            weight=weight * len(part) / len(keys),
        )
        for part in (keys[start : start + size] for start in range(0, len(keys), size))
    ]
    if chunks:
        jobs.expect_children(conn, parent, len(chunks))
        jobs.add(conn, chunks)
        publish_after_commit(conn, chunks)


def publish_after_commit(conn: sa.Connection, queued: Sequence[Job]) -> None:
    broker = conn.get_execution_options()["broker"]
    after_commit(conn, lambda: broker.publish((job.id, job.queue) for job in queued))


def _selection(keys: Ids) -> dict[str, object]:
    keys = keys if isinstance(keys, range) else compact(keys)
    return {"span": (keys.start, keys.stop)} if isinstance(keys, range) else {"keys": keys}


def _job(conn: sa.Connection, pool: Pool, kind: str, request: Record, actor: str) -> Job:
    now = time.time()
    return Job(
        id="",
        pool_id=pool.id,
        parent_id=None,
        about=None,
        kind=kind,
        queue=_queue(conn, pool, kind, request),
        pausable=KINDS[kind].pausable,
        request=request.model_dump(mode="json", exclude_defaults=True),
        actor=actor,
        published_at=now,
        created_at=now,
    )


def _queue(conn: sa.Connection, pool: Pool, kind: str, request: Record) -> str:
    """Whatever needs torch goes to the worker that has it, and nothing else waits for that one."""
    model_id = getattr(request, "model_id", None) or pool.live_model_id
    kinds = {models.by_id(conn, model_id).card.kind} if model_id and kind != "import" else set()
    if kind == "train":
        kinds.add(pool.spec.model.kind)
    if "network" in kinds:
        return "gpu"
    if isinstance(request, Scoring):
        if request.advice and request.advice.method not in (None, "exact"):
            return "gpu"
        if request.keys is None or len(request.keys) > FEW:
            return "bulk"
    return KINDS[kind].queue
