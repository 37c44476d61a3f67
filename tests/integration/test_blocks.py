"""Results in blocks, against a dictionary that holds the same."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from tests.integration.test_scoring import (
    WEAK,
    listed_results,
    once_after_computing,
    order,
    put,
    whole_feed,
)
from whyhire_db.stores.candidates import candidates, profiles, ranking
from whyhire_db.stores.pools import models, pools
from whyhire_db.stores.results import blocks, exports, results
from whyhire_db.stores.results.advice import Options
from whyhire_db.tables import candidates as tables
from whyhire_db.tables.jobs import jobs
from whyhire_service.candidates.rights import erase_keys
from whyhire_service.candidates.storing import Submission
from whyhire_service.jobs import cancel_job
from whyhire_service.models import promote
from whyhire_worker.loading import load
from whyhire_worker.runner import Runner
from whyhire_worker.tasks import scoring

EDGES = [0.0, 5e-324, 1e-300, 0.25, np.nextafter(0.5, 0), 0.5, np.nextafter(1, 0), 1.0]


def everything_in(conn, table):
    rows = conn.execute(sa.select(table.c.model_id, table.c.entries))
    return Counter((m, *entry) for m, packed in rows for entry in blocks.unpack([packed]).tolist())


@pytest.mark.parametrize("seed", range(3))
def test_blocks_give_back_what_was_added_and_not_erased(service, seed):
    draw, known = np.random.default_rng(seed), {}
    with service.write() as conn:
        for version in range(1, 9):
            keys = np.sort(draw.choice(700, draw.choice([1, 3, 90, 700]), False)) + 10**10
            entries = np.empty(len(keys), blocks.ENTRY)
            entries["key"], entries["version"] = keys, version
            entries["score"] = draw.choice([*EDGES, *draw.beta(0.3, 0.3, 60)], len(keys))
            values = draw.normal(size=(len(keys), 5)).astype("<f4")
            blocks.add(conn, 1, entries, values, -values if version % 2 else None)
            blocks.add(conn, 2, entries, values, None)
            known |= zip(entries.tolist(), map(bytes, values), strict=True)
            gone = sorted(10**10 + int(k) for k in draw.choice(700, draw.choice([1, 70]), False))
            blocks.erase(conn, 1, gone)
            known = {entry: row for entry, row in known.items() if entry[0] not in gone}
        blocks.erase_model(conn, 2)

        for table in (tables.results, tables.ranks):
            assert everything_in(conn, table) == Counter((1, *entry) for entry in known)
        for entries, values, errors, _ in blocks.contents(conn, 1, range(10**10, 10**11)):
            entries, values = blocks.unpack([entries]), np.frombuffer(values, "<f4").reshape(-1, 5)
            assert [known[entry] for entry in entries.tolist()] == list(map(bytes, values))
            assert errors == ((-values).tobytes() if entries["version"][0] % 2 else None)
        scores = {(key, version): score for key, version, score in known}
        for size in (1, 20, 600):
            keys = sorted(10**10 + int(key) for key in draw.choice(700, size, False))
            versions = draw.integers(1, 9, size).tolist()
            expected = [scores.get(name, np.nan) for name in zip(keys, versions, strict=True)]
            np.testing.assert_array_equal(blocks.scores(conn, 1, keys, versions), expected)
        for low, high in [(0, 1), (0.5, 0.5), (-0.0, 0.25), (0.6, 0.4), np.sort(draw.random(2))]:
            bands = [
                np.sort(band["score"])[::-1] for band in blocks.by_score(conn, 1, low, high, 9)
            ]
            within = [score for score in scores.values() if low <= score <= high]
            assert [score for band in bands for score in band] == sorted(within, reverse=True)


def two_models(service):
    pool = service.trained_pool(advice=False)
    service.finish(service.train(pool, force=True, seed=1))
    return pool


def switch(service):
    with service.read() as conn:
        live = models.live(conn, service.pool())
    return promote(service.admin, "engineers", 3 - live.version, "Why")


def disturb(service, draw):
    """Anything that can happen to a pool while a job computes."""
    pool, profile = service.pool(), WEAK | {"skill": draw.randrange(101)}
    match draw.choice(["revise", "revise", "many", "erase", "switch", "explain"]):
        case "revise":
            put(service, pool, Submission(f"c{draw.randrange(420)}", profile))
        case "many":
            put(service, pool, *(Submission(f"c{n}", profile) for n in draw.sample(range(450), 70)))
        case "erase":
            with service.write() as conn:
                pool = pools.lock_exclusive(conn, pool.id)
                erase_keys(conn, service.admin, pool, draw.sample(pool.keys, 5))
        case "switch":
            switch(service)
        case "explain":
            order(service, "rescore", advice=False)


def assert_every_view_is_right(service):
    pool, db = service.pool(), service.app.db
    with service.read() as conn:
        assert not conn.scalars(sa.select(jobs.c.error).filter_by(state="failed")).all()
        live = models.live(conn, pool)
        stored = everything_in(conn, tables.results)
        assert stored == everything_in(conn, tables.ranks)
        batch = profiles.newest(conn, pool.keys, pool.spec)
        why = load(db, live.id).explain(batch.columns)
        assert len({name[:3] for name in stored}) == stored.total()
        assert {name[1] for name in stored} == set(batch.keys)
        for row in range(0, len(batch), 7):
            result = results.current(conn, candidates.by_key(conn, pool, batch.keys[row]))
            assert (result.model, result.profile) == (live.version, batch.versions[row])
            assert result.score == why.scores[row]
            assert list(result.contributions.values()) == pytest.approx(why.values[row], abs=1e-6)
        by_score = sorted(zip(-why.scores, batch.keys, strict=True))
        assert [(-r.score, r.key) for r in ranking.ranked(conn, pool, limit=1000)] == by_score
        assert ranking.sample_scores(conn, pool) == why.scores.tolist()
    table = pd.concat(exports.result_tables(db, pool, live))
    assert table["score"].tolist() == why.scores.tolist()
    np.testing.assert_allclose(table.filter(like="why:"), why.values, atol=1e-6)
    last = {entry.key: entry for entry in whole_feed(service)}
    assert [(last[key].model, last[key].profile) for key in batch.keys] == [
        (live.version, version) for version in batch.versions
    ]


@pytest.mark.parametrize("seed", range(3))
def test_results_are_right_whatever_happens_between_computing_and_storing(
    service, seed, monkeypatch
):
    two_models(service)
    draw, compute, left = random.Random(seed), scoring._compute, [30]

    def interrupted(*arguments):
        found = compute(*arguments)
        while left[0] and draw.random() < 0.6:
            left[0] -= 1
            disturb(service, draw)
            service.drain(most=draw.randrange(3))
        return found

    monkeypatch.setattr(scoring, "_compute", interrupted)
    while left[0]:
        switch(service)
        service.drain()
    assert_every_view_is_right(service)


def test_results_are_right_when_workers_race(on_servers):
    two_models(on_servers)
    draw = random.Random(0)
    with ThreadPoolExecutor(4) as threads:
        draining = []
        for _ in range(40):
            disturb(on_servers, draw)
            draining += [threads.submit(on_servers.drain) for _ in range(2)]
    for done in draining:
        done.result()
    on_servers.drain()
    assert_every_view_is_right(on_servers)


@pytest.mark.parametrize("size", [2, 40])
def test_a_job_goes_on_however_often_others_store_its_results_first(service, monkeypatch, size):
    pool, compute = service.trained_pool(advice=False), scoring._compute
    ids, rivals = [f"new{number}" for number in range(size)], []
    for id_ in ids:
        (stored,), own = put(service, pool, Submission(id_, WEAK))
        rivals.append((stored.key, own))
    job, runner = order(service, "advise", ids, advice=Options()), Runner(service.app, [])

    def overtaken(run, request, model, keys):
        found = compute(run, request, model, keys)
        if run.job.id == job.id:
            runner.run(dict(rivals)[keys[-1]].id)
        return found

    monkeypatch.setattr(scoring, "_compute", overtaken)
    runner.run(job.id)
    runner.stop()
    job = service.job(job)
    assert (job.state, job.attempt) == ("done", 1)
    assert [r.candidate for r in listed_results(service, job) if r.advice] == ids
    assert_every_view_is_right(service)


def test_a_result_is_stored_once_across_a_promotion_and_its_rollback(service, monkeypatch):
    pool = two_models(service)

    def store_it_and_switch_twice():
        _, job = put(service, pool, Submission("b", WEAK))
        cancel_job(service.admin, job.id)  # so that the next block ends on another key
        service.finish(order(service, "explain", ["a", "b"]))
        service.finish(switch(service))
        switch(service)

    once_after_computing(monkeypatch, store_it_and_switch_twice)
    put(service, pool, Submission("a", WEAK))
    service.drain()
    assert_every_view_is_right(service)


def test_a_profile_that_catches_up_with_another_s_version_is_scored_afresh(service, monkeypatch):
    pool = two_models(service)
    service.finish(put(service, pool, Submission("c1", WEAK))[1])
    once_after_computing(monkeypatch, lambda: put(service, pool, Submission("c7", WEAK)))
    service.finish(switch(service))
    assert_every_view_is_right(service)


def test_a_job_whose_profile_is_replaced_reports_the_new_one_and_never_an_older(
    service, monkeypatch
):
    pool, newer = service.trained_pool(), Submission("c1", WEAK | {"skill": 36})
    once_after_computing(monkeypatch, lambda: put(service, pool, newer))
    _, job = put(service, pool, Submission("c1", WEAK))
    service.drain(most=1)
    (result,) = listed_results(service, job)
    assert result.profile == 3
    assert result.advice.changes
