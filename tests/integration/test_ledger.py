import time
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.integration.test_scoring import WEAK, order, put, whole_feed
from whyhire.errors import ConflictError
from whyhire_db.migrations import HEAD, upgrade
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.jobs.jobs import LostClaimError
from whyhire_db.stores.pools import log
from whyhire_db.stores.results.advice import Options
from whyhire_db.tables import metadata
from whyhire_service.candidates.storing import Submission
from whyhire_service.jobs import cancel_job, get_job, retry_job
from whyhire_service.pools.pools import set_paused
from whyhire_service.queue import submit
from whyhire_service.queue.broker import make_celery
from whyhire_service.queue.requests import Scoring
from whyhire_service.queue.sweeper import sweep
from whyhire_worker import scheduler
from whyhire_worker.runner import Run
from whyhire_worker.tasks import scoring


def claim(service, job, lease=-1):
    with service.write() as conn:
        return jobs.claim(conn, job.id, lease)


def blocked_reason(service, job):
    return get_job(service.admin, job.id).blocked_reason


def test_the_migrations_build_exactly_the_schema(service):
    with service.read() as conn:
        migrated = MigrationContext.configure(conn, opts={"compare_server_default": True})
        assert migrated.get_current_revision() == HEAD
        assert compare_metadata(migrated, metadata) == []
        inspector = sa.inspect(conn)  # Alembic compares no primary keys
        for table in metadata.sorted_tables:
            built = inspector.get_pk_constraint(table.name)["constrained_columns"]
            assert built == table.primary_key.columns.keys(), table.name


def test_a_later_release_s_database_is_refused(embedded):
    with embedded.write() as conn:
        conn.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ConflictError, match="later release"):
        upgrade(embedded.app.db)


@pytest.mark.parametrize("change", ["DELETE FROM log", "UPDATE log SET actor = 'nobody'"])
def test_the_log_is_append_only(service, change):
    service.create()
    with pytest.raises(sa.exc.DBAPIError, match="append-only"), service.write() as conn:
        conn.exec_driver_sql(change)
    with service.read() as conn:
        assert [(e.actor, e.action) for e in log.entries(conn)] == [("test", "pool.created")]


def test_a_worker_whose_lease_ran_out_stores_nothing(service):
    pool = service.trained_pool()
    _, job = put(service, pool, Submission("new", WEAK))
    stalled = claim(service, job)
    assert claim(service, job) is None
    sweep(service.app)
    with pytest.raises(LostClaimError):
        scoring.work(Run(service.app, stalled), Scoring.model_validate(job.request))
    assert whole_feed(service, pool.feed_position) == []
    assert service.finish(job).attempt == 2
    assert [entry.candidate for entry in whole_feed(service, pool.feed_position)] == ["new"]


@pytest.mark.parametrize(("outages", "state"), [(5, "done"), (50, "failed")])
def test_losing_the_database_counts_against_a_job_only_when_it_never_ends(
    service, monkeypatch, outages, state
):
    _, job = put(service, service.trained_pool(), Submission("new", WEAK))

    def failing(function, times):
        left = iter(range(times))

        def call(*arguments, **options):
            if next(left, None) is not None:
                raise sa.exc.OperationalError(None, None, OSError())
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(scoring, "_store", failing(scoring._store, outages))
    monkeypatch.setattr(jobs, "release", failing(jobs.release, 2))
    service.drain()
    job = service.job(job)
    assert (job.state, job.attempt) == (state, 6 if state == "done" else 12)


def test_workers_get_time_to_renew_their_leases_after_an_outage(embedded, monkeypatch):
    now, database_up = [0.0], [True]

    def show_life(_):
        if not database_up[0]:
            raise sa.exc.OperationalError(None, None, OSError())

    def state_at(moment):
        now[0] = moment
        beat.tick()
        return embedded.job(job).state

    monkeypatch.setattr(scheduler, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(scheduler, "CHORES", {show_life: 1, scheduler.expire_leases: 1})
    app = make_celery(embedded.settings, fail_fast=True)
    app.conf.whyhire_settings = embedded.settings
    beat, job = scheduler.LedgerScheduler(app), embedded.train(embedded.create())
    claim(embedded, job)
    assert state_at(1) == "running"
    database_up[0] = False
    assert state_at(100) == "running"
    database_up[0] = True
    assert [state_at(110), state_at(116)] == ["running", "queued"]


def test_a_job_fails_after_three_expired_leases_and_can_be_retried(service):
    job = service.train(service.create())
    for _ in range(3):
        assert claim(service, job)
        sweep(service.app)
    job = service.job(job)
    assert (job.state, "3 attempts" in job.error) == ("failed", True)
    assert retry_job(service.admin, job.id).state == "queued"
    service.drain()
    assert "Too few outcomes" in service.job(job).error


def test_a_cancelled_bulk_job_keeps_its_work_and_resumes(service, monkeypatch):
    service.trained_pool(advice=False)
    monkeypatch.setattr(submit, "SLOW_CHUNK", 100)
    job = order(service, "explain", method="sampling")
    service.drain(most=2)
    job = service.job(job)
    assert (job.state, job.progress, job.computed) == ("running", 0.25, 100)
    assert job.seconds_left > 0
    job = cancel_job(service.admin, job.id).job
    service.drain()
    assert service.job(job).computed == 100
    assert service.finish(retry_job(service.admin, job.id)).computed == 400


def test_jobs_wait_while_a_pool_is_paused_and_say_so(service):
    pool = service.trained_pool()
    set_paused(service.admin, pool.name, True)
    _, job = put(service, pool, Submission("new", WEAK))
    assert claim(service, job) is None
    assert "paused" in blocked_reason(service, job)
    set_paused(service.admin, pool.name, False)
    assert service.finish(job).computed == 1


def test_a_missing_gpu_worker_holds_up_only_neural_advice(embedded):
    pool = embedded.trained_pool()
    neural = order(embedded, "advise", ["c1"], advice=Options(method="countergan"))
    _, exact = put(embedded, pool, Submission("new", WEAK))
    embedded.drain(["single", "bulk", "train"])
    assert embedded.job(exact).state == "done"
    assert "gpu queue" in blocked_reason(embedded, neural)


def test_a_job_whose_message_was_lost_is_published_again(service, monkeypatch):
    broker = service.app.broker
    with monkeypatch.context() as patch:
        patch.setattr(broker, "publish", lambda jobs: None)
        service.train(service.create())
    assert broker.depth("train") == 0
    later = time.time() + 5
    monkeypatch.setattr(time, "time", lambda: later)
    sweep(service.app)
    sweep(service.app)
    assert broker.depth("train") == 1
