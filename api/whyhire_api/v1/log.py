"""The append-only log of who did what."""

from typing import Any

from flask import Response
from pydantic import BaseModel, Field

from whyhire_api.bodies import Query
from whyhire_api.context import dispatcher
from whyhire_api.replies import reply
from whyhire_api.roles import Permission
from whyhire_api.routing import POOL, Routes
from whyhire_db.stores.pools import log, pools
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool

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


@routes.serve("GET /v1/log", Permission.LOG, Log)
def read_log(key: Key, query: LogQuery) -> Response:
    """The whole installation's log, newest first"""
    return _entries(None, query)


@routes.serve(f"GET {POOL}/log", Permission.LOG, Log)
def read_pool_log(key: Key, pool: Pool, query: LogQuery) -> Response:
    """A pool's log, newest first"""
    if query.about is not None and query.about not in pool.keys:
        return reply(Log(entries=[]))
    return _entries(pool.id, query)


def _entries(pool_id: int | None, query: LogQuery) -> Response:
    with dispatcher().read() as conn:
        names: dict[int | None, str] = {pool.id: pool.name for pool in pools.every(conn)}
        found = log.entries(conn, pool_id, query.about, query.before, query.limit)
    return reply(Log(entries=[Entry(**vars(e), pool=names.get(e.pool_id)) for e in found]))
