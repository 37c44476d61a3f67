"""The list of pools, and one pool's candidates. Only a search does more work as a pool grows."""

from flask import Response, render_template, request

from whyhire_api.bodies import download
from whyhire_api.pages import charts
from whyhire_api.pages.forms import position
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import go
from whyhire_service import orders
from whyhire_service.audits import latest_audit
from whyhire_service.candidates.reading import list_newest, list_ranked
from whyhire_service.context import Context
from whyhire_service.jobs import list_jobs
from whyhire_service.models import list_models
from whyhire_service.pools.overview import SCORE_SAMPLE, sample_scores
from whyhire_service.pools.pools import get_pool, list_pools
from whyhire_service.queue.requests import Training
from whyhire_service.records import UNFINISHED, Listed, Pool
from whyhire_service.results import export_results

PAGE = 25
_MAX_SEARCH = 200
_RANKED = {"ranked": None, "recommended": True, "rest": False}
_LONG_JOBS = ("import", "train", "rescore", "audit")


@get("/", list_pools)
def home(ctx: Context) -> str:
    rows = [(s.pool, s.live, latest_audit(ctx, s.pool.name)) for s in list_pools(ctx)]
    return render_template("home.html", rows=rows)


@get("/pools/<pool>", get_pool)
def pool(ctx: Context, pool: Pool) -> str:
    search = request.args.get("q", "").strip()[:_MAX_SEARCH]
    view = request.args.get("view", "ranked")
    if search or pool.live_model_id is None or view not in _RANKED:
        view = "newest"
    overview = not search and "after" not in request.args
    rows, model = _rows(ctx, pool, view, search), get_pool(ctx, pool.name).live
    scores = sample_scores(ctx, pool.name) if model and overview else []
    busy = list_jobs(ctx, pool.name, states=UNFINISHED, kinds=_LONG_JOBS, limit=3)
    threshold = model.card.threshold if model else 0.5
    return render_template(
        "pool.html",
        rows=rows[:PAGE],
        more=len(rows) > PAGE,
        view=view,
        overview=overview,
        search=search,
        model=model,
        held=None if model else next(iter(list_models(ctx, pool.name).versions), None),
        audit=latest_audit(ctx, pool.name),
        busy=[status.job for status in busy],
        bars=charts.histogram(scores, threshold),
        sampled=len(scores) if pool.keys_issued > SCORE_SAMPLE else None,
        share=scores and sum(score >= threshold for score in scores) / len(scores),
    )


def _rows(ctx: Context, pool: Pool, view: str, search: str) -> list[Listed]:
    key, score = position("after"), request.args.get("score", type=float)
    if view == "newest":
        return list_newest(ctx, pool.name, limit=PAGE + 1, before=key, search=search)
    after = (score, key) if key and score is not None and 0 <= score <= 1 else None
    return list_ranked(ctx, pool.name, limit=PAGE + 1, after=after, recommended=_RANKED[view])


@get("/pools/<pool>/results.csv", export_results)
def results_file(ctx: Context, pool: Pool) -> Response:
    return download(f"{pool.name}-results.csv", export_results(ctx, pool.name, "csv"))


@post("/pools/<pool>/rescore", orders.score, pool)
def rescore(ctx: Context, pool: Pool) -> Response:
    return go(".job", job_id=orders.score(ctx, pool.name, "rescore", reuse=True).id)


@post("/pools/<pool>/train", orders.train, pool)
def retrain(ctx: Context, pool: Pool) -> Response:
    training = Training(force="force" in request.form)
    return go(".job", job_id=orders.train(ctx, pool.name, training, reuse=True).id)


@post("/pools/<pool>/audits", orders.audit, pool)
def start_audit(ctx: Context, pool: Pool) -> Response:
    return go(".job", job_id=orders.audit(ctx, pool.name, reuse=True).id)
