"""A broker in a folder, for one machine with no Redis.

A message is one file. It is renamed into place once written, so nobody reads half of it, and
whoever deletes it has it. Queues are served in the order that the worker names them.
"""

import os
import time
import uuid
from collections.abc import Iterable
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json

POLL_SECONDS = 0.01


class Channel(virtual.Channel):
    do_restore = False  # the sweeper publishes again what a stopped worker had taken

    def _folder(self, queue: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], queue)

    def _messages(self, queue: str) -> list[Path]:
        return sorted(self._folder(queue).glob("*.json"))

    def _new_queue(self, queue: str, **_: object) -> None:
        self._folder(queue).mkdir(parents=True, exist_ok=True)

    def _put(self, queue: str, message: dict, **_: object) -> None:
        self._new_queue(queue)
        draft = self._folder(queue) / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        draft.write_text(json.dumps(message))
        draft.rename(draft.with_suffix(".json"))

    def _get(self, queue: str, timeout: float | None = None) -> dict:
        folder = self._folder(queue)
        for name in sorted(os.listdir(folder) if folder.is_dir() else ()):  # noqa: PTH208
            if name.endswith(".json"):
                try:
                    text = (folder / name).read_bytes()
                    (folder / name).unlink()
                    return json.loads(text)
                except (FileNotFoundError, ValueError):
                    continue  # another worker took it, or a power cut emptied it
        raise Empty

    def _get_many(self, queues: Iterable[str], timeout: float | None = None) -> None:
        for queue in queues:
            try:
                return self.connection._deliver(self._get(queue), queue)
            except Empty:
                continue
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)


class Transport(virtual.Transport):
    Channel = Channel
    polling_interval = POLL_SECONDS
    driver_type = driver_name = "embedded"

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        # Celery acknowledges finished tasks only between these calls, and takes no new one until
        # it has. With its own two-second timeout, every job would wait that long.
        super().drain_events(connection, POLL_SECONDS / 2)
