"""Real worker processes, on both brokers."""

import os
import signal
import time

import psutil
import redis

from tests.faults.errands import send, worker
from tests.servers import wait_until

RUBBISH = [
    b"not JSON",
    b"\xff\xfe",
    b"[]",
    b"{}",
    b'{"properties": {"delivery_tag": "1"}, "body": "x"}',
    b'{"properties": {"delivery_tag": "2", "delivery_info": {}, "body_encoding": "base64"},'
    b' "body": "gAQ=", "content-type": "application/x-python-serialize", "headers": {}}',
    b'{"properties": {"delivery_tag": "3", "delivery_info": {}}, "body": "[[], {}, {}]",'
    b' "content-type": "application/json", "headers": {"task": "whyhire.run"}}',
]


def running(service, job):
    wait_until(lambda: service.job(job).state == "running", what="the job to start")


def test_single_jobs_overtake_bulk_ones_and_shutdown_finishes_the_job_in_hand(service, tmp_path):
    with worker(service) as process:
        running(service, send(service, "bulk", until=tmp_path / "first"))
        sent = [send(service, queue) for queue in ["train", "bulk", "bulk", "single", "single"]]
        (tmp_path / "first").touch()
        started = [service.wait(job).started_at for job in sent]
        assert sorted(range(5), key=started.__getitem__) == [3, 4, 1, 2, 0]

        in_hand, waiting = send(service, until=tmp_path / "second"), send(service)
        running(service, in_hand)
        process.terminate()
        time.sleep(0.5)
        assert process.poll() is None
        (tmp_path / "second").touch()
        assert process.wait(30) == 0
    assert (service.job(in_hand).state, service.job(in_hand).attempt) == ("done", 1)
    assert service.job(waiting).state == "queued"


def test_a_worker_outlives_its_children_and_they_do_not_outlive_it(service, tmp_path):
    with worker(service) as process:
        idle = service.wait(send(service)).result["pid"]
        time.sleep(0.2)
        os.kill(idle, signal.SIGKILL)
        wait_until(lambda: not psutil.pid_exists(idle), what="the child to be reaped")
        busy = service.wait(send(service), 20).result["pid"]
        running(service, send(service, until=tmp_path / "never"))
        os.kill(busy, signal.SIGKILL)
        last = psutil.Process(service.wait(send(service), 20).result["pid"])
        process.kill()
        wait_until(lambda: not alive(last), 10, "the orphan to end")


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_worker_drops_messages_that_it_cannot_read(service):
    for number, message in enumerate(RUBBISH):
        if url := service.settings.broker_url:
            redis.Redis.from_url(url).lpush("single", message)
        else:
            folder = service.settings.home / "broker" / "single"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"0{number}.json").write_bytes(message)
    job = send(service)
    with worker(service) as process:
        wait_until(lambda: service.job(job).finished or process.poll() is not None, 20)
        assert (service.job(job).state, process.poll()) == ("done", None)
    assert service.app.broker.depth("single") == 0
