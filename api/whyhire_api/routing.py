"""What happens between the server and a view: routing, the key, the rate limit and the request log.

A view takes the caller's `Context` and the parts of its path. Its `body` and `query` parameters
are validated by their annotations. It returns a model, None for no content, or a whole `Response`.
"""

import hmac
import logging
import math
import re
import time
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIApplication

from apiflask import APIBlueprint, HTTPError
from flask import Flask, Response, current_app, g
from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from pydantic import BaseModel
from werkzeug.routing import PathConverter

from whyhire_api.bodies import Request, reply, request
from whyhire_api.metrics import REQUESTS
from whyhire_service.context import Context, IdempotencyKey, Permission, permission_of

View = Callable[..., Response | BaseModel | None]
POOL = "/v1/pools/<pool>"
CANDIDATE = f"{POOL}/candidates/<candidate:id>"
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "For a day, a repeat of this request with the same value does nothing more.",
    "schema": {"type": "string"},
}
_RATE_WINDOW = 10  # seconds
_SLASH = "\x1f"  # no id holds a control character
_ESCAPED_SLASH = re.compile("%2f", re.IGNORECASE)
_UNDER_A_CANDIDATE = ("result", "results", "what-if", "protected", "export", "legal-hold")
logger = logging.getLogger("whyhire_api.requests")


def register(app: Flask) -> None:
    app.request_class = Request
    app.url_map.converters["candidate"] = _CandidateId
    app.wsgi_app = _keep_escaped_slashes(app.wsgi_app)  # type: ignore[method-assign, assignment]
    app.extensions["rate_limiter"] = FixedWindowRateLimiter(MemoryStorage())
    app.before_request(_start_clock)
    app.after_request(_record)


class Routes(APIBlueprint):
    def __init__(self, name: str) -> None:
        super().__init__(name, __name__)

    def serve(
        self,
        line: str,
        use_case: Callable[..., object],
        returns: Any = None,
        status: int = 200,
        *,
        also: Mapping[int, Any] | None = None,
        extras: Mapping[str, Any] | None = None,
    ) -> Callable[[View], View]:
        """Declare a route, for the router and the OpenAPI document, with its use case's roles.

        `returns` is the model or the media types of a view that makes its own `Response`. `also`
        gives other statuses their models, and `extras` go into the OpenAPI operation as they are.
        """
        method, path = line.split()
        permission = permission_of(use_case)

        def declare(view: View) -> View:
            wants, responses = view.__annotations__, dict(also or {})
            handler: Any = _replying(view, status)
            for name, location in (("body", "json"), ("query", "query")):
                if name in wants:
                    handler = self.input(wants[name], location, arg_name=name)(handler)
            if isinstance(returns, tuple):
                responses[status] = {"content": {media_type: {} for media_type in returns}}
            else:
                handler = self.output(returns or wants["return"] or {}, status)(handler)
            described = {"x-roles": list(permission.roles), "x-extras": extras or {}}
            document = self.doc(
                responses=responses, operation_id=view.__name__, extensions=described
            )
            guarded = _guarded(document(handler), permission)
            self.route(path, methods=[method], merge_slashes=False)(guarded)
            return view

        return declare


def _replying(view: View, status: int) -> Callable[..., Response]:
    @wraps(view)
    def replying(*arguments: Any, **options: Any) -> Response:
        if (answer := view(*arguments, **options)) is None:
            return Response(status=status)
        return answer if isinstance(answer, Response) else reply(answer, status)

    return replying


def _guarded(view: Callable[..., Response], permission: Permission) -> Callable[..., Response]:
    """Refuse what the use case would refuse, before the body is read."""

    @wraps(view)
    def guarded(**path: Any) -> Response:
        ctx = authenticate()
        _limit_rate(ctx)
        ctx.require(permission)
        if "pool" in path:
            ctx.require_pool(path["pool"])
        elif permission is Permission.ACCESS:
            ctx.require_every_pool()
        return view(ctx, **path)

    return guarded


def auth_scheme() -> str:
    """Greenhouse sends the key as the user name of HTTP Basic. No other route takes that, because
    a browser remembers it, and would send it with another site's form."""
    return "Basic" if request.blueprint == "greenhouse" else "Bearer"


def authenticate() -> Context:
    given, secret = request.authorization, ""
    if given is not None and given.type == "bearer":
        secret = given.token or ""
    elif given is not None and given.type == auth_scheme().lower():
        secret = given.username or ""
    ctx = current_app.extensions["service"].with_key(secret, _idempotency_key(secret))
    g.key_id = ctx.actor.key_id
    return ctx


def _idempotency_key(secret: str) -> IdempotencyKey | None:
    """The Idempotency-Key and the request, as HMACs under the API key, which is not stored.

    So two API keys never share one, and the database cannot confirm a guess at what was sent.
    """
    if not (given := request.headers.get("Idempotency-Key")):
        return None

    def sign(content: bytes) -> str:
        return hmac.digest(secret.encode(), content, "sha256").hex()

    def fingerprint() -> str:
        target = repr((request.method, request.path, request.query_string)).encode()
        upload = request.upload
        return sign(target + (upload.hash.digest() if upload else request.whole_body()))

    return IdempotencyKey(sign(given.encode()), fingerprint)


def _limit_rate(ctx: Context) -> None:
    limiter, rate = current_app.extensions["rate_limiter"], ctx.service.settings.rate_limit
    requests = math.ceil(rate * _RATE_WINDOW)
    limit = RateLimitItemPerSecond(requests, round(requests / rate))
    if not limiter.hit(limit, ctx.actor.key_id):
        delay = limiter.get_window_stats(limit, ctx.actor.key_id).reset_time - time.time()
        headers = {"Retry-After": str(max(math.ceil(delay), 1))}
        raise HTTPError(429, f"A key may make {rate:,g} requests a second.", headers=headers)


class _CandidateId(PathConverter):
    """Slashes may come bare or escaped. Only an id that ends like a route needs the escape."""

    regex = ".+?" + "".join(f"(?<!/{name})" for name in _UNDER_A_CANDIDATE)
    part_isolating = False

    def to_python(self, value: str) -> str:
        return value.replace(_SLASH, "/")


def _keep_escaped_slashes(app: WSGIApplication) -> WSGIApplication:
    """WSGI servers unescape the path, after which %2F cannot be told from a separator."""

    def call(environ: dict[str, Any], start_response: StartResponse) -> Iterable[bytes]:
        raw = environ.get("RAW_URI", "")
        if _ESCAPED_SLASH.search(raw) and environ["PATH_INFO"].startswith("/v1/"):
            path = unquote(_ESCAPED_SLASH.sub(_SLASH, urlsplit(raw).path), "latin-1")
            environ["PATH_INFO"] = path.removeprefix(environ.get("SCRIPT_NAME", ""))
        return app(environ, start_response)

    return call


def _start_clock() -> None:
    g.started = time.perf_counter()


def _record(response: Response) -> Response:
    """Log and time a request by its route's pattern, since the path may hold an id or a token."""
    seconds, rule, status = time.perf_counter() - g.started, request.url_rule, response.status_code
    method, route = (request.method, rule.rule) if rule else ("", "")
    REQUESTS.labels(method, route, status).observe(seconds)
    level = logging.DEBUG if method == "GET" and status < 400 else logging.INFO
    if logger.isEnabledFor(level):
        about = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        logger.log(level, "Request", extra=about | {"key": g.get("key_id"), "job": g.get("job_id")})
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    return response
