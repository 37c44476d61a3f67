"""Pools: their specs, their settings and the pause switch."""

import sqlalchemy as sa
from flask import Response
from pydantic import BaseModel, Field

from whyhire.errors import SpecError
from whyhire.spec import Spec
from whyhire_api.bodies import Input, request
from whyhire_api.context import dispatcher
from whyhire_api.openapi import content
from whyhire_api.replies import nothing, reply
from whyhire_api.roles import Permission
from whyhire_api.routing import POOL, Routes
from whyhire_db.stores.pools import models, pools
from whyhire_db import rights
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.settings import PoolSettings
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control, intake

routes = Routes("pools")
_SPEC_BODY = {
    "required": True,
    "content": {
        "application/toml": {"schema": {"type": "string"}},
        "application/json": {"schema": {"type": "object", "description": "As in PoolDetail.Spec"}},
    },
}


class PoolSummary(BaseModel):
    name: str
    candidates: int
    live_model: int | None = Field(description="Its version")
    paused: bool
    created_at: float


class PoolDetail(PoolSummary):
    spec: Spec
    settings: PoolSettings


class SettingsChange(PoolSettings, Input):
    pass


class Pools(BaseModel):
    pools: list[PoolSummary]


def _detail(conn: sa.Connection, pool: Pool) -> PoolDetail:
    live = models.live(conn, pool)
    return PoolDetail(**vars(pool), candidates=pool.size, live_model=live.version if live else None)


@routes.serve("GET /v1/pools", Permission.READ, Pools)
def list_pools(key: Key) -> Response:
    """The pools that this key reaches"""
    with dispatcher().read() as conn:
        reached = (pool for pool in pools.every(conn) if key.reaches(pool.name))
        return reply(Pools(pools=[_detail(conn, pool) for pool in reached]))


@routes.serve(
    f"PUT {POOL}",
    Permission.CONFIGURE,
    PoolDetail,
    also={201: content("PoolDetail")},
    extras={"requestBody": _SPEC_BODY},
)
def put_pool(key: Key, pool: str) -> Response:
    """Create a pool, or change its spec

    A changed spec takes effect through the next model version.
    """
    spec = _read_spec()
    with dispatcher().write() as conn:
        stored, created = intake.put_spec(conn, pool, spec, key.actor)
        return reply(_detail(conn, stored), 201 if created else 200)


def _read_spec() -> Spec:
    """No TOML starts with a brace, so the content type is not needed."""
    if (body := request.whole_body()).lstrip().startswith(b"{"):
        return Spec.parse(request.get_json())
    try:
        return Spec.loads(body.decode())
    except UnicodeDecodeError:
        raise SpecError("The spec is not UTF-8 text. Save it as that.") from None


@routes.serve(f"GET {POOL}", Permission.READ, PoolDetail)
def get_pool(key: Key, pool: Pool) -> Response:
    """A pool, with its spec and settings"""
    with dispatcher().read() as conn:
        return reply(_detail(conn, pool))


@routes.serve(f"DELETE {POOL}", Permission.CONFIGURE, status=204)
def delete_pool(key: Key, pool: Pool) -> Response:
    """Erase a pool with its candidates, models and audits. Only its log stays"""
    with dispatcher().write() as conn:
        rights.delete_pool(conn, pool.id, key.actor)
    return nothing()


@routes.serve(f"PATCH {POOL}/settings", Permission.CONFIGURE, PoolDetail)
def change_settings(key: Key, pool: Pool, body: SettingsChange) -> Response:
    """Change the settings that are given, and keep the others"""
    with dispatcher().write() as conn:
        pool = pools.lock_exclusive(conn, pool.id)
        settings = pool.settings.model_copy(update=body.model_dump(exclude_unset=True))
        return reply(_detail(conn, pools.set_settings(conn, pool, settings, key.actor)))


@routes.serve(f"POST {POOL}/pause", Permission.CONFIGURE, PoolDetail)
def pause_pool(key: Key, pool: Pool) -> Response:
    """Stop scoring. Candidates are still stored, and their jobs wait"""
    return _switch(key, pool, paused=True)


@routes.serve(f"POST {POOL}/resume", Permission.CONFIGURE, PoolDetail)
def resume_pool(key: Key, pool: Pool) -> Response:
    """Go on scoring"""
    return _switch(key, pool, paused=False)


def _switch(key: Key, pool: Pool, paused: bool) -> Response:
    with dispatcher().write() as conn:
        control.set_paused(conn, pool.id, paused, key.actor)
        return reply(_detail(conn, pools.by_id(conn, pool.id)))
