"""Whatever stops a job, whoever lacks a result gets one, and a live worker keeps its job."""

import time

import pytest
import sqlalchemy as sa

from tests.calling import POOL
from tests.operating import scheduler_pass
from tests.pool_client import history

NEWCOMERS = history(30, first=200)


def cancel_while_scoring(pool, start):
    """A pause holds the job at the point where only its scoring is left."""
    pool.api.post(f"{POOL}/pause")
    job = start().location
    pool.service.drain()
    assert pool.api.post(f"{job}/cancel").json["state"] == "cancelled"
    with pool.service.write() as conn:  # resuming would itself score them
        conn.execute(sa.text("UPDATE pools SET paused = false"))
    return job


def unscored(pool):
    return [id_ for id_, score in pool.listed("score").items() if score is None]


def run_the_scheduler(pool):
    scheduler_pass(pool.service)
    pool.service.drain()


@pytest.mark.parametrize("then", ["retry", "send again", "resume", "scheduler"])
def test_an_import_cancelled_while_scoring_leaves_nobody_unscored(live, then):
    job = cancel_while_scoring(live, lambda: live.upload(NEWCOMERS))
    assert len(unscored(live)) == 30
    if then == "retry":
        live.api.finish(live.api.post(f"{job}/retry"))
    elif then == "send again":
        live.send(NEWCOMERS)
    elif then == "resume":
        live.api.post(f"{POOL}/resume")
        live.service.drain()
    else:
        run_the_scheduler(live)
    assert unscored(live) == []


@pytest.mark.parametrize("then", ["retry", "scheduler"])
def test_a_training_cancelled_after_its_promotion_leaves_nobody_unscored(pool, then):
    pool.send(history())
    job = cancel_while_scoring(pool, lambda: pool.api.post(f"{POOL}/jobs", {"kind": "train"}))
    assert (pool.get()["live_model"], len(unscored(pool))) == (1, 200)
    if then == "retry":
        pool.api.finish(pool.api.post(f"{job}/retry"))
    else:
        run_the_scheduler(pool)
    assert unscored(pool) == []
    assert len(pool.get("/models")["models"]) == 1


def test_no_score_waits_for_a_gpu_worker(live):
    cancel_while_scoring(live, lambda: live.upload(NEWCOMERS))
    live.api.post(f"{POOL}/jobs", {"kind": "advise", "method": "countergan"})
    scheduler_pass(live.service)
    live.service.drain(queues=["bulk"])
    assert unscored(live) == []


def test_the_scheduler_queues_nothing_when_everyone_is_scored(live):
    before = live.get("/jobs")
    scheduler_pass(live.service)
    assert live.get("/jobs") == before


@pytest.mark.parametrize(("renews", "state"), [(True, "running"), (False, "queued")])
def test_a_job_is_taken_from_its_worker_only_if_the_lease_is_still_expired(pool, renews, state):
    job = pool.upload(history(5))
    with pool.service.write() as conn:
        claim = "UPDATE jobs SET state = 'running', attempt = 1, lease_until = :expired"
        conn.execute(sa.text(claim), {"expired": time.time() - 1})
    releases = []

    def renew_just_before(conn, cursor, statement, *_):
        if statement.startswith("UPDATE jobs") and "lease_until" in statement:
            releases.append(statement)
            if renews:
                cursor.execute(f"UPDATE jobs SET lease_until = {time.time() + 600}")

    sa.event.listen(sa.Engine, "before_cursor_execute", renew_just_before)
    try:
        scheduler_pass(pool.service)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", renew_just_before)
    assert releases
    assert pool.api.get(job.location).json["state"] == state
