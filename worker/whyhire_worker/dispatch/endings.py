"""Word that a job is done, from its worker to whoever waits for it.

It only saves time. Word may be lost, and the embedded broker carries none, so those who wait also
ask the database.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import redis

_CHANNEL = "whyhire.done"
_REST_SECONDS = 10


class Endings:
    def __init__(self, broker_url: str | None) -> None:
        self.heard = False  # whether this process is being told
        self._url, self._resting_until = broker_url, 0.0
        self._listener: threading.Thread | None = None

    @cached_property
    def _redis(self) -> "redis.Redis":
        import redis  # the embedded broker does without

        limits = {"socket_timeout": 1, "socket_connect_timeout": 1, "retry": None}
        return redis.Redis.from_url(str(self._url), socket_keepalive=True, **limits)

    def tell(self, job_id: str) -> None:
        if self._url is not None and time.monotonic() > self._resting_until:
            try:
                self._redis.publish(_CHANNEL, job_id)
            except Exception:  # otherwise each job would wait out the timeout of a frozen Redis
                self._resting_until = time.monotonic() + _REST_SECONDS

    def listen(self, hear: Callable[[str], None]) -> None:
        """Pass each id to `hear`, in a thread that ends with its connection. Call it again then."""
        if self._url is not None and not (self._listener and self._listener.is_alive()):
            self._listener = threading.Thread(target=self._relay, args=(hear,), daemon=True)
            self._listener.start()

    def _relay(self, hear: Callable[[str], None]) -> None:
        with suppress(Exception), self._redis.pubsub() as channel:
            channel.subscribe(_CHANNEL)
            while True:
                if message := channel.get_message(timeout=60):
                    self.heard = True
                    if message["type"] == "message":
                        hear(message["data"].decode())
        self.heard = False
