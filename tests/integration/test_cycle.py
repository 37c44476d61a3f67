import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from catboost import CatBoostClassifier

from tests.integration.test_scoring import WEAK, current, order, put, whole_feed
from tests.servers import wait_until
from tests.service import SMALL_SPEC, small_history
from whyhire import Spec
from whyhire.errors import ConflictError
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.pools import audits, models, pools
from whyhire_db.stores.results.advice import Options
from whyhire_service import models as use_cases
from whyhire_service.candidates.storing import Submission
from whyhire_service.imports import import_model
from whyhire_service.pools.pools import change_settings
from whyhire_service.schedule import fire_due


def configure(service, pool, **settings):
    change_settings(service.admin, pool.name, settings)


def scheduled(service, pool, kind):
    with service.read() as conn:
        return [j for j in jobs.recent(conn, pool.id, kinds=[kind]) if j.actor == "the schedule"]


def promote(service, version):
    return use_cases.promote(service.admin, "engineers", version, "A reason")


def respec(spec=SMALL_SPEC, **changes):
    return Spec.parse(spec.model_dump() | changes)


def test_two_schedulers_fire_a_slot_once_and_missed_slots_run_once(service):
    pool = service.create()
    put(service, pool, Submission("a", WEAK, outcome="no"))
    fire_due(service.app)
    assert scheduled(service, pool, "train") == []
    after_downtime = time.time() + 70 * 86400
    with ThreadPoolExecutor(2) as schedulers:
        list(schedulers.map(fire_due, [service.app] * 2, [after_downtime] * 2))
    service.drain()
    fire_due(service.app, after_downtime)
    assert [len(scheduled(service, pool, kind)) for kind in ("train", "audit")] == [1, 1]
    fire_due(service.app, after_downtime + 7 * 86400)
    assert len(scheduled(service, pool, "train")) == 2


def test_a_schedule_follows_its_time_zone(embedded):
    pool = embedded.create()
    put(embedded, pool, Submission("a", WEAK, outcome="no"))
    configure(embedded, pool, retrain="0 9 1 7 *", audit=None, time_zone="America/New_York")
    nine_there = datetime(2090, 7, 1, 13, tzinfo=UTC).timestamp()
    with embedded.write() as conn:
        pools.update(conn, pool.id, scheduled_since=nine_there - 86400)
    fire_due(embedded.app, nine_there - 1)
    assert scheduled(embedded, pool, "train") == []
    fire_due(embedded.app, nine_there)
    assert len(scheduled(embedded, pool, "train")) == 1


def test_retraining_is_skipped_without_new_outcomes(embedded):
    pool = embedded.trained_pool()
    put(embedded, pool, Submission("a", WEAK, outcome="yes"), automatic=True)
    assert embedded.finish(embedded.train(pool)).result["skipped"]
    put(embedded, pool, Submission("b", WEAK, outcome="no"))
    result = embedded.finish(embedded.train(pool)).result
    assert (result["model"], result["promoted"]) == (2, False)  # 400 outcomes are thin evidence


def test_a_rollback_reaches_the_feed_with_nothing_computed(service):
    pool = service.trained_pool()
    first = current(service, "c1")
    service.finish(service.train(pool, force=True, seed=1))
    assert service.finish(promote(service, 2)).computed == 400
    assert service.finish(promote(service, None)).computed == 0
    assert [entry.model for entry in whole_feed(service)] == [1] * 400 + [2] * 400 + [1] * 400
    assert current(service, "c1") == first
    with service.read() as conn:
        assert [(p.version, p.manual) for p in models.history(conn, pool)] == [
            (1, False),
            (2, True),
            (1, True),
        ]
    with pytest.raises(ConflictError, match="nothing to go back to"):
        promote(service, None)


def test_a_promotion_cancels_bulk_work_for_the_old_model_and_spares_single_jobs(embedded):
    pool = embedded.trained_pool(advice=False)
    embedded.finish(embedded.train(pool, force=True, seed=1))
    bulk = order(embedded, "advise", advice=Options())
    embedded.drain(most=1)
    single = order(embedded, "advise", ["c1"], advice=Options())
    embedded.finish(promote(embedded, 2))
    assert (embedded.job(bulk).state, embedded.job(bulk).error) == (
        "cancelled",
        "Model version 2 went live.",
    )
    assert embedded.job(single).result["model"] == 2


def test_a_changed_spec_takes_effect_through_a_new_model(service):
    pool = service.trained_pool()
    service.finish(put(service, pool, Submission("before", WEAK))[1])
    kept = {name: f for name, f in SMALL_SPEC.model_dump()["features"].items() if name != "salary"}
    service.create(respec(features=kept | {"years": {"kind": "integer"}}))
    service.finish(put(service, pool, Submission("during", WEAK | {"years": 3}))[1])
    assert current(service, "during").score == current(service, "before").score
    service.finish(service.train(pool))
    service.finish(promote(service, 2))
    assert list(current(service, "c1").contributions) == ["skill", "remote", "city", "years"]
    put(service, pool, Submission("after", {"skill": 50}))
    with pytest.raises(ConflictError, match="'salary', and newer profiles were stored without"):
        promote(service, 1)


def test_real_workers_promote_a_good_challenger_and_hold_a_biased_and_a_worse_one(on_servers):
    service, spec = on_servers, respec(model={"iterations": 60, "depth": 3})

    def history(rows, seed, first):
        frame = small_history(rows, seed, first)
        frame["remote"] = np.where(frame["sex"] == "Female", "yes", "no")  # a proxy, so far unused
        return frame

    good, biased, worse = (history(6000, 1, 3000) for _ in range(3))
    biased.loc[(biased["sex"] == "Female") & (biased["skill"] < 80), "hired"] = "no"
    pools_ = {}
    for name, news in {"good": good, "biased": biased, "worse": worse}.items():
        pool = pools_[name] = service.trained_pool(
            history(3000, 0, 0), respec(spec, name=name), advice=name == "good"
        )
        service.finish(service.upload(pool, news, advice=False))
        configure(service, pool, retrain="* * * * *", audit=None, bulk_advice=False)
        with service.write() as conn:
            pools.update(conn, pool.id, scheduled_since=time.time() - 120)
    service.create(respec(name="worse", model={"iterations": 1, "depth": 1}))

    with service.process("scheduler"), service.process("worker"):
        for pool in pools_.values():
            job = wait_until(lambda pool=pool: scheduled(service, pool, "train"))[-1]
            assert service.wait(job).state == "done"

    with service.read() as conn:
        cards = {name: models.get(conn, pool, 2).card for name, pool in pools_.items()}
        live = {name: models.live(conn, pools.get(conn, name)).version for name in pools_}
        assert audits.latest(conn, pools.get(conn, "good")).audit.verdict.promote
    assert live == {"good": 2, "biased": 1, "worse": 1}
    assert "biased" in cards["biased"].verdict.holds
    assert "worse" in cards["worse"].verdict.holds
    assert cards["good"].verdict.advice_still_passing > 0.5
    assert scheduled(service, pools_["good"], "train")[-1].computed == 9000


@pytest.mark.parametrize("columns", [["skill", "city", "remote"], ["skill", "sex"]])
def test_an_imported_model_scores_as_catboost_does_unless_it_takes_a_protected_column(
    embedded, tmp_path, columns
):
    frame = small_history(150).fillna({"city": "Bath"})
    frame["hired"] = np.where((frame["city"] < "I") ^ (frame["remote"] == "yes"), "yes", "no")
    theirs = CatBoostClassifier(
        8, depth=3, one_hot_max_size=1, max_ctr_complexity=4, verbose=0, allow_writing_files=False
    )
    theirs.fit(frame[columns], frame["hired"] == "yes", cat_features=columns[1:])
    theirs.save_model(tmp_path / "theirs.cbm")
    features = {
        "skill": {"kind": "integer"},
        "city": {"kind": "category"},
        "remote": {"kind": "category", "change": "any"},
    }
    pool = embedded.create(respec(features=features))
    embedded.finish(embedded.upload(pool, frame))
    with (tmp_path / "theirs.cbm").open("rb") as file:
        job = import_model(embedded.admin, pool.name, file)
    result = embedded.finish(job).result
    if "sex" in columns:
        with embedded.read() as conn:
            assert audits.get(conn, pool, result["audit"]).audit.swaps
        with pytest.raises(ConflictError, match="protected attribute 'sex'"):
            promote(embedded, 1)
    else:
        scores = {entry.candidate: entry.score for entry in whole_feed(embedded)}
        np.testing.assert_allclose(
            [scores[id_] for id_ in frame["id"]], theirs.predict_proba(frame[columns])[:, 1]
        )
        assert current(embedded, "c1").method == "kernel"
        given = [entry.advice for entry in whole_feed(embedded) if not entry.recommended]
        assert {(advice.method, advice.status) for advice in given} == {("greedy", "found")}
