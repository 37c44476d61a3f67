"""The Celery app's settings, and publishing job ids."""

import logging
import time
import uuid
from collections.abc import Iterable
from importlib.util import find_spec

import orjson
from celery import Celery
from kombu.exceptions import ChannelError

from whyhire.errors import RequestError
from whyhire_service.settings import Settings

TASK = "whyhire.run"
# In order of priority, each with the seconds after which a stuck job's process is killed.
QUEUES = {"single": 600, "bulk": 2 * 3600, "train": 6 * 3600, "gpu": 6 * 3600}
_REST_SECONDS = 3

logger = logging.getLogger(__name__)


def require_torch() -> None:
    """For a process that is to serve the `gpu` queue. Torch itself loads only after the fork."""
    if find_spec("torch") is None:
        raise RequestError('This needs torch. In the checkout, run: pip install ".[neural]"')


def make_celery(settings: Settings, *, impatient: bool) -> Celery:
    """An `impatient` app only publishes, and gives up on a silent broker within a second."""
    app = Celery("whyhire", set_as_current=not impatient, fixups=[])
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
        if impatient:
            options |= {"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0}
        else:
            options |= {"socket_keepalive": True, "socket_timeout": 30}
    else:
        raise RequestError("WHYHIRE_BROKER_URL must look like redis://:password@host:6379/0.")
    app.conf.broker_transport_options = options
    return app


def _message(job_id: str, queue: str) -> dict[str, object]:
    """A task in Celery's message protocol 2. `send_task` is slower to make one than to send it."""
    return {
        "body": orjson.dumps([[job_id], {}, {}]),
        "headers": {"task": TASK, "id": uuid.uuid4().hex, "timelimit": [QUEUES[queue], None]},
        "routing_key": queue,
        "content_type": "application/json",
        "content_encoding": "utf-8",
    }


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._celery = make_celery(settings, impatient=True)
        self._resting_until = 0.0

    def publish(self, jobs: Iterable[tuple[str, str]]) -> bool:
        """Try to announce each (job id, queue). The sweeper makes up for what fails here."""
        with self._celery.producer_or_acquire() as producer:
            # Otherwise every request would wait out the timeout of a broker that is down.
            if time.monotonic() < self._resting_until:
                return False
            if self._resting_until:
                self._rest()  # one caller finds out whether it is back
            try:
                for job_id, queue in jobs:
                    producer.publish(**_message(job_id, queue))
            except Exception as error:
                self._rest()
                logger.warning("The broker took no message (%s)", type(error).__name__)
                return False
            self._resting_until = 0.0
            return True

    def _rest(self) -> None:
        self._resting_until = time.monotonic() + _REST_SECONDS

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
