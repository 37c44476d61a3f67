"""Scores, explanations and advice, for one candidate or for a pool in chunks."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd
import sqlalchemy as sa

from whyhire.advice.records import Advice
from whyhire.advice.wording import starting_from
from whyhire_db.bulk import Ids, compact
from whyhire_db.stores.candidates.profiles import Batch
from whyhire_db.stores.index import advice, backlog, feed, jobs, models, pending, pools, profiles
from whyhire_db.stores.results.pending import StaleWriteError
from whyhire_service.queue.requests import Scoring
from whyhire_service.queue.submit import enqueue_chunks
from whyhire_service.records import Pool, Version
from whyhire_worker.loading import load, with_gan
from whyhire_worker.runner import Run, StartOverError

_PIECE = 500
_IDLE_SECONDS, _BUSY_SECONDS = 5, 0.05
_RESTS_A_PIECE = 2


class Computed(NamedTuple):
    batch: Batch  # candidates' newest profiles
    moving: Batch  # those whose pointers move
    writes: list[Callable[[sa.Connection], None]]
    explained: int  # how many new results and second explanations they store


def work(run: Run, request: Scoring) -> None:
    with run.service.read() as conn:
        pool = pools.by_id(conn, run.pool_id)
        model = models.require_live(conn, pool)
    if model.card.kind == "network" and run.job.queue != "gpu":
        raise StartOverError("gpu")  # it was queued under an earlier model
    if request.span is None and request.keys is None:
        return _enqueue_everyone(run, request, model)
    if request.model_id not in (None, model.id):
        # The promotion that replaced this chunk's model queued a re-score of everyone.
        with run.service.write() as conn:
            return run.finish(conn, {})
    keys = range(*request.span) if request.span else compact(request.keys or ())
    return _score(run, request, pool, model, keys)


def _score(run: Run, request: Scoring, pool: Pool, model: Version, keys: Ids) -> None:
    """Compute and store these candidates' results, in one piece unless others are at work.

    A piece whose write was stale is done again in smaller ones. And writing a whole chunk keeps the
    database from everyone else for many times the length of one candidate's job, so while there
    are such jobs, it is written in small pieces, with rests.
    """
    is_chunk, most = run.job.parent_id is not None, len(keys)
    newest: dict[int, int] = {}
    while True:
        idle = _seconds_idle(run) if is_chunk else _IDLE_SECONDS
        piece = keys[: most if idle >= _IDLE_SECONDS else min(most, _PIECE)]
        started = time.monotonic()
        found, result = _compute(run, request, model, piece), {}
        if not is_chunk:
            newest |= zip(found.batch.keys, found.batch.versions, strict=True)
            scored = [(key, newest[key]) for key in request.keys or () if key in newest]
            result = {"model": model.version, "model_id": model.id, "profiles": scored}
        try:
            with run.service.write() as conn:
                _store(conn, pool, model, found)
                if len(piece) == len(keys):
                    run.finish(conn, result, found.explained)
                else:
                    jobs.count_results(conn, run.job, found.explained)
        except StaleWriteError:
            most = max(len(piece) // 4, 1)
            continue
        if idle < _BUSY_SECONDS:
            time.sleep(_RESTS_A_PIECE * (time.monotonic() - started))
        if not (keys := keys[len(piece) :]):
            return
        most *= 2


def _seconds_idle(run: Run) -> float:
    with run.service.read() as conn:
        return backlog.seconds_idle(conn, "single", _IDLE_SECONDS)


def _enqueue_everyone(run: Run, request: Scoring, model: Version) -> None:
    if _needs_gan(request, model):
        with_gan(run.service.db, model)
    with run.service.write() as conn:
        pool = pools.lock_shared(conn, run.pool_id)
        if pool.live_model_id != model.id:
            raise StartOverError
        enqueue_chunks(conn, run.job, pool, model, pool.keys, request, weight=1)
        run.finish(conn, {"model": model.version, "candidates": pool.size})


def _needs_gan(request: Scoring, model: Version) -> bool:
    method = request.advice and request.advice.columns(model)["method"]
    return method not in (None, "exact", "greedy")


def _compute(run: Run, request: Scoring, version: Version, keys: Ids) -> Computed:
    """Compute, outside any transaction, only what is not stored yet."""
    method, options = request.method, request.advice
    listed = run.job.parent_id is None  # its result names every candidate's profile
    with run.service.read() as conn:
        todo = pending.find_pending_work(conn, version, keys, options, method, everyone=listed)
    batch = todo.batch
    writes: list[Callable[[sa.Connection], None]] = []
    explained = len(todo.results) + len(todo.explanations)
    if explained or todo.advice:
        db = run.service.db
        model = with_gan(db, version) if _needs_gan(request, version) else load(db, version.id)
        if part := batch.take(todo.results):
            why = model.explain(part.columns, version.card.method)
            writes.append(partial(pending.add_results, model=version, batch=part, why=why))
        if part := batch.take(todo.explanations):
            why = model.explain(part.columns, method)
            writes.append(partial(pending.add_explanations, model=version, batch=part, why=why))
        if options and (part := batch.take(todo.advice)):
            given = _true_to_profiles(
                run, version, part, model.advise(part.columns, **dict(options))
            )
            add = partial(advice.add, model=version, batch=part, given=given, options=options)
            writes.append(partial(add, blanks=model.decisive_blanks(part.columns)))
    return Computed(batch, batch.take(todo.pointers), writes, explained)


def _true_to_profiles(
    run: Run, version: Version, batch: Batch, given: list[Advice]
) -> list[Advice]:
    """After a spec edit a model may round a level or a number. Advice names the true one."""
    spec = version.card.spec
    with run.service.read() as conn:
        rounded = {
            name
            for layout in profiles.layouts_of(conn, run.pool_id).values()
            for name, feature in spec.features.items()
            if (feature.levels or feature.kind == "integer") and name in layout.formats
            if not layout.formats[name].fits(feature)
        }
        rows = [row for row, item in enumerate(given) if rounded and item.changes]
        histories = profiles.histories(conn, [batch.keys[row] for row in rows]) if rows else {}
    for row in rows:
        if history := histories.get(batch.keys[row]):  # unless they have just been erased
            own = history[batch.versions[row] - 1].written_for(spec)
            pairs = {n: (batch.columns[n][row], own.get(n)) for n in rounded}
            differing = {
                n: pair for n, pair in pairs.items() if pd.notna(pair[0]) and pair[0] != pair[1]
            }
            given[row] = starting_from(given[row], spec, differing)
    return given


def _store(conn: sa.Connection, pool: Pool, model: Version, found: Computed) -> None:
    now = pools.lock_shared(conn, pool.id)
    if now.paused or now.promotions != pool.promotions:
        raise StartOverError
    if moving := found.moving:
        pending.move_pointers(conn, model.id, moving)
    if found.writes and len(moving) < len(found.batch):
        pending.require_present(conn, found.batch)
    for write in found.writes:
        write(conn)
    feed.append(conn, pool.id, model.id, moving.keys, moving.versions)
