"""Prometheus metrics. Those of jobs come from the ledger, so any API process gives the same."""

import os
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from whyhire_service.monitoring import Activity
from whyhire_service.queue.broker import QUEUES
from whyhire_service.queue.requests import KINDS

WINDOW = 900  # seconds
JOB_BOUNDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600)

REQUESTS = Histogram(
    "whyhire_http_request_seconds",
    "Time to answer a request, waiting for a job included",
    ["method", "route", "status"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 60),
    registry=None,
)


def exposition(activity: Activity) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Ledger(activity))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(REQUESTS)
    return generate_latest(registry)


class _Ledger(Collector):
    def __init__(self, activity: Activity) -> None:
        self._activity = activity

    def collect(self) -> Iterator[Metric]:
        yield from self._queues()
        yield from self._durations()
        failed = dict.fromkeys(KINDS, 0) | self._activity.failed
        yield _by("kind", "jobs_failed", "Failed jobs that nobody has retried", failed)
        failing = self._activity.failing_webhooks
        yield GaugeMetricFamily("whyhire_webhooks_failing", "Their last attempt failed", failing)

    def _queues(self) -> Iterator[Metric]:
        load, zeros, now = self._activity.load, dict.fromkeys(QUEUES, 0), time.time()
        for state, name, meaning in (
            ("queued", "queue_depth", "Jobs that wait for a worker"),
            ("paused", "jobs_paused", "Jobs that wait for their pool to be resumed"),
            ("running", "jobs_running", "Jobs that a worker is running"),
        ):
            counts = {part.queue: part.jobs for part in load if part.state == state}
            yield _by("queue", name, meaning, zeros | counts)
        ages = {part.queue: now - part.oldest for part in load if part.state == "queued"}
        yield _by("queue", "oldest_waiting_job_seconds", "Age of the oldest", zeros | ages)
        yield _by("queue", "workers", "Live worker processes", self._activity.workers)

    def _durations(self) -> Iterator[Metric]:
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
        for part in self._activity.durations:
            labels = [part.kind, part.state]
            ended.add_metric(labels, part.jobs)
            total.add_metric(labels, part.seconds)
            for bound, count in zip([*JOB_BOUNDS, "+Inf"], [*part.within, part.jobs], strict=True):
                within.add_metric([*labels, str(bound)], count)
        yield from (ended, total, within)


def _by(label: str, name: str, meaning: str, values: dict[str, float] | dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"whyhire_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
