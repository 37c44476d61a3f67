"""The Celery app's settings, and publishing job ids."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from celery import Celery
from kombu.exceptions import ChannelError

from whyhire.errors import RequestError
from whyhire_service.settings import Settings

if TYPE_CHECKING:
    import redis

TASK = "whyhire.run"
# In order of priority, each with the seconds after which a stuck job's process is killed.
QUEUES = {"single": 600, "bulk": 2 * 3600, "train": 6 * 3600, "gpu": 6 * 3600}
_RETRY_SECONDS = 3
_DONE_CHANNEL = "whyhire.done"

logger = logging.getLogger(__name__)


def require_torch() -> None:
    """For a process that is to serve the `gpu` queue. Torch itself loads only after the fork."""
    if find_spec("torch") is None:
        raise RequestError('This needs torch. In the checkout, run: pip install ".[neural]"')


def make_celery(settings: Settings, *, fail_fast: bool) -> Celery:
    """A `fail_fast` app only publishes, and gives up on a silent broker within a second."""
    app = Celery("whyhire", set_as_current=not fail_fast, fixups=[])
    app.conf.update(
        accept_content=["json"],
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_acks_late=True,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_lost_wait=0.1,  # no result is awaited, and a dead child holds its place until then
        worker_prefetch_multiplier=1,
        worker_proc_alive_timeout=300,
    )
    options: dict[str, object]
    if settings.broker_url is None:
        app.conf.broker_url = "embedded://localhost"
        app.conf.broker_transport = "whyhire_service.queue.embedded:Transport"
        options = {"folder": str(settings.make_home() / "broker")}
    elif settings.broker_url.startswith(("redis://", "rediss://")):
        app.conf.broker_url = settings.broker_url
        app.conf.broker_transport = "whyhire_service.queue.messages:RedisTransport"
        if settings.broker_url.startswith("rediss://"):
            app.conf.broker_use_ssl = {"ssl_cert_reqs": "required"}  # kombu would not check
        options = {
            "queue_order_strategy": "priority",
            "ack_emulation": False,  # the sweeper publishes again what a lost worker had taken
        }
        if fail_fast:
            options |= {"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0}
        else:
            options |= {"socket_keepalive": True, "socket_timeout": 30}
    else:
        raise RequestError("WHYHIRE_BROKER_URL must look like redis://:password@host:6379/0.")
    app.conf.broker_transport_options = options
    return app


class Broker:
    """Publishes job ids and, on Redis, the ids of jobs that are done. Either may be lost."""

    def __init__(self, settings: Settings) -> None:
        self.subscribed = False  # whether this process hears of jobs that are done
        self._url = settings.broker_url
        self._celery = make_celery(settings, fail_fast=True)
        self._retry_at = self._notify_at = 0.0
        self._subscriber: threading.Thread | None = None

    def publish(self, jobs: Iterable[tuple[str, str]]) -> bool:
        """Try to send each (job id, queue). The sweeper makes up for what fails here."""
        with self._celery.producer_or_acquire() as producer:
            # A circuit breaker, or every request would wait out the timeout of a dead broker.
            if time.monotonic() < self._retry_at:
                return False
            if self._retry_at:  # one caller finds out whether it is back
                self._retry_at = time.monotonic() + _RETRY_SECONDS
            try:
                for job_id, queue in jobs:
                    options = {"queue": queue, "time_limit": QUEUES[queue], "ignore_result": True}
                    self._celery.send_task(TASK, [job_id], producer=producer, **options)
            except Exception as error:
                self._retry_at = time.monotonic() + _RETRY_SECONDS
                logger.warning("The broker took no message (%s)", type(error).__name__)
                return False
            self._retry_at = 0.0
            return True

    def depth(self, queue: str) -> int | None:
        """How many messages wait in a queue, or None if the broker does not answer."""
        try:
            with self._celery.connection_for_write() as connection:
                return connection.default_channel.queue_declare(queue, passive=True).message_count
        except ChannelError:
            return 0  # Redis has no empty lists
        except Exception as error:
            logger.warning("The broker did not answer (%s)", type(error).__name__)
            return None

    @cached_property
    def _redis(self) -> "redis.Redis":
        import redis  # the embedded broker does without

        limits = {"socket_timeout": 1, "socket_connect_timeout": 1, "retry": None}
        return redis.Redis.from_url(str(self._url), socket_keepalive=True, **limits)

    def notify_done(self, job_id: str) -> None:
        if self._url is not None and time.monotonic() > self._notify_at:
            try:
                self._redis.publish(_DONE_CHANNEL, job_id)
            except Exception:  # otherwise each job would wait out the timeout of a frozen Redis
                self._notify_at = time.monotonic() + 10

    def subscribe(self, on_done: Callable[[str], None]) -> None:
        """Pass on each id, in a thread that ends with its connection. Call it again then."""
        if self._url is not None and not (self._subscriber and self._subscriber.is_alive()):
            self._subscriber = threading.Thread(target=self._relay, args=(on_done,), daemon=True)
            self._subscriber.start()

    def _relay(self, on_done: Callable[[str], None]) -> None:
        with suppress(Exception), self._redis.pubsub() as channel:
            channel.subscribe(_DONE_CHANNEL)
            while True:
                if message := channel.get_message(timeout=60):
                    self.subscribed = True
                    if message["type"] == "message":
                        on_done(message["data"].decode())
        self.subscribed = False
