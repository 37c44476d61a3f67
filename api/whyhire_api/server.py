"""Serving an application with gunicorn."""

import gc
import logging
from collections.abc import Callable
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from whyhire_service.queue.waiting import MAX_WAITERS

THREADS = MAX_WAITERS + 64
_UNSAFE_MESSAGES = ("Error handling request", "Invalid request")


class Server(BaseApplication):
    """Each process calls `make_app` after the fork, so that none shares a connection."""

    def __init__(self, make_app: Callable[[], Flask], host: str, port: int, processes: int) -> None:
        self.load = make_app
        self._options = {
            "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
            "workers": processes,
            "worker_class": "gthread",
            "threads": THREADS,
            "worker_connections": 4 * THREADS,
            "keepalive": 75,  # longer than a proxy keeps its own, so that the proxy closes first
            "timeout": 120,
            "graceful_timeout": 15,
            "limit_request_line": 8190,
            "logger_class": _Logger,
            "control_socket_disable": True,
            "post_worker_init": _after_start,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)


def _after_start(worker: Any) -> None:
    gc.freeze()  # what has been imported need never be searched for cycles
    gc.set_threshold(10_000)
    if service := worker.wsgi.extensions.get("service"):
        service.watcher.serving = lambda: worker.alive


class _Logger(Logger):
    """Hands gunicorn's own lines to the root logger, less the paths and headers that they quote."""

    def setup(self, cfg: Any) -> None:
        self.loglevel = max(logging.getLogger().level, logging.INFO)  # its debug lines are paths
        self.error_log.setLevel(self.loglevel)
        self.error_log.propagate = True
        self.error_log.addFilter(_redact)


def _redact(record: logging.LogRecord) -> bool:
    for start in _UNSAFE_MESSAGES:
        if str(record.msg).startswith(start):
            record.msg, record.args = start, ()
    return True
