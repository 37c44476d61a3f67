import os
import select
import signal
from concurrent.futures import ThreadPoolExecutor

from tests.faults import errands
from tests.faults.errands import send
from tests.servers import wait_until
from whyhire_service.queue.broker import QUEUES, make_celery
from whyhire_service.queue.sweeper import sweep


def test_few_senders_wait_for_a_frozen_redis_and_no_job_is_lost(on_servers, redis_server, caplog):
    redis_server.process.send_signal(signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(100) as threads:
            sent = list(threads.map(send, [on_servers] * 100))
    finally:
        redis_server.process.send_signal(signal.SIGCONT)
    assert 0 < caplog.text.count("took no message") <= 20
    assert {on_servers.job(job).state for job in sent} == {"queued"}
    redis_server.wipe()
    wait_until(lambda: sweep(on_servers.app) or on_servers.app.broker.depth("single") == 100, 20)


def test_a_broker_behind_tls_must_show_a_valid_certificate(embedded):
    settings = embedded.settings.model_copy(update={"broker_url": "rediss://127.0.0.1:1/0"})
    connection = make_celery(settings, fail_fast=True).connection_for_write()  # not yet connected
    assert connection.ssl == {"ssl_cert_reqs": "required"}


def test_the_embedded_broker_rings_and_a_worker_answers(embedded):
    with embedded.process("worker", "--queue=single") as worker:
        try:
            bell = embedded.settings.home / "broker/single/bell"
            wait_until(bell.is_fifo, what="the worker")
            pipe = os.open(bell, os.O_RDONLY | os.O_NONBLOCK)
            worker.send_signal(signal.SIGSTOP)
            job = send(embedded)
            assert select.select([pipe], [], [], 10)[0]
            worker.send_signal(signal.SIGCONT)
            assert embedded.wait(job, 60).finished
            wait_until(lambda: not select.select([pipe], [], [], 0)[0], 10)
            os.close(pipe)
        finally:
            worker.send_signal(signal.SIGCONT)


def test_a_job_past_its_time_limit_is_stopped_and_the_worker_goes_on(
    service, monkeypatch, tmp_path
):
    with monkeypatch.context() as patch:
        patch.setitem(QUEUES, "single", 1)
        stuck = send(service, until=tmp_path / "never")
    with errands.worker(service):
        assert service.wait(send(service), 60).state == "done"
    assert service.job(stuck).state == "running"  # until its lease ends
