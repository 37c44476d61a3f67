"""Model versions: evaluations, the gate's verdicts, thresholds, promotion, and the plots."""

from flask import Response, render_template, request

from whyhire.errors import ConflictError, RequestError
from whyhire.reports.page import evaluation_plots
from whyhire_api.pages.forms import number, out_of_100, typed
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import done, go
from whyhire_service import models, orders
from whyhire_service.audits import list_audits
from whyhire_service.context import Context
from whyhire_service.pools.overview import find_plot
from whyhire_service.queue.requests import Plotting
from whyhire_service.records import Pool, Version

MODEL = "/pools/<pool>/models/<int:version>"
PLOTS: dict[str, tuple[str, str]] = {
    "beeswarm": ("Effects", "How each feature moves scores. Each dot is one candidate."),
    "bar": ("Average effect", "How far each feature moves a score, on average."),
    "dependence": ("One feature", "How a feature's effect changes with its value."),
    "importance": ("Importance", "The model's own measure of each feature, beside SHAP's."),
    "overview": ("The data", "Each feature's distribution, and its link with past decisions."),
}


@get("/pools/<pool>/models", models.list_models)
def model_list(ctx: Context, pool: Pool) -> str:
    found = models.list_models(ctx, pool.name)
    return render_template(
        "models.html",
        versions=found.versions,
        promotions=found.promotions[::-1],
        previous=found.previous,
    )


@get(MODEL, models.get_model)
def model(ctx: Context, pool: Pool, version: int) -> str:
    _, found = models.get_model(ctx, pool.name, version)
    wanted = _wanted_plot(found)
    return render_template(
        "model.html",
        model=found,
        was_live=any(p.version == version for p in models.list_models(ctx, pool.name).promotions),
        audit=next((a for a in list_audits(ctx, pool.name) if a.model == version), None),
        curves=evaluation_plots(found.card.evaluation) if found.card.evaluation else {},
        plots=PLOTS,
        kind=wanted.plot,
        feature=wanted.feature,
        status=find_plot(ctx, pool.name, wanted),
    )


@post(f"{MODEL}/plots", orders.plot, model)
def draw_plot(ctx: Context, pool: Pool, version: int) -> Response:
    wanted = _wanted_plot(models.get_model(ctx, pool.name, version)[1])
    if (drawn := find_plot(ctx, pool.name, wanted)) is None or drawn.job.state == "failed":
        orders.plot(ctx, pool.name, wanted.plot, feature=wanted.feature, version=version)
    return go(".model", version=version, plot=wanted.plot, feature=wanted.feature, _anchor="plots")


def _wanted_plot(model: Version) -> Plotting:
    kind = next((kind for kind in PLOTS if kind == request.values.get("plot")), "beeswarm")
    feature = request.values.get("feature")
    feature = feature if kind == "dependence" and feature in model.card.spec.features else None
    return Plotting(model_id=model.id, plot=kind, format="svg", feature=feature)


@post(f"{MODEL}/promote", models.promote, model)
def promote(ctx: Context, pool: Pool, version: int) -> Response:
    models.promote(ctx, pool.name, version, typed("reason"))
    return done(f"Version {version} is live, and the pool is being re-scored.", ".model_list")


@post(f"{MODEL}/threshold", models.set_threshold, model)
def set_threshold(ctx: Context, pool: Pool, version: int) -> Response:
    if models.get_model(ctx, pool.name, version)[1].id != pool.live_model_id:
        raise ConflictError(f"Version {version} is not live. Choose from the live model's table.")
    choice, amount = typed("choice"), out_of_100("amount", "The threshold or share")
    if not choice or (choice in ("threshold", "recommend")) == (amount is None):
        raise RequestError("Choose a row of the table, or else a threshold or share and type it.")
    threshold = amount if choice == "threshold" else None
    if amount is None:
        threshold = number("choice", "The threshold")
    share = amount if choice == "recommend" else None
    job = models.set_threshold(
        ctx, pool.name, threshold=threshold, recommend=share, reason=typed("reason")
    )
    return go(".job", job_id=job.id)
