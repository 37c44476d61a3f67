"""Scores, explanations and advice, for one candidate or for a pool in chunks."""

from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from whyhire_db import advice, candidates, coverage, feed, models, pools, results, rights
from whyhire_db.bulk import Ids
from whyhire_db.models import Version
from whyhire_db.pools import Pool
from whyhire_worker.dispatch.requests import Scoring
from whyhire_worker.loading import load, with_gan
from whyhire_worker.run import Run, StartOverError

Write = Callable[[sa.Connection], int | None]


def work(run: Run, request: Scoring) -> None:
    with run.dispatcher.read() as conn:
        pool = pools.by_id(conn, run.pool_id)
        model = models.require_live(conn, pool)
    if model.card.kind == "network" and run.job.queue != "gpu":
        raise StartOverError("gpu")  # it was queued under an earlier model
    if request.advice and not request.advice.columns(model)["method"]:
        request = request.model_copy(update={"advice": None})
    if (keys := request.chosen) is None:
        return _share_out(run, request, model)
    if request.model_id not in (None, model.id):
        # The promotion that replaced this chunk's model queued a re-score of everyone.
        with run.dispatcher.write() as conn:
            return run.finish(conn, {})
    listed = run.job.parent_id is None
    writes = _compute(run, request, model, keys)
    with run.dispatcher.write() as conn:
        computed = _store(conn, pool, model, keys, writes)
        result: dict[str, object] = {"model": model.version}
        if listed:
            newest = candidates.pointed(conn, keys)
            profiles = [(key, newest[key]) for key in request.keys or () if key in newest]
            result |= {"model_id": model.id, "profiles": profiles}
        return run.finish(conn, result, computed)


def _share_out(run: Run, request: Scoring, model: Version) -> None:
    if _needs_gan(request, model):
        with_gan(run.dispatcher.db, model)
    with run.dispatcher.write() as conn:
        pool = pools.hold(conn, run.pool_id)
        if pool.live_model_id != model.id:
            raise StartOverError
        run.share_out(conn, pool, model, pool.keys, request, weight=1)
        run.finish(conn, {"model": model.version, "candidates": pool.size})


def _needs_gan(request: Scoring, model: Version) -> bool:
    return request.advice is not None and request.advice.columns(model)["method"] != "exact"


def _compute(run: Run, request: Scoring, version: Version, keys: Ids) -> list[Write]:
    """Compute, outside any transaction, only what is not stored yet."""
    methods = list(dict.fromkeys((version.card.method, request.method or version.card.method)))
    wanted = [results.shelf(version, method) for method in methods]
    if options := request.advice:
        wanted.append(advice.shelf(version, options))
    with run.dispatcher.read() as conn:
        batch, lacking = coverage.lacking(
            conn, version.id, keys, version.card.spec.features, wanted
        )
    if not batch:
        return []
    db, writes = run.dispatcher.db, list[Write]()
    model = with_gan(db, version) if _needs_gan(request, version) else load(db, version.id)
    for method, rows in zip(methods, lacking, strict=False):
        if part := batch.take(rows):
            why = model.explain(part.columns, method)
            writes.append(partial(results.add, model=version, batch=part, why=why))
    if options and (part := batch.take(lacking[-1])):
        given = model.advise(part.columns, **dict(options))
        writes.append(partial(advice.add, model=version, batch=part, given=given, options=options))
    return writes


def _store(
    conn: sa.Connection, before: Pool, model: Version, keys: Ids, writes: list[Write]
) -> int:
    """Store the work and move the pointers. Returns how many results are new."""
    pool = pools.hold(conn, before.id)
    if pool.paused or pool.live_model_id != model.id:
        raise StartOverError
    computed = sum(write(conn) or 0 for write in writes)
    if pool.erasures != before.erasures:
        rights.delete_personal_rows(conn, pool, rights.erased_among(conn, keys))
    feed.append(conn, pool.id, model.id, results.point(conn, model.id, keys))
    return computed
