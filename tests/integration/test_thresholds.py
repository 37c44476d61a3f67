"""A person's change of threshold: no refit, a version of its own, and a choice that stands."""

import pytest

from tests.calling import POOL
from tests.pool_client import PoolClient, history


@pytest.fixture
def pool(embedded):
    pool = PoolClient(embedded)
    pool.set_spec()
    pool.go_live(history(300))
    return pool


def ask(pool, status=202, **cut_off):
    return pool.api.post(f"{POOL}/threshold", {"reason": "Fewer places"} | cut_off, status)


def change(pool, **cut_off):
    return pool.api.finish(ask(pool, **cut_off))["result"]


def roll_back(pool):
    pool.api.finish(pool.api.post(f"{POOL}/rollback", {"reason": "Undo"}))


def cut_off(pool):
    spec = pool.get()["spec"]
    return spec["threshold"], spec["recommend"]


def test_a_new_threshold_moves_recommendations_and_no_score(pool):
    scores, before = pool.listed("score"), pool.get("/models/1")
    assert change(pool, threshold=0.8)["model"] == 2
    assert pool.listed("score") == scores
    assert pool.listed("recommended") == {id_: score >= 0.8 for id_, score in scores.items()}
    after = pool.get("/models/2")
    assert (after["live"], after["threshold"], after["threshold_of"]) == (True, 0.8, 1)
    assert after["evaluation"]["roc_auc"] == before["evaluation"]["roc_auc"]
    assert after["evaluation"]["positive"]["recall"] < before["evaluation"]["positive"]["recall"]
    advised = [entry["advice"] for entry in pool.api.feed()[0] if entry["model"] == 2]
    assert min(advice["score"] for advice in advised if advice["changes"]) >= 0.8
    promotion = pool.get("/models")["promotions"][-1]
    assert (promotion["manual"], promotion["reason"]) == (True, "Fewer places")
    assert promotion["actor"].startswith("key:")


def test_a_share_sets_the_threshold_that_recommends_it(pool):
    change(pool, recommend=0.15)
    assert sum(pool.listed("recommended").values()) == pytest.approx(45, abs=3)


def test_later_trainings_keep_the_choice_and_rollbacks_undo_it(pool):
    change(pool, threshold=0.8)
    assert pool.api.run(kind="train")["skipped"]
    pool.go_live(history(100, first=300))
    assert pool.get("/models/3")["threshold"] == 0.8
    roll_back(pool)
    assert cut_off(pool) == (0.8, None)
    roll_back(pool)
    assert (cut_off(pool), pool.result("c1")["threshold"]) == ((0.5, None), 0.5)
    pool.api.finish(pool.promote(3))
    assert cut_off(pool) == (0.8, None)


def test_an_undone_change_is_no_reason_to_retrain(pool):
    change(pool, recommend=0.2)
    roll_back(pool)
    assert pool.api.run(kind="train")["skipped"]


def test_a_rollback_leaves_a_threshold_that_only_the_spec_set(pool):
    pool.set_spec(threshold=0.7)
    pool.go_live()
    roll_back(pool)
    assert cut_off(pool) == (0.7, None)


def test_a_threshold_changes_after_the_spec_has_moved_on(pool):
    pool.set_spec({"degree": None}, protected=None)
    change(pool, threshold=0.6)
    assert "degree" in pool.get("/models/2")["spec"]["features"]
    assert "degree" not in pool.get()["spec"]["features"]


def test_a_threshold_chosen_for_one_model_is_not_put_on_another(pool):
    pool.go_live()
    accepted = ask(pool, threshold=0.8)
    pool.promote(1)
    pool.service.drain()
    job = pool.api.get(accepted.location).json
    assert (job["state"], cut_off(pool)) == ("failed", (0.5, None))
    assert "Another model has gone live" in job["error"]
    assert len(pool.get("/models")["models"]) == 2


def test_a_bad_request_is_refused_by_its_cause(embedded):
    pool = PoolClient(embedded)
    pool.set_spec()
    for given, status, cause in (
        ({}, 422, "either"),
        ({"threshold": 0.5, "recommend": 0.5}, 422, "either"),
        ({"threshold": 60}, 422, "The threshold must be above 0 and below 1"),
        ({"recommend": 0}, 422, "The share to recommend must be"),
        ({"threshold": 0.5, "reason": " "}, 422, "reason"),
        ({"threshold": 0.5}, 409, "no live model"),
    ):
        assert cause in ask(pool, status, **given).json["detail"]
    assert pool.get("/jobs")["jobs"] == []
