"""Summaries of a pool for people to look at: its live model, samples of it, and its plots."""

import pandas as pd

from whyhire.errors import NotFoundError
from whyhire.spec import Spec
from whyhire_db.stores.index import files, jobs, models, profiles, ranking
from whyhire_service.context import Context, Permission, requires
from whyhire_service.jobs import JobStatus, blocked_reason
from whyhire_service.queue.requests import Plotting
from whyhire_service.records import Version

SCORE_SAMPLE = ranking.SAMPLE
_PROFILE_SAMPLE = 300
_COMMON_VALUES = 40


@requires(Permission.READ)
def live_model(ctx: Context, pool_name: str) -> Version:
    with ctx.read_pool(pool_name) as (conn, pool):
        return models.require_live(conn, pool)


@requires(Permission.READ)
def sample_scores(ctx: Context, pool_name: str) -> list[float]:
    """The live model's scores: everyone's, or those of `SCORE_SAMPLE` in a larger pool."""
    with ctx.read_pool(pool_name) as (conn, pool):
        return ranking.sample_scores(conn, pool)


@requires(Permission.READ)
def common_values(ctx: Context, pool_name: str, spec: Spec) -> dict[str, list[str]]:
    """The most frequent values of each of the spec's categories, in a sample of the profiles."""
    with ctx.read_pool(pool_name) as (conn, pool):
        sample = profiles.newest(conn, ranking.sample_keys(pool, _PROFILE_SAMPLE), spec).columns
    return {
        name: list(pd.Series(sample[name]).value_counts().index[:_COMMON_VALUES])
        for name, feature in spec.features.items()
        if feature.kind == "category" and not pool.is_protected(name)
    }


@requires(Permission.READ)
def find_plot(ctx: Context, pool_name: str, wanted: Plotting) -> JobStatus | None:
    """The newest job for this plot, unless its picture has expired."""
    with ctx.read_pool(pool_name) as (conn, pool):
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
