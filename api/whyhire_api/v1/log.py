"""The append-only log of who did what."""

from typing import Any

from pydantic import BaseModel, Field

from whyhire_api.bodies import Query
from whyhire_api.routing import POOL, Routes
from whyhire_service import log
from whyhire_service.context import Context

routes = Routes("log")


class LogQuery(Query):
    about: int | None = Field(None, ge=0, lt=2**63, description="A candidate's key")
    before: int | None = Field(None, ge=0, lt=2**63, description="The id of the last entry seen")
    limit: int = Field(100, ge=1, le=1000)


class Entry(BaseModel):
    id: int
    at: float
    actor: str
    action: str
    pool: str | None = Field(description="Null if it was about no pool, or the pool is deleted")
    about: int | None = Field(description="A candidate's key")
    detail: dict[str, Any]


class Log(BaseModel):
    entries: list[Entry]


@routes.serve("GET /v1/log", log.read_log)
def read_log(ctx: Context, query: LogQuery) -> Log:
    """The whole installation's log, newest first"""
    return _entries(ctx, None, query)


@routes.serve(f"GET {POOL}/log", log.read_log)
def read_pool_log(ctx: Context, pool: str, query: LogQuery) -> Log:
    """A pool's log, newest first"""
    return _entries(ctx, pool, query)


def _entries(ctx: Context, pool: str | None, query: LogQuery) -> Log:
    found = log.read_log(ctx, pool, **dict(query))
    return Log(entries=[Entry(**vars(entry), pool=name) for entry, name in found])
