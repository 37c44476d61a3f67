"""Scoring whoever lacks a result under the live model, whatever the cause."""

import sqlalchemy as sa

from whyhire_db.stores.index import jobs, models, pending
from whyhire_service.queue.requests import KINDS, Scoring
from whyhire_service.queue.submit import enqueue_chunks, submit
from whyhire_service.records import Job, Options, Pool

_SCORING = [name for name, kind in KINDS.items() if kind.request is Scoring]


def bulk_scoring(pool: Pool, advice: bool | None = None, method: str | None = None) -> Scoring:
    """Scoring for many candidates: with advice as asked, or else by the pool's setting."""
    wanted = pool.settings.bulk_advice if advice is None else advice
    return Scoring(advice=Options(method=method) if wanted else None)


def unscored(conn: sa.Connection, pool: Pool) -> list[int]:
    """The keys of those whom the live model has not scored, and whom no waiting job will."""
    if (model_id := pool.live_model_id) is None:
        return []
    spans: list[tuple[int, int]] = []
    listed: set[int] = set()
    for request in map(Scoring.model_validate, jobs.pending_requests(conn, pool.id, _SCORING)):
        if request.advice and request.advice.method not in (None, "exact"):
            continue  # it needs a GPU worker, and no score waits for one
        if request.span is None and request.keys is None:
            return []  # it is about everyone
        if request.model_id in (None, model_id):
            listed.update(request.keys or ())
            spans += [request.span] if request.span else []
    found, start = [], pool.keys.start
    for first, stop in sorted([*spans, (pool.keys.stop, pool.keys.stop)]):
        if start < first:
            found += pending.unscored_keys(conn, model_id, range(start, first))
        start = max(start, stop)
    return sorted(set(found) - listed)


def ensure_scored(conn: sa.Connection, pool: Pool, actor: str) -> Job | None:
    """Queue a re-score if anyone would otherwise stay unscored. Calling it twice queues one."""
    return (
        submit(conn, pool, "rescore", bulk_scoring(pool), actor) if unscored(conn, pool) else None
    )


def ensure_scored_within(conn: sa.Connection, job: Job, pool: Pool, request: Scoring) -> None:
    """`ensure_scored` for a claimed job, which then lasts until everyone is."""
    if keys := unscored(conn, pool):
        enqueue_chunks(conn, job, pool, models.require_live(conn, pool), keys, request, 0)
