"""Model versions: the gate's verdicts, promotion and rollback, and the global plots."""

from contextlib import suppress

import sqlalchemy as sa
from flask import Response, render_template, request

from whyhire.errors import ConflictError, NotFoundError
from whyhire_api import withholding
from whyhire_api.context import dispatcher
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import actor, can, get, post, require
from whyhire_api.pages.site import done, go
from whyhire_api.roles import Permission
from whyhire_db.stores.pools import audits, models
from whyhire_db.stores.jobs import files, jobs
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control, orders
from whyhire_service.queue.requests import Plotting

MODEL = "/pools/<pool>/models/<int:version>"
PLOTS: dict[str, tuple[str, str]] = {
    "beeswarm": ("Effects", "How each feature moves scores. Each dot is one candidate."),
    "bar": ("Average effect", "How far each feature moves a score, on average."),
    "dependence": ("One feature", "How a feature's effect changes with its value."),
    "importance": ("Importance", "The model's own measure of each feature, beside SHAP's."),
    "overview": ("The data", "Each feature's distribution, and its link with past decisions."),
}


@get("/pools/<pool>/models", Permission.READ)
def model_list(pool: Pool) -> str:
    previous = None
    with dispatcher().read() as conn:
        versions, promotions = models.every(conn, pool), models.history(conn, pool)
        with suppress(ConflictError):
            previous = control.previous_version(conn, pool)
    return render_template(
        "models.html", versions=versions, promotions=promotions[::-1], previous=previous
    )


@get(MODEL, Permission.READ)
def model(pool: Pool, version: int) -> str:
    with dispatcher().read() as conn:
        found = models.get(conn, pool, version)
        kind, feature = _wanted_plot(found)
        job = _plot_job(conn, pool, found, kind, feature)
        return render_template(
            "model.html",
            model=found,
            was_live=any(p.model_id == found.id for p in models.history(conn, pool)),
            audit=next((a for a in audits.recent(conn, pool) if a.model == version), None),
            may_plot=can(Permission.PROTECTED) or not withholding.takes_protected(pool, found),
            plots=PLOTS,
            kind=kind,
            feature=feature,
            job=job,
            hindrance=job and control.waiting_for(conn, job),
        )


@post(f"{MODEL}/plots", Permission.AUDIT, model)
def draw_plot(pool: Pool, version: int) -> Response:
    with dispatcher().write() as conn:
        found = models.get(conn, pool, version)
        if withholding.takes_protected(pool, found):
            require(Permission.PROTECTED)
        kind, feature = _wanted_plot(found)
        if (job := _plot_job(conn, pool, found, kind, feature)) is None or job.state == "failed":
            orders.plot(conn, pool, actor(), kind, feature=feature, version=version)
    return go(".model", version=version, plot=kind, feature=feature, _anchor="plots")


def _wanted_plot(model: Version) -> tuple[str, str | None]:
    kind = next((kind for kind in PLOTS if kind == request.values.get("plot")), "beeswarm")
    feature = request.values.get("feature")
    return kind, feature if kind == "dependence" and feature in model.card.spec.features else None


def _plot_job(
    conn: sa.Connection, pool: Pool, model: Version, kind: str, feature: str | None
) -> Job | None:
    """The newest job for this plot, unless its picture has expired."""
    wanted = Plotting(model_id=model.id, plot=kind, format="svg", feature=feature)
    for job in jobs.recent(conn, pool.id, kinds=["plot"]):
        if job.request and Plotting(**job.request) == wanted and job.state != "cancelled":
            try:
                if job.state == "done":
                    files.pieces(dispatcher().db, job.id, f"{kind}.svg")
            except NotFoundError:
                return None
            return job
    return None


@post(f"{MODEL}/promote", Permission.CONFIGURE, model)
def promote(pool: Pool, version: int) -> Response:
    with dispatcher().write() as conn:
        control.promote(conn, pool.id, version, actor(), typed("reason"))
    return done(f"Version {version} is live, and the pool is being re-scored.", ".model_list")
