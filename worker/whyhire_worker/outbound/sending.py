"""One attempt at one request, and when to make the next."""

import socket
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPException

from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError

from whyhire.errors import RequestError
from whyhire_service import targets
from whyhire_service.settings import Settings
from whyhire_service.targets import Target

CONNECT_SECONDS = 5
ANSWER_SECONDS = 20
LEASE_SECONDS = 120  # longer than any attempt
_MOST_ADDRESSES = 4
# The seconds to wait after each failure in a row: about three days in all.
PAUSES = (5, 30, 120, 600, 1800, 3600, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600, 86400)


@dataclass(frozen=True)
class Attempt:
    status: int | None
    error: str | None  # in our own words, since the receiver's could quote what it was sent
    seconds: float


def send(
    settings: Settings, method: str, url: str, headers: Mapping[str, str], body: bytes
) -> Attempt:
    """Only 2xx succeeds. A redirect is not followed, and the answer's body is not read."""
    started, status = time.monotonic(), None
    try:
        status = _exchange(targets.check(settings, url), method, headers, body)
        error = None if 200 <= status < 300 else f"The receiver answered {status}."
    except RequestError as refusal:
        error = str(refusal)
    except (OSError, HTTPError, HTTPException) as failure:
        error = f"The receiver gave no answer ({type(failure).__name__})."
    return Attempt(status, error, round(time.monotonic() - started, 3))


def _exchange(target: Target, method: str, headers: Mapping[str, str], body: bytes) -> int:
    with closing(_connect(target)) as connection:
        connection.timeout = ANSWER_SECONDS
        # A socket's timeout starts again with each byte, so a trickle would never reach it.
        deadline = threading.Timer(ANSWER_SECONDS, _hang_up, [connection.sock])
        deadline.daemon = True
        deadline.start()
        try:
            own = {"Host": str(target.url.netloc), "User-Agent": "whyhire"}
            path = target.url.request_uri
            connection.request(method, path, body, own | dict(headers), preload_content=False)
            with closing(connection.getresponse()) as answer:
                return answer.status
        finally:
            deadline.cancel()


def _connect(target: Target) -> HTTPConnection:
    *earlier, last = target.addresses[:_MOST_ADDRESSES]
    for address in earlier:
        with suppress(OSError, HTTPError):
            return _open(target, address)
    return _open(target, last)


def _open(target: Target, address: str) -> HTTPConnection:
    """Connect to the checked address, and verify the certificate against the URL's host."""
    connection: HTTPConnection
    if target.url.scheme == "https":
        name = str(target.url.host).strip("[]")
        connection = HTTPSConnection(address, target.port, server_hostname=name)
    else:
        connection = HTTPConnection(address, target.port)
    connection.timeout = CONNECT_SECONDS
    connection.connect()
    return connection


def _hang_up(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


def next_attempt(failures: int) -> float | None:
    """When to try again after this many failures in a row, or None to give up."""
    return time.time() + PAUSES[failures - 1] if failures <= len(PAUSES) else None
