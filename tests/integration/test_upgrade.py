"""The upgrade from the first release: specs lose its defaults, and each pool is retrained once."""

import sqlite3
from contextlib import ExitStack, closing

import pytest

from tests.calling import POOL, Caller
from tests.integration.test_released import FAIR, unpacked
from tests.operating import opened
from whyhire.audit.verdict import Verdict
from whyhire_db.migrations import upgrade
from whyhire_service.queue.sweeper import sweep
from whyhire_worker.tasks import training


@pytest.fixture
def upgraded(tmp_path):
    """Opens the released SQLite store, after this SQL has edited it."""

    def open_store(script=""):
        (file := tmp_path / "whyhire.db").write_bytes(unpacked("sqlite.db"))
        with closing(sqlite3.connect(file)) as conn:
            conn.executescript(script)
        return Caller(stack.enter_context(opened(tmp_path, f"sqlite:///{file}")))

    with ExitStack() as stack:
        yield open_store


def retrainings(api, pool=POOL):
    jobs = api.get(f"{pool}/jobs").json["jobs"]
    return [job for job in jobs if (job["kind"], job["state"]) == ("train", "queued")]


def test_the_old_default_sizes_are_left_to_training_and_a_users_own_are_kept(upgraded):
    api = upgraded("""
        UPDATE pools SET spec = json_set(spec, '$.model.iterations', 300) WHERE name = 'engineers';
        UPDATE pools SET spec = json_set(spec, '$.model.depth', 6) WHERE name = 'analysts';
    """)
    settings = [api.get(pool).json["spec"]["model"] for pool in (POOL, FAIR)]
    assert [(s["iterations"], s["depth"]) for s in settings] == [(None, 3), (30, None)]


def test_one_retraining_is_queued_with_its_reason_and_the_sweep_sends_it(upgraded):
    api = upgraded()
    upgrade(api.service.app.db)
    [job] = retrainings(api)
    assert "blank" in job["stage"]
    sweep(api.service.app)
    assert api.service.app.broker.depth("train") == 2


def test_an_imported_model_is_not_retrained_and_can_now_advise(upgraded):
    api = upgraded("""
        UPDATE models SET card = json_set(card, '$.origin', 'imported', '$.advice_method', NULL)
        WHERE pool_id = 1;
    """)
    assert (len(retrainings(api)), len(retrainings(api, FAIR))) == (0, 1)
    assert api.get(f"{POOL}/models/2").json["advice_method"] == "greedy"


@pytest.mark.parametrize(
    ("chosen", "passes", "live"), [(False, True, 4), (False, False, 2), (True, True, 2)]
)
def test_the_new_model_goes_live_only_past_the_gate_and_over_no_persons_choice(
    upgraded, monkeypatch, chosen, passes, live
):
    monkeypatch.setattr(training, "gate", lambda *_: Verdict(promote=passes, reasons=("Judged.",)))
    api = upgraded(f"UPDATE promotions SET manual = {chosen}")
    [queued] = retrainings(api)
    api.service.drain()
    job = api.get(f"/v1/jobs/{queued['id']}").json
    assert (job["result"]["model"], api.get(POOL).json["live_model"]) == (4, live)
    assert job["result"]["reasons"][-2:] == ["Judged.", queued["stage"]]
    assert ("a person chose" in job["result"]["reasons"][0]) == chosen


def test_a_released_model_takes_a_new_threshold(upgraded):
    api = upgraded()
    before = api.get(f"{POOL}/candidates/c1/result").json
    api.finish(api.post(f"{POOL}/threshold", {"threshold": 0.9, "reason": "Fewer places"}))
    after = api.get(f"{POOL}/candidates/c1/result").json
    assert (after["score"], after["threshold"]) == (pytest.approx(before["score"]), 0.9)
