"""A broker in a folder, for one machine with no Redis.

A message is one file. It is renamed into place once written, so nobody reads half of it, and
whoever deletes it has it. Queues are served in the order that the worker names them. After each
message a byte goes into the queue's named pipe, so that a worker need not wait for its next look.
"""

import os
import time
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json

from whyhire_service.queue.messages import ValidatingTransport, note_dropped

POLL_SECONDS = 0.01
_WAKE_PIPE = "bell"


class Channel(virtual.Channel):
    do_restore = False  # the sweeper publishes again what a stopped worker had taken

    @cached_property
    def _listed(self) -> dict[str, list[str]]:
        """What is left of each queue's last listing. A backlog is listed once, not once a job."""
        return {}

    def _folder(self, queue: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], queue)

    def _names(self, queue: str) -> list[str]:
        try:
            names = os.listdir(self._folder(queue))  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [name for name in names if name.endswith(".json")]

    def _put(self, queue: str, message: dict, **_: object) -> None:
        self._folder(queue).mkdir(parents=True, exist_ok=True)
        draft = self._folder(queue) / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        draft.write_text(json.dumps(message))
        draft.rename(draft.with_suffix(".json"))
        with suppress(OSError):  # nobody listens
            descriptor = os.open(self._folder(queue) / _WAKE_PIPE, os.O_WRONLY | os.O_NONBLOCK)
            with os.fdopen(descriptor, "wb", buffering=0) as pipe:
                pipe.write(b"!")

    def basic_consume(self, queue: str, *arguments: Any, **options: Any) -> None:
        super().basic_consume(queue, *arguments, **options)
        path = self._folder(queue) / _WAKE_PIPE
        with suppress(OSError):  # not every file system has named pipes
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                os.mkfifo(path, 0o600)
            descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
            self.connection.loop.add_reader(descriptor, self._wake, descriptor)

    def _wake(self, descriptor: int) -> None:
        with suppress(BlockingIOError):  # another worker read it first
            os.read(descriptor, 2**16)
        self.fill()

    def _get(self, queue: str, timeout: float | None = None) -> dict:
        while names := self._listed.get(queue) or sorted(self._names(queue), reverse=True):
            self._listed[queue] = names
            path = self._folder(queue) / names.pop()
            try:
                text = path.read_bytes()
                path.unlink()
                return json.loads(text)
            except (FileNotFoundError, NotADirectoryError):
                continue  # another worker took it
            except ValueError:
                note_dropped()
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._names(queue))

    def fill(self) -> None:
        """Deliver as many messages as the worker has room for."""
        for queue in self._active_queues:
            with suppress(Empty):
                while self.qos.can_consume():
                    self.connection._deliver(self._get(queue), queue)


class Transport(ValidatingTransport):
    """It runs on Celery's event loop. Without that, the worker's children share one lock on their
    task pipe, and an idle child that is killed takes the lock with it, stalling the worker."""

    Channel = Channel
    implements = virtual.Transport.implements.extend(asynchronous=True)
    driver_type = driver_name = "embedded"

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        def fill() -> None:
            for channel in self.channels:
                channel.fill()

        self.loop = loop
        loop.on_tick.add(fill)
        loop.call_repeatedly(POLL_SECONDS, fill)
