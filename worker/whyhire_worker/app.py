"""The Celery worker. It has one task, which runs the job that a message names."""

import gc
import logging
import os
import socket
import warnings
from collections.abc import Sequence

from celery import signals
from celery.exceptions import SecurityWarning

from whyhire_service.context import Service
from whyhire_service.queue.broker import QUEUES, TASK, make_celery, require_torch
from whyhire_service.settings import Settings
from whyhire_worker.runner import Runner

_QUICK = {"single", "bulk"}
logger = logging.getLogger(__name__)


def run_worker(settings: Settings, queues: Sequence[str], processes: int) -> int:
    """Work until told to stop, finish the jobs in hand, and return an exit status.

    Only the forked children open the database or load a model: neither survives a fork.
    """
    queues = [queue for queue in QUEUES if queue in queues]
    if "gpu" in queues:
        require_torch()
    if _QUICK.issuperset(queues):
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # these scale by processes
    app = make_celery(settings, fail_fast=False)
    runners: list[Runner] = []

    @app.task(name=TASK, shared=False)
    def run(job_id: str) -> None:
        runners[0].run(job_id)

    @signals.worker_process_init.connect(weak=False)
    def start(**_: object) -> None:
        service = Service(settings)
        if _QUICK.issuperset(queues):
            from whyhire_worker.loading import warm_up

            warm_up(service)
        # A chunk makes a hundred thousand short-lived tuples, and at the default thresholds
        # looking among them for cycles takes a third of its time.
        gc.freeze()
        gc.set_threshold(200_000)
        runners.append(Runner(service, queues))

    @signals.worker_process_shutdown.connect(weak=False)
    def stop(**_: object) -> None:
        for runner in runners:
            runner.stop()

    @signals.setup_logging.connect(weak=False)
    def keep_our_logging(**_: object) -> None:
        logging.getLogger("celery").setLevel(logging.WARNING)

    warnings.simplefilter("ignore", SecurityWarning)  # it is about pickle, which is off
    worker = app.Worker(
        hostname=f"{'-'.join(queues)}.{os.getpid()}@{socket.gethostname()}",
        queues=queues,
        concurrency=processes,
        pool="prefork",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    logger.info("Worker starting", extra={"queues": queues, "processes": processes})
    worker.start()
    return worker.exitcode or 0
