"""People's control over a pool: which model is live, the pause switch, and stopping jobs."""

import sqlalchemy as sa

from whyhire.errors import ConflictError, RequestError
from whyhire_db.stores.jobs import jobs, workers
from whyhire_db.stores.pools import log, models, pools
from whyhire_db.stores.results.advice import in_bulk
from whyhire_db.bulk import compact
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results.results import Reading, Result
from whyhire_worker.dispatch.dispatcher import announce, submit
from whyhire_service.queue.requests import KINDS, OfModel, Scoring


def go_live(
    conn: sa.Connection, pool: Pool, version: Version, actor: str, reason: str, *, manual: bool
) -> Pool:
    """Switch a seized pool to this model. The caller then queues its re-score."""
    models.make_live(conn, pool, version, actor, reason, manual=manual)
    on_everyone = ("rescore", "explain", "advise")
    for job in jobs.recent(conn, pool.id, states=jobs.UNFINISHED, kinds=on_everyone, limit=None):
        if job.kind == "rescore" or job.result is not None:  # its chunks name the old model
            jobs.end(conn, job.id, "cancelled", f"Model version {version.version} went live.")
    before, pool = pool.live_model_id, pools.by_id(conn, pool.id)
    uses_gan = pool.spec.model.gan or models.has_gan(conn, before)
    if uses_gan and version.card.kind != "network" and not models.has_gan(conn, version.id):
        submit(conn, pool, "gan", OfModel(model_id=version.id), actor)
    return pool


def promote(conn: sa.Connection, pool_id: int, version: int | None, actor: str, reason: str) -> Job:
    """Put a version live, or with None the one before the live one. Returns the re-score."""
    if not (reason := reason.strip()) or "\x00" in reason:
        raise RequestError("Give a reason as text. It is kept in the log with your name.")
    pool = pools.lock_exclusive(conn, pool_id)
    if version is None:
        version = previous_version(conn, pool)
    chosen = models.get(conn, pool, version)
    pool = go_live(conn, pool, chosen, actor, reason, manual=True)
    advice = in_bulk(pool)
    return submit(conn, pool, "rescore", Scoring(model_id=chosen.id, advice=advice), actor)


def previous_version(conn: sa.Connection, pool: Pool) -> int:
    """Where a rollback goes. Going back undoes a step, so a second rollback goes further back."""
    trail: list[int] = []
    for promotion in models.history(conn, pool):
        if promotion.version in trail:
            del trail[trail.index(promotion.version) :]
        trail.append(promotion.version)
    if len(trail) < 2:
        raise ConflictError("No model was live before this one, so there is nothing to go back to.")
    return trail[-2]


def set_paused(conn: sa.Connection, pool_id: int, paused: bool, actor: str) -> None:
    """While a pool is paused, candidates are still stored, and the jobs that score them wait."""
    if pools.lock_exclusive(conn, pool_id).paused != paused:
        pools.update(conn, pool_id, paused=paused)
        log.record(conn, actor, "pool.paused" if paused else "pool.resumed", pool_id)


def cancel(conn: sa.Connection, job: Job, actor: str) -> Job:
    if job.parent_id is not None:
        raise ConflictError(f"This is a chunk of the job {job.parent_id}. Cancel that one.")
    if not jobs.end(conn, job.id, "cancelled"):
        raise ConflictError("This job has ended, so it cannot be cancelled.")
    log.record(conn, actor, "job.cancelled", job.pool_id, job=job.id)
    return jobs.get(conn, job.id)


def retry(conn: sa.Connection, job: Job, actor: str) -> Job:
    job = jobs.requeue(conn, job)
    announce(conn, [job])
    log.record(conn, actor, "job.retried", job.pool_id, job=job.id)
    return job


def waiting_for(conn: sa.Connection, job: Job) -> str | None:
    """Why an unfinished job is not moving, if something other than a backlog holds it."""
    if job.finished or job.lease_until is not None:
        return None
    queues = jobs.waiting_steps(conn, job.id)
    if any(queues.values()) and job.pool_id and pools.by_id(conn, job.pool_id).paused:
        return "The pool is paused. This job goes on when it is resumed."
    for queue in queues.keys() - workers.by_queue(conn).keys():
        needs = " It needs the neural extra, and uses a GPU if it has one." * (queue == "gpu")
        return f"Waiting for a worker on the {queue} queue: none is running.{needs}"
    return None


def reading(conn: sa.Connection, job: Job, model_id: int | None) -> Reading | None:
    """Ask for what a job on listed candidates stores under this model."""
    if KINDS[job.kind].request is not Scoring or not job.request or model_id is None:
        return None
    if (request := Scoring.model_validate(job.request)).keys is None:
        return None
    model = models.by_id(conn, model_id)
    return Reading(conn, model, compact(request.keys), request.method, request.advice)


def listed_results(
    conn: sa.Connection, job: Job, ahead: Reading | None = None
) -> list[Result] | None:
    """What a finished job on listed candidates found, in their order, less any since erased.

    `ahead` is a `reading` that was asked for after the job's row, on a guess at its model.
    """
    if job.state != "done" or KINDS[job.kind].request is not Scoring:
        return None
    if not job.result or "profiles" not in job.result:
        return None
    if ahead is None or ahead.model.id != job.result["model_id"]:
        ahead = reading(conn, job, job.result["model_id"])
    names = list(map(tuple, job.result["profiles"]))
    found = ahead.pick(names) if ahead else {}
    return [found[name] for name in names if name in found]
