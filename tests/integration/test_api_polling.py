import hmac
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from tests.calling import POOL, WEAK, Caller, trained
from tests.servers import wait_until
from tests.service import SMALL_SPEC, small_history
from whyhire_db.stores.access import receipts
from whyhire_db.stores.jobs import jobs
from whyhire_db.tables import access
from whyhire_db.tables.jobs import job_files
from whyhire_service import jobs as job_cases
from whyhire_service import models
from whyhire_service.queue import waiting

ONCE = {"Idempotency-Key": "marker@example.com"}


@pytest.fixture
def api(embedded):
    return trained(embedded)


def rows(service, table):
    with service.read() as conn:
        return conn.execute(sa.select(table)).all()


def test_an_etag_holds_until_the_job_changes(api):
    sent = api.put(f"{POOL}/candidates/new", {"features": WEAK})
    queued = {"If-None-Match": api.get(sent.location).headers["ETag"]}
    assert api.get(sent.location, headers=queued, status=304).headers["Retry-After"] == "1"
    api.finish(sent)
    done = api.get(sent.location, headers=queued, status=200)
    assert "Retry-After" not in done.headers
    api.get(sent.location, headers={"If-None-Match": done.headers["ETag"]}, status=304)
    result = f"{POOL}/candidates/new/result"
    api.get(result, headers={"If-None-Match": api.get(result).headers["ETag"]}, status=304)


def test_waiters_share_one_connection_and_are_capped(api, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_WAITERS", 20)
    watcher, prefer = api.service.app.watcher, {"Prefer": "respond-async, wait=50"}
    first = api.put(f"{POOL}/candidates/new", {"features": WEAK}, headers={"Prefer": "wait=0.01"})
    assert (first.json["state"], first.headers["Preference-Applied"]) == ("queued", "wait=0.01")
    with ThreadPoolExecutor(20) as threads:
        waits = [threads.submit(api.get, first.location, headers=prefer) for _ in range(19)]
        put = threads.submit(api.put, f"{POOL}/candidates/b", {"features": WEAK}, headers=prefer)
        wait_until(lambda: len(watcher._waiters) == 20)
        assert api.service.app.db.engine.pool.checkedout() <= 1
        assert "Preference-Applied" not in api.get(first.location, headers=prefer).headers
        api.service.drain()
        assert {wait.result(20).json["state"] for wait in waits} == {"done"}
        assert put.result(20).json["result"]["results"][0]["candidate"] == "b"


@pytest.mark.parametrize("told", [True, False])
def test_a_waiter_is_woken_by_pub_sub_or_else_by_the_database(on_servers, monkeypatch, told):
    api, broker = trained(on_servers), on_servers.app.broker
    api.put(f"{POOL}/candidates/a", {"features": WEAK}, headers={"Prefer": "wait=0.01"})
    wait_until(lambda: broker.subscribed)
    if told:
        monkeypatch.setattr(jobs, "unfinished_among", lambda _, ids: set(ids))
    else:
        monkeypatch.setattr(broker, "notify_done", lambda _: None)
    with ThreadPoolExecutor(1) as threads:
        prefer = {"Prefer": "wait=50"}
        put = threads.submit(api.put, f"{POOL}/candidates/b", {"features": WEAK}, headers=prefer)
        wait_until(lambda: api.service.app.watcher._waiters)
        on_servers.drain()
        assert put.result(20).json["result"]["results"][0]["candidate"] == "b"


def test_a_waiter_gets_the_result_of_a_model_that_went_live_meanwhile(service):
    api = trained(service)
    service.finish(service.train(service.pool(), force=True, seed=1))
    with ThreadPoolExecutor(1) as threads:
        prefer = {"Prefer": "wait=50"}
        put = threads.submit(api.put, f"{POOL}/candidates/b", {"features": WEAK}, headers=prefer)
        wait_until(lambda: api.service.app.watcher._waiters)
        models.promote(service.admin, "engineers", 2, "A reason")
        service.drain()
        assert [result["model"] for result in put.result(20).json["result"]["results"]] == [2]


def test_a_repeated_request_has_its_effect_once(service):
    api = trained(service)
    path, body = f"{POOL}/candidates/marker", {"features": WEAK | {"city": "marker"}}
    barrier = threading.Barrier(6)

    def put(_):
        barrier.wait()
        return api.put(path, body, headers=ONCE, status=202).json

    with ThreadPoolExecutor(6) as threads:
        replies = list(threads.map(put, range(6)))
    assert replies == [replies[0]] * 6
    api.put(path, {"features": WEAK}, headers=ONCE, status=422)
    api.put(f"{POOL}/candidates/other", body, headers=ONCE, status=422)
    api.with_role("integration").put(path, body, headers=ONCE, status=200)
    api.delete(path)
    api.put(path, body, headers=ONCE, status=202)
    api.get(path, status=404)  # a late repeat does not bring back someone who was erased
    assert "marker" not in repr(rows(service, access.receipts))


def test_a_refused_request_does_not_use_up_its_key_and_old_keys_expire(api, monkeypatch):
    order = {"kind": "explain", "candidates": ["new"]}
    api.post(f"{POOL}/jobs", order, headers=ONCE, status=404)
    api.put(f"{POOL}/candidates/new", {"features": WEAK})
    first = api.post(f"{POOL}/jobs", order, headers=ONCE).location
    assert api.post(f"{POOL}/jobs", order, headers=ONCE).location == first
    monkeypatch.setattr(receipts, "KEPT_SECONDS", -1)
    with api.service.write() as conn:
        receipts.expire(conn)
    assert api.post(f"{POOL}/jobs", order, headers=ONCE).location != first


def test_a_repeated_upload_is_one_import_and_leaves_no_copy(embedded):
    api = Caller(embedded)
    api.put(POOL, SMALL_SPEC.model_dump(mode="json") | {"id": None})
    file = small_history(5).to_csv(index=False)
    job = api.finish(api.post(f"{POOL}/imports", data=file, headers=ONCE))
    assert api.post(f"{POOL}/imports", data=file, headers=ONCE).json == job
    api.post(f"{POOL}/imports", data=file + "\n", headers=ONCE, status=422)
    api.post(f"{POOL}/imports", data=file, status=409)
    assert rows(embedded, job_files) == []


def test_tickets_keep_the_form_in_which_receipts_are_stored(embedded):
    api = Caller(embedded)
    api.put(POOL, data=SMALL_SPEC.dumps())
    body, file = b'{"kind": "audit"}', small_history(5).to_csv(index=False).encode()
    api.post(f"{POOL}/jobs", data=body, headers={"Idempotency-Key": "a"})
    api.post(f"{POOL}/imports?train=false", data=file, headers={"Idempotency-Key": "b"})

    def sign(content):
        return hmac.digest(api.key.encode(), content, "sha256").hex()

    upload = b"('POST', '/v1/pools/engineers/imports', b'train=false')" + sha256(file).digest()
    assert {row.ticket: row.fingerprint for row in rows(embedded, access.receipts)} == {
        sign(b"a"): sign(b"('POST', '/v1/pools/engineers/jobs', b'')" + body),
        sign(b"b"): sign(upload),
    }


def test_a_committed_job_is_accepted_even_if_it_cannot_be_read_back(api, monkeypatch):
    def fail(*_):
        raise sa.exc.OperationalError("SELECT", None, OSError())

    with monkeypatch.context() as patch:
        patch.setattr(job_cases, "get_job", fail)
        sent = api.put(f"{POOL}/candidates/new", {"features": WEAK}, status=202)
    assert (sent.json["state"], sent.json["stored"][0]["created"]) == ("queued", True)
    api.finish(sent)


def test_a_database_outage_is_503_and_ends_by_itself(on_servers, postgres):
    api = Caller(on_servers)
    api.get("/v1/pools")
    postgres.stop()
    try:
        for path in ("/v1/pools", "/v1/jobs/1", "/readyz"):
            assert api.get(path, status=503).headers["Retry-After"]
        api.get("/healthz")
    finally:
        postgres.start()
    api.get("/v1/pools")


def test_metrics_show_the_queues_durations_and_failures(service):
    api = Caller(service)
    api.put(POOL, data=SMALL_SPEC.dumps())
    api.finish(api.post(f"{POOL}/imports", data="not,the\nright,file"), "failed")
    started = time.time()
    api.post(f"{POOL}/jobs", {"kind": "audit"})
    samples = {
        (sample.name.removeprefix("whyhire_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
    }
    assert (samples["queue_depth", "train"], samples["queue_depth", "single"]) == (1, 0)
    assert 0 < samples["oldest_waiting_job_seconds", "train"] < time.time() - started
    assert samples["jobs_failed", "import"] == samples["jobs_ended", "failed", "import"] == 1
    assert samples["job_duration_seconds", "failed", "import"] > 0
    assert samples["job_duration_seconds_within", "3600", "failed", "import"] == 1
    assert samples["http_request_seconds_count", "/v1/pools/<pool>/jobs", "202", "POST"] >= 1
