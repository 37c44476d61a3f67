"""The routes for probes and scrapers, and the record of each request."""

import logging
import time
from typing import Literal

import orjson
from flask import Response, current_app, g, request
from pydantic import BaseModel, Field

from whyhire_api import guard, metrics
from whyhire_api.context import dispatcher
from whyhire_api.problems import MEDIA_TYPE
from whyhire_api.replies import reply
from whyhire_api.roles import Permission
from whyhire_api.routing import Routes
from whyhire_db.stores.access import keys
from whyhire_db.stores.jobs import workers
from whyhire_db.stores.access.keys import Key
from whyhire_service.queue.broker import QUEUES

routes = Routes("monitoring")
logger = logging.getLogger("whyhire_api.requests")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    broker: bool | None = Field(default=None, description="Whether it answers. Null without a key")
    workers: dict[str, int] | None = Field(default=None, description="By queue. Null without a key")


_UNREADY: dict = {503: {"description": "No database", "content": {MEDIA_TYPE: {}}}}


@routes.get("/healthz")
@routes.output(Health)
def healthz() -> Response:
    """Whether this process is alive"""
    return reply(Health())


@routes.get("/readyz")
@routes.output(Readiness)
@routes.doc(responses=_UNREADY)
def readyz() -> Response:
    """Whether requests can be served

    That takes only the database: without a broker or workers, jobs are accepted and wait.
    """
    with dispatcher().read() as conn:
        if keys.find(conn, guard.secret()) is None:
            return reply(Readiness())
        alive = dict.fromkeys(QUEUES, 0) | workers.by_queue(conn)
    return reply(Readiness(broker=dispatcher().broker.depth("single") is not None, workers=alive))


@routes.serve("GET /metrics", Permission.READ, ("text/plain",))
def get_metrics(key: Key) -> Response:
    """Prometheus metrics, which name no pool"""
    with dispatcher().read() as conn:
        return Response(metrics.exposition(conn), mimetype="text/plain; version=0.0.4")


@routes.serve("GET /openapi.json", Permission.READ, ("application/json",))
def get_openapi(key: Key) -> Response:
    """This document"""
    spec = current_app.spec  # type: ignore[attr-defined]
    return Response(orjson.dumps(spec), content_type="application/json")


@routes.before_app_request
def start_clock() -> None:
    g.started = time.perf_counter()


@routes.after_app_request
def record(response: Response) -> Response:
    """The route's pattern stands for the path, which may hold a candidate's id or a token."""
    seconds, rule, status = time.perf_counter() - g.started, request.url_rule, response.status_code
    method, route = (request.method, rule.rule) if rule else ("", "")
    metrics.REQUESTS.labels(method, route, status).observe(seconds)
    level = logging.DEBUG if method == "GET" and status < 400 else logging.INFO
    if logger.isEnabledFor(level):
        about = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        names = {"key": g.key.id if "key" in g else None, "job": g.get("job_id")}
        logger.log(level, "Request", extra=about | names)
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    return response
