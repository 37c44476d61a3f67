"""Summaries of a pool for people to look at: samples of it, its plots, and what a job allows."""

from dataclasses import dataclass

import pandas as pd

from whyhire.errors import NotFoundError
from whyhire.spec import Spec
from whyhire_db.stores.candidates import profiles, ranking
from whyhire_db.stores.jobs import files, jobs
from whyhire_db.stores.pools import models
from whyhire_db.stores.pools.models import Version
from whyhire_service.context import Context, Permission, requires
from whyhire_service.jobs import JobStatus, blocked_reason, has_protected_files, permission_for
from whyhire_service.queue.requests import Plotting

SCORE_SAMPLE = ranking.SAMPLE
_PROFILE_SAMPLE = 300
_COMMON_VALUES = 40


@dataclass(frozen=True)
class JobActions:
    """What this actor can do with a job in its present state."""

    cancel: bool
    retry: bool
    read_files: bool


@requires(Permission.READ)
def live_model(ctx: Context, pool_name: str) -> Version:
    with ctx.read() as conn:
        return models.require_live(conn, ctx.pool(conn, pool_name))


@requires(Permission.READ)
def sample_scores(ctx: Context, pool_name: str) -> list[float]:
    """The live model's scores: everyone's, or those of `SCORE_SAMPLE` in a larger pool."""
    with ctx.read() as conn:
        return ranking.sample_scores(conn, ctx.pool(conn, pool_name))


@requires(Permission.READ)
def common_values(ctx: Context, pool_name: str, spec: Spec) -> dict[str, list[str]]:
    """The most frequent values of each of the spec's categories, in a sample of the profiles."""
    with ctx.read() as conn:
        pool = ctx.pool(conn, pool_name)
        sample = profiles.newest(conn, ranking.sample_keys(pool, _PROFILE_SAMPLE), spec).columns
    return {
        name: list(pd.Series(sample[name]).value_counts().index[:_COMMON_VALUES])
        for name, feature in spec.features.items()
        if feature.kind == "category" and name not in pool.spec.protected
    }


@requires(Permission.READ)
def find_plot(ctx: Context, pool_name: str, wanted: Plotting) -> JobStatus | None:
    """The newest job for this plot, unless its picture has expired."""
    with ctx.read() as conn:
        pool = ctx.pool(conn, pool_name)
        recent = jobs.recent(conn, pool.id, kinds=["plot"])
        same = (job for job in recent if job.request and Plotting(**job.request) == wanted)
        if (job := next((job for job in same if job.state != "cancelled"), None)) is None:
            return None
        status = JobStatus(job, pool, blocked_reason(conn, job))
    try:
        if job.state == "done":
            files.pieces(ctx.service.db, job.id, f"{wanted.plot}.{wanted.format}")
    except NotFoundError:
        return None
    return status


@requires(Permission.READ)
def job_actions(ctx: Context, status: JobStatus) -> JobActions:
    job = status.job
    may_control = ctx.can(permission_for(job.kind)) and job.parent_id is None
    with ctx.read() as conn:
        protected = has_protected_files(conn, status.pool, job)
    return JobActions(
        cancel=may_control and not job.finished,
        retry=may_control and job.state in ("failed", "cancelled") and job.request is not None,
        read_files=ctx.can(Permission.PROTECTED) or not protected,
    )
