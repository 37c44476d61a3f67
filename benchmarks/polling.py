"""Polling a finished job, beside an empty Flask route.

The job scored, explained and advised one sample candidate, so each reply carries that result, and
each request is checked against the keys in the database. The empty route is a bare Flask
application. Each is served by one process with `whyhire api`'s own gunicorn settings, and logs at
the default level. The client is a few lines over raw sockets, so that it takes little from either
server. The two take turns, a second at a time, and the figure is the median turn.
"""

import json
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

from flask import Flask

from tests.servers import free_port, wait_until
from whyhire_api.server import Server

TURNS = 7
_LENGTH = re.compile(rb"Content-Length: (\d+)")


def serve_empty_route(port):
    app = Flask("empty")
    app.get("/")(lambda: "")
    Server(lambda: app, "127.0.0.1", port, 1).run()


@contextmanager
def empty_route():
    def answers():
        with suppress(OSError):
            return rate(port, "/", "", 1, 0.01)

    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "benchmarks.polling", str(port)]) as server:
        try:
            wait_until(answers, what="the empty route")
            yield port
        finally:
            server.terminate()


def rate(port, path, key, clients, seconds=1):
    """Requests a second over this many kept-alive connections."""
    request = f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n\r\n".encode()
    with ExitStack() as stack:
        address = ("127.0.0.1", port)
        lines = [stack.enter_context(socket.create_connection(address)) for _ in range(clients)]
        count, start = 0, time.perf_counter()
        for line in lines:
            line.sendall(request)
        while time.perf_counter() - start < seconds:
            for line in lines:
                read_reply(line)
                line.sendall(request)
            count += clients
        elapsed = time.perf_counter() - start
        for line in lines:
            read_reply(line)
    return count / elapsed


def read_reply(line):
    head, _, body = line.recv(2**16).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), head
    while len(body) < int(_LENGTH.search(head)[1]):
        body += line.recv(2**16)


def measure(database, empty_port):
    from benchmarks.installation import installation, trained_pool
    from tests.calling import Caller
    from whyhire.sample import sample_table

    with installation(database, "embedded") as service:
        pool, api = trained_pool(service, "sample"), Caller(service, "integration")
        features = json.loads(sample_table(9, 9)[list(pool.spec.features)].iloc[0].to_json())
        sent = api.put("/v1/pools/sample/candidates/new", {"features": features})
        assert api.finish(sent)["result"]["results"][0]["advice"]
        with service.served("api", "--processes=1", stderr=subprocess.DEVNULL) as address:
            port = int(address.rpartition(":")[2])
            for clients in (1, 16):
                turns = [
                    (
                        rate(empty_port, "/", "", clients),
                        rate(port, sent.location, api.key, clients),
                    )
                    for _ in range(TURNS)
                ]
                empty, ours = map(statistics.median, zip(*turns, strict=True))
                yield {
                    "Database": database,
                    "Connections": clients,
                    "Empty route, requests/s": f"{empty:,.0f}",
                    "Finished job, requests/s": f"{ours:,.0f}",
                    "Ratio": f"{ours / empty:.2f}",
                }


def main():
    from benchmarks.harness import print_table

    with empty_route() as port:
        rows = [row for database in ("SQLite", "PostgreSQL") for row in measure(database, port)]
    print_table("Polling a finished job", rows)


if __name__ == "__main__":
    serve_empty_route(int(sys.argv[1])) if sys.argv[1:] else main()
