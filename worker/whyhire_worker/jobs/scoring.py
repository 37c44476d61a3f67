"""Scores, explanations and advice, for one candidate or for a pool in chunks."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import sqlalchemy as sa

from whyhire_db import (
    advice,
    candidates,
    coverage,
    feed,
    jobs,
    ledger,
    models,
    pools,
    results,
    rights,
)
from whyhire_db.bulk import Ids
from whyhire_db.models import Version
from whyhire_db.pools import Pool
from whyhire_db.profiles import Batch
from whyhire_worker.dispatch.requests import Scoring
from whyhire_worker.loading import load, with_gan
from whyhire_worker.run import Run, StartOverError

_PIECE = 500
_CALM_SECONDS, _BUSY_SECONDS = 5, 0.05
_RESTS_A_WRITE = 3


class Computed(NamedTuple):
    writes: list[Callable[[sa.Connection], int | None]]
    scored: Batch | None = None  # the profiles that get a result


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
    if run.job.parent_id is not None:
        return _work_on_chunk(run, request, pool, model, keys)
    found = _compute(run, request, model, keys)
    with run.dispatcher.write() as conn:
        computed, moved = _store(conn, pool, model, keys, found)
        newest = dict(moved) if len(moved) == len(keys) else candidates.pointed(conn, keys)
        profiles = [(key, newest[key]) for key in request.keys or () if key in newest]
        result = {"model": model.version, "model_id": model.id, "profiles": profiles}
        return run.finish(conn, result, computed)


def _work_on_chunk(run: Run, request: Scoring, pool: Pool, model: Version, keys: Ids) -> None:
    """Writing a whole chunk keeps the database from everyone else for many times the length of
    one candidate's job. So while there are such jobs, it is written in pieces, with rests."""
    with run.dispatcher.read() as conn:
        computed = (jobs.get(conn, run.job.id).checkpoint or {}).get("computed", 0)
    while keys:
        with run.dispatcher.read() as conn:
            calm = ledger.seconds_idle(conn, "single", _CALM_SECONDS)
        size = len(keys) if calm >= _CALM_SECONDS else _PIECE
        piece, keys = keys[:size], keys[size:]
        found = _compute(run, request, model, piece)
        with run.dispatcher.write() as conn:
            started = time.monotonic()
            computed += _store(conn, pool, model, piece, found)[0]
            if keys:
                ledger.advance(conn, run.job, 0, checkpoint={"computed": computed})
            else:
                run.finish(conn, {}, computed)
        if calm < _BUSY_SECONDS:
            time.sleep(_RESTS_A_WRITE * (time.monotonic() - started))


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


def _compute(run: Run, request: Scoring, version: Version, keys: Ids) -> Computed:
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
        return Computed([])
    db, computed = run.dispatcher.db, Computed([], batch.take(lacking[0]))
    model = with_gan(db, version) if _needs_gan(request, version) else load(db, version.id)
    for method, rows in zip(methods, lacking, strict=False):
        if part := batch.take(rows):
            why = model.explain(part.columns, method)
            computed.writes.append(partial(results.add, model=version, batch=part, why=why))
    if options and (part := batch.take(lacking[-1])):
        given = model.advise(part.columns, **dict(options))
        computed.writes.append(
            partial(advice.add, model=version, batch=part, given=given, options=options)
        )
    return computed


def _store(
    conn: sa.Connection, before: Pool, model: Version, keys: Ids, found: Computed
) -> tuple[int, list[tuple[int, int]]]:
    """Store the work. Returns how many results are new, and the pointers that moved."""
    pool = pools.hold(conn, before.id)
    if pool.paused or pool.live_model_id != model.id:
        raise StartOverError
    computed = sum(write(conn) or 0 for write in found.writes)
    if pool.erasures != before.erasures:
        rights.delete_personal_rows(conn, pool, rights.erased_among(conn, keys))
    feed.append(conn, pool.id, model.id, moved := results.point(conn, model.id, keys, found.scored))
    return computed, moved
