import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.service import SMALL_SPEC, small_history
from whyhire import read_table
from whyhire.advice.records import Limit
from whyhire.errors import ConflictError, IntakeError
from whyhire_db.stores.candidates import candidates, ranking
from whyhire_db.stores.jobs import files
from whyhire_db.stores.pools import models
from whyhire_db.stores.results import exports, feed, results
from whyhire_db.stores.results.advice import Options
from whyhire_service import datasets, orders
from whyhire_service.candidates.decisions import Origin
from whyhire_service.candidates.storing import Submission, put_candidates
from whyhire_service.jobs import get_job
from whyhire_service.models import promote
from whyhire_service.queue import submit
from whyhire_training import train
from whyhire_worker.tasks import scoring

WEAK = {"skill": 35, "salary": 120000, "remote": True, "city": "York"}


def put(service, pool, *submissions, **origin):
    return put_candidates(service.admin, pool.name, submissions, Origin("api", **origin))


def listed_results(service, job):
    return get_job(service.admin, job.id).results


def current(service, id_):
    with service.read() as conn:
        return results.current(conn, candidates.get(conn, service.pool(), id_))


def whole_feed(service, after=0):
    entries = []
    with service.read() as conn:
        while (page := feed.read(conn, service.pool(), after, 77)).entries:
            entries += [entry for _, entry in page.entries]
            after = page.next
    return entries


def order(service, *arguments, **options):
    return orders.score(service.admin, "engineers", *arguments, **options)


def once_after_computing(monkeypatch, happening):
    compute = scoring._compute

    def interrupted(*arguments):
        found = compute(*arguments)
        monkeypatch.setattr(scoring, "_compute", compute)
        happening()
        return found

    monkeypatch.setattr(scoring, "_compute", interrupted)


def test_stored_results_equal_the_library_s(service, monkeypatch):
    monkeypatch.setattr(submit, "SLOW_CHUNK", 90)
    pool = service.trained_pool()
    table = read_table(small_history().to_csv(index=False).encode(), SMALL_SPEC)
    model = train(table, SMALL_SPEC)
    with service.read() as conn:
        live = models.live(conn, pool)
    stored = pd.concat(exports.result_tables(service.app.db, pool, live))
    assert stored["id"].tolist() == table.index.tolist()
    np.testing.assert_allclose(stored["score"].to_numpy(float), model.score(table), atol=1e-12)
    np.testing.assert_allclose(stored.filter(like="why:"), model.explain(table).values, atol=1e-6)
    assert stored["advice_status"].tolist() == [a.status for a in model.advise(table)]
    assert sorted(entry.candidate for entry in whole_feed(service)) == sorted(table.index)


def test_a_chunk_is_right_when_profiles_and_results_arrive_while_it_computes(service, monkeypatch):
    pool = service.trained_pool(advice=False)
    service.finish(service.train(pool, force=True, seed=1))
    job = promote(service.admin, pool.name, 2, "A reason")

    def arrive():
        put(service, pool, Submission("c5", WEAK))
        order(service, "advise", ["c9"], advice=Options())
        service.drain(["single"], most=1)
        put(service, pool, Submission("c5", WEAK | {"skill": 36}), Submission("c6", WEAK))
        service.drain(["single"], most=1)

    once_after_computing(monkeypatch, arrive)
    service.finish(job)
    fed = [(e.candidate, e.profile) for e in whole_feed(service, pool.feed_position)]
    unchanged = [(f"c{number}", 1) for number in range(400) if number not in (5, 6)]
    assert sorted(fed) == sorted([*unchanged, ("c5", 2), ("c5", 3), ("c6", 2)])


def test_a_chunk_is_written_in_pieces_after_a_single_job(service, monkeypatch):
    pool = service.trained_pool(advice=False)
    service.finish(put(service, pool, Submission("new", WEAK))[1])
    monkeypatch.setattr(scoring, "_PIECE", 150)
    job = service.finish(service.upload(pool, small_history(400, first=400)))
    with service.read() as conn:
        written = conn.execute(feed.feed.select().order_by("last_position")).all()
    assert [row.last_position - row.first_position + 1 for row in written[-3:]] == [150, 150, 100]
    assert job.computed == 400


def test_a_new_profile_gets_one_job_and_the_same_profile_none(service):
    pool = service.trained_pool()
    (stored,), job = put(service, pool, Submission("new", WEAK))
    (result,) = listed_results(service, service.finish(job))
    assert stored.created
    assert result == current(service, "new")
    assert not result.recommended
    assert result.advice.changes
    assert expit(result.base_value + sum(result.contributions.values())) == pytest.approx(
        result.score
    )
    assert put(service, pool, Submission("new", WEAK | {"skill": "35.0"}))[1] is None
    service.finish(put(service, pool, Submission("new", WEAK | result.advice.changes))[1])
    followed = current(service, "new")
    assert (followed.profile, followed.recommended) == (2, True)
    assert followed.score == pytest.approx(result.advice.score)


def test_unchanged_profiles_are_not_computed_again(service):
    pool = service.trained_pool()
    assert service.finish(order(service, "rescore")).computed == 0
    frame = small_history()
    frame.loc[[3, 200], "skill"] = 101 - frame.loc[[3, 200], "skill"].clip(1)
    job = service.finish(service.upload(pool, frame))
    assert (job.result["updated"], job.result["unchanged"], job.computed) == (2, 398, 2)
    assert [entry.candidate for entry in whole_feed(service, pool.feed_position)] == ["c3", "c200"]
    assert service.pool().outcomes_recorded == 400


def test_advice_under_a_request_s_limits_leaves_the_default_alone(service):
    pool = service.trained_pool()
    service.finish(put(service, pool, Submission("new", WEAK))[1])
    before = current(service, "new").advice
    frozen = Options(limits={name: Limit(freeze=True) for name in before.changes})
    job = service.finish(order(service, "advise", ["new"], advice=frozen))
    (result,) = listed_results(service, job)
    assert not result.advice.changes.keys() & before.changes.keys()
    assert current(service, "new").advice == before


def test_an_estimated_explanation_is_stored_beside_the_exact_one(service):
    service.trained_pool()
    job = service.finish(order(service, "explain", ["c2", "c1"], method="sampling"))
    found = listed_results(service, job)
    assert [(r.candidate, r.method, r.exact) for r in found] == [
        ("c2", "sampling", False),
        ("c1", "sampling", False),
    ]
    assert current(service, "c1").method == "exact"


def test_training_sees_each_decision_with_its_own_profile_and_no_automatic_one(service):
    pool = service.trained_pool()
    put(service, pool, Submission("a", WEAK, outcome="no"))
    put(service, pool, Submission("a", WEAK | {"skill": 99}, outcome="no"))
    put(service, pool, Submission("b", WEAK, outcome="yes"), automatic=True)
    put(service, pool, Submission("c0", outcome=small_history()["hired"][0] == "no"))
    with service.read() as conn:
        past = datasets.for_training(conn, service.pool(), SMALL_SPEC)
    assert past.table.loc["a", "skill"] == 35
    assert past.table.loc["b", "hired"] is pd.NA
    assert past.decided_with_score == 1


def test_a_batch_with_one_bad_candidate_stores_none(service):
    pool = service.create()
    with pytest.raises(IntakeError, match=r"(?s)'b'.*skill"):
        put(service, pool, Submission("a", WEAK), Submission("b", WEAK | {"skill": "high"}))
    assert service.pool().size == 0


def test_bad_rows_are_reported_and_the_upload_is_deleted(service):
    frame = small_history(60).astype({"skill": object})
    frame.loc[4, "skill"] = "high"
    job = service.finish(service.upload(service.create(), frame))
    with service.read() as conn:
        (bad,) = files.rejections(conn, job.id)
        assert conn.execute(files.job_files.select()).first() is None
    assert (bad.id, bad.column) == ("c4", "skill")
    assert (job.result["created"], job.result["rejected"]) == (59, 1)


def test_a_second_file_without_ids_is_refused(service):
    pool = service.create(SMALL_SPEC.model_copy(update={"id": None}))
    first, second = (service.upload(pool, small_history(60, seed)) for seed in (1, 2))
    service.finish(first)
    assert "no id column" in service.job(second).error
    with pytest.raises(ConflictError, match="Set id"):
        service.upload(pool, small_history(60))


def test_pages_of_the_ranking_equal_a_full_sort(service):
    pool = service.trained_pool()
    everyone = sorted(whole_feed(service), key=lambda result: (-result.score, result.key))
    with service.read() as conn:
        for recommended in (None, True, False):
            listed, after = [], None
            while page := ranking.ranked(
                conn, pool, limit=37, after=after, recommended=recommended
            ):
                listed += [row.id for row in page]
                after = page[-1].score, page[-1].key
            assert listed == [r.candidate for r in everyone if recommended in (None, r.recommended)]
        assert [row.id for row in ranking.newest(conn, pool, search="C399@ EXAMPLE")] == ["c399"]
        assert ranking.newest(conn, pool, search="%") == []


def test_a_what_if_stores_nothing_and_forgets_its_values(service):
    pool = service.trained_pool()
    service.finish(put(service, pool, Submission("new", WEAK))[1])
    job = orders.what_if(service.admin, pool.name, "new", {"skill": 95, "remote": "no"})
    job = service.finish(job)
    assert (job.request, current(service, "new").profile) == (None, 1)
    service.finish(put(service, pool, Submission("new", WEAK | {"skill": 95, "remote": False}))[1])
    assert job.result["score"] == pytest.approx(current(service, "new").score)
