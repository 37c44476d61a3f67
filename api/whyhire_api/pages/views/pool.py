"""The list of pools, and one pool's candidates. Only a search does more work as a pool grows."""

from collections.abc import Callable

import sqlalchemy as sa
from flask import Response, render_template, request

from whyhire_api.context import dispatcher
from whyhire_api.pages import charts
from whyhire_api.pages.forms import position
from whyhire_api.pages.guard import actor, get, post
from whyhire_api.pages.site import go
from whyhire_api.replies import download
from whyhire_api.roles import Permission
from whyhire_db.stores.pools import audits, log, models, pools
from whyhire_db.stores.results import exports
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.candidates import ranking
from whyhire_db.stores.results.advice import in_bulk
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.candidates.ranking import Listed
from whyhire_worker.dispatch import orders
from whyhire_service.queue.requests import Training

PAGE = 25
_MAX_SEARCH = 200
_RANKED = {"ranked": None, "recommended": True, "rest": False}
_LONG_JOBS = ("import", "train", "rescore", "audit")


@get("/", Permission.READ)
def home() -> str:
    with dispatcher().read() as conn:
        rows = [(p, models.live(conn, p), audits.latest(conn, p)) for p in pools.every(conn)]
    return render_template("home.html", rows=rows)


@get("/pools/<pool>", Permission.READ)
def pool(pool: Pool) -> str:
    search = request.args.get("q", "").strip()[:_MAX_SEARCH]
    view = request.args.get("view", "ranked")
    if search or pool.live_model_id is None or view not in _RANKED:
        view = "newest"
    overview = not search and "after" not in request.args
    with dispatcher().read() as conn:
        rows, model = _rows(conn, pool, view, search), models.live(conn, pool)
        scores = ranking.sample_scores(conn, pool) if model and overview else []
        audit = audits.latest(conn, pool)
        busy = jobs.recent(conn, pool.id, states=jobs.UNFINISHED, kinds=_LONG_JOBS, limit=3)
    threshold = model.card.threshold if model else 0.5
    return render_template(
        "pool.html",
        rows=rows[:PAGE],
        more=len(rows) > PAGE,
        view=view,
        overview=overview,
        search=search,
        model=model,
        audit=audit,
        busy=busy,
        bars=charts.histogram(scores, threshold),
        sampled=len(scores) if pool.keys_issued > ranking.SAMPLE else None,
        share=scores and sum(score >= threshold for score in scores) / len(scores),
    )


def _rows(conn: sa.Connection, pool: Pool, view: str, search: str) -> list[Listed]:
    key, score = position("after"), request.args.get("score", type=float)
    if view == "newest":
        return ranking.newest(conn, pool, limit=PAGE + 1, before=key, search=search)
    after = (score, key) if key and score is not None and 0 <= score <= 1 else None
    return ranking.ranked(conn, pool, limit=PAGE + 1, after=after, recommended=_RANKED[view])


@get("/pools/<pool>/results.csv", Permission.READ)
def results_file(pool: Pool) -> Response:
    with dispatcher().write() as conn:
        model = models.require_live(conn, pool)
        log.record(conn, actor(), "results.exported", pool.id, format="csv")
    pieces = exports.encode(exports.result_tables(dispatcher().db, pool, model), "csv")
    return download(f"{pool.name}-results.csv", pieces)


@post("/pools/<pool>/rescore", Permission.SCORE, pool)
def rescore(pool: Pool) -> Response:
    advice = in_bulk(pool)
    return _once(
        pool, "rescore", lambda c: orders.score(c, pool, "rescore", actor(), advice=advice)
    )


@post("/pools/<pool>/train", Permission.SCORE, pool)
def retrain(pool: Pool) -> Response:
    training = Training(force="force" in request.form)
    return _once(pool, "train", lambda conn: orders.train(conn, pool, actor(), training))


@post("/pools/<pool>/audits", Permission.AUDIT, pool)
def start_audit(pool: Pool) -> Response:
    return _once(pool, "audit", lambda conn: orders.audit(conn, pool, actor()))


def _once(pool: Pool, kind: str, order: Callable[[sa.Connection], Job]) -> Response:
    """A second press of a button leads to the job that the first one queued."""
    with dispatcher().write() as conn:
        waiting = jobs.recent(conn, pool.id, states=["queued"], kinds=[kind], limit=1)
        job = waiting[0] if waiting and waiting[0].actor == actor() else order(conn)
    return go(".job", job_id=job.id)
