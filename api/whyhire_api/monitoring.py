"""The routes for probes and scrapers."""

from typing import Literal

import orjson
from flask import Response, current_app
from pydantic import BaseModel, Field

from whyhire_api import metrics
from whyhire_api.bodies import reply
from whyhire_api.problems import MEDIA_TYPE
from whyhire_api.routing import Routes, authenticate
from whyhire_service import monitoring
from whyhire_service.context import Context
from whyhire_service.errors import UnauthorizedError
from whyhire_service.pools.pools import list_pools

routes = Routes("monitoring")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    broker: bool | None = Field(default=None, description="Whether it answers. Null without a key")
    workers: dict[str, int] | None = Field(default=None, description="By queue. Null without a key")


_UNREADY: dict = {503: {"description": "No database, or closed", "content": {MEDIA_TYPE: {}}}}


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
    try:
        ctx = authenticate()
    except UnauthorizedError:  # the database answered, which is all that a probe needs to know
        return reply(Readiness())
    return reply(Readiness(**vars(monitoring.get_queue_health(ctx))))


@routes.serve("GET /metrics", monitoring.get_activity, ("text/plain",))
def get_metrics(ctx: Context) -> Response:
    """Prometheus metrics, which name no pool"""
    activity = monitoring.get_activity(ctx, metrics.WINDOW, metrics.JOB_BOUNDS)
    return Response(metrics.exposition(activity), mimetype="text/plain; version=0.0.4")


@routes.serve("GET /openapi.json", list_pools, ("application/json",))
def get_openapi(ctx: Context) -> Response:
    """This document, for any key that may list pools"""
    spec = current_app.spec  # type: ignore[attr-defined]
    return Response(orjson.dumps(spec), content_type="application/json")
