"""Jobs that need no model, for testing the queue itself. Run as a module, this is `whyhire` with
that one more kind of job."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from whyhire.records import Record
from whyhire_db.stores.jobs import jobs
from whyhire_service.queue.requests import KINDS, Kind
from whyhire_service.queue.submit import publish_after_commit

ROOT = Path(__file__).parents[2]


class Errand(Record):
    until: str | None = None  # a file to wait for


def work(run, errand):
    while errand.until and not Path(errand.until).exists():
        time.sleep(0.02)
    with run.service.write() as conn:
        run.finish(conn, {"pid": os.getpid()})


def send(service, queue="single", until=None):
    now, request = time.time(), {"until": until and str(until)}
    job = jobs.Job(jobs.new_id(), None, None, None, "errand", queue, False, request)
    with service.write() as conn:
        jobs.add(conn, [jobs.Job(**vars(job) | {"published_at": now, "created_at": now})])
        publish_after_commit(conn, [job])
    return job


@contextmanager
def worker(service, **options):
    """One process on the default queues."""
    line = [sys.executable, "-m", "tests.faults.errands", "worker"]
    options |= {"env": service.environment, "cwd": ROOT, "start_new_session": True}
    with subprocess.Popen(line, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


if __name__ == "__main__":
    from whyhire_cli.main import main

    KINDS["errand"] = Kind("errand", Errand, "single")
    sys.modules["whyhire_worker.tasks.errand"] = sys.modules[__name__]
    main()
