"""Prometheus metrics. Those of jobs come from the ledger, so any API process gives the same."""

import os
import time
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from whyhire_db.stores.jobs import activity, workers
from whyhire_service.queue.broker import QUEUES
from whyhire_service.queue.requests import KINDS

WINDOW = 900  # seconds
_JOB_BOUNDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600, float("inf"))

REQUESTS = Histogram(
    "whyhire_http_request_seconds",
    "Time to answer a request, waiting for a job included",
    ["method", "route", "status"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 60),
    registry=None,
)


def exposition(conn: sa.Connection) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Ledger(conn))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(REQUESTS)
    return generate_latest(registry)


class _Ledger(Collector):
    def __init__(self, conn: sa.Connection) -> None:
        self._conn = conn

    def collect(self) -> Iterator[Metric]:
        yield from self._queues()
        yield from self._endings()
        failed = dict.fromkeys(KINDS, 0) | activity.failed(self._conn)
        yield _by("kind", "jobs_failed", "Failed jobs that nobody has retried", failed)
        failing = activity.failing_webhooks(self._conn)
        yield GaugeMetricFamily("whyhire_webhooks_failing", "Their last attempt failed", failing)

    def _queues(self) -> Iterator[Metric]:
        load, zeros, now = activity.load(self._conn), dict.fromkeys(QUEUES, 0), time.time()
        for state, name, meaning in (
            ("queued", "queue_depth", "Jobs that wait for a worker"),
            ("paused", "jobs_paused", "Jobs that wait for their pool to be resumed"),
            ("running", "jobs_running", "Jobs that a worker has in hand"),
        ):
            counts = {part.queue: part.jobs for part in load if part.state == state}
            yield _by("queue", name, meaning, zeros | counts)
        ages = {part.queue: now - part.oldest for part in load if part.state == "queued"}
        yield _by("queue", "oldest_waiting_job_seconds", "Age of the oldest", zeros | ages)
        yield _by("queue", "workers", "Live worker processes", zeros | workers.by_queue(self._conn))

    def _endings(self) -> Iterator[Metric]:
        """Gauges over a window, since the ledger forgets old jobs and so cannot be a counter."""
        recent = f"in the last {WINDOW // 60} minutes"
        names = ["kind", "state"]
        ended = GaugeMetricFamily("whyhire_jobs_ended", f"Jobs that ended {recent}", labels=names)
        total = GaugeMetricFamily(
            "whyhire_job_duration_seconds", f"Their running time {recent}", labels=names
        )
        within = GaugeMetricFamily(
            "whyhire_job_duration_seconds_within",
            f"Jobs that ended {recent} and ran no longer than `le`",
            labels=[*names, "le"],
        )
        for part in activity.endings(self._conn, time.time() - WINDOW, _JOB_BOUNDS[:-1]):
            labels = [part.kind, part.state]
            ended.add_metric(labels, part.jobs)
            total.add_metric(labels, part.seconds)
            for bound, count in zip(_JOB_BOUNDS, [*part.within, part.jobs], strict=True):
                within.add_metric([*labels, str(bound).replace("inf", "+Inf")], count)
        yield from (ended, total, within)


def _by(label: str, name: str, meaning: str, values: dict[str, float] | dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"whyhire_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
