"""The API as a caller sees it, and a local server that stands in for whoever we call."""

import sqlite3
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from functools import cache, partialmethod
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.service import Service
from whyhire_api.app import create_app
from whyhire_service import keys
from whyhire_service.settings import Settings
from whyhire_worker.outbound import chores

POOL = "/v1/pools/engineers"
WEAK = {"skill": 35, "salary": 120000, "remote": True, "city": "York"}


def new_key(service, role="admin", pools=None):
    return keys.create_key(service.admin, role, pools)[1]


class Caller:
    """Requests with one key. Each insists on its status, and on problem+json for an error."""

    def __init__(self, service, role="admin", pools=None, app=None):
        self.service = service
        self.app = app or create_app(service.app)
        self.key = new_key(service, role, pools)

    def with_role(self, role, pools=None):
        return Caller(self.service, role, pools, self.app)

    def request(self, method, path, json=None, status=None, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.key}"} | (headers or {})
        body = {} if json is None else {"json": json}
        client = self.app.test_client()
        response = client.open(path, method=method, headers=headers, **body, **options)
        assert response.status_code == status if status else response.status_code < 300, (
            response.status_code,
            response.data,
        )
        if response.status_code >= 400:
            assert response.mimetype == "application/problem+json"
            assert response.json["status"] == response.status_code
        return response

    get, put, post, patch, delete = map(
        partialmethod, [request] * 5, ("GET", "PUT", "POST", "PATCH", "DELETE")
    )

    def finish(self, accepted, state="done"):
        """Run the job that a 202 names, and return it as a poll then shows it."""
        assert accepted.status_code == 202
        assert accepted.location == f"/v1/jobs/{accepted.json['id']}"
        self.service.drain()
        job = self.get(accepted.location).json
        assert job["state"] == state, job["error"]
        return job

    def run(self, **order):
        return self.finish(self.post(f"{POOL}/jobs", order))["result"]

    def feed(self, after=""):
        entries = []
        while (page := self.get(f"{POOL}/results?after={after}&limit=150").json)["results"]:
            entries, after = entries + page["results"], page["next"]
        return entries, page["next"]


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes


@contextmanager
def receiver(answer=lambda handler, request: 200, tls=None):
    """A loopback server, with its `url` and the `requests` that it got."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append(Received(self.command, self.path, self.headers, body))
            if status := answer(self, server.requests[-1]):
                self.send_response(status)
                self.send_header("Location", f"{server.url}/elsewhere")
                self.end_headers()

        do_GET = do_POST = do_PATCH = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def send_what_is_due(service):
    """One tick of the scheduler's outbound chores, and the threads that it starts."""
    chores.send_webhooks(service.app)
    chores.send_callbacks(service.app)
    for senders in (chores.WEBHOOK_SENDERS, chores.CALLBACK_SENDERS):
        for thread in senders.threads.values():
            thread.join()


@cache
def _trained_database():
    with tempfile.TemporaryDirectory() as home:
        service = Service(Settings(home=Path(home), database_url="", broker_url=None))
        service.trained_pool()
        copy = sqlite3.connect(":memory:")
        with service.read() as conn:
            conn.connection.driver_connection.backup(copy)
        service.app.db.engine.dispose()
        return copy


def trained(service):
    """An admin of `Service.trained_pool`. On SQLite it is trained once and copied."""
    if service.settings.broker_url:
        service.trained_pool()
    else:
        with service.read() as conn:
            _trained_database().backup(conn.connection.driver_connection)
    return Caller(service)
