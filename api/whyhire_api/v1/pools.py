"""Pools: their specs, their settings and the pause switch."""

from flask import Response
from pydantic import BaseModel, Field

from whyhire.errors import SpecError
from whyhire.spec import Spec
from whyhire_api.bodies import Input, reply, request
from whyhire_api.openapi import content
from whyhire_api.routing import POOL, Routes
from whyhire_service.context import Context
from whyhire_service.pools import pools
from whyhire_service.records import PoolSettings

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


def _detail(state: pools.PoolState) -> PoolDetail:
    version = state.live.version if state.live else None
    return PoolDetail(**vars(state.pool), candidates=state.pool.size, live_model=version)


@routes.serve("GET /v1/pools", pools.list_pools)
def list_pools(ctx: Context) -> Pools:
    """The pools that this key reaches"""
    return Pools(pools=[_detail(state) for state in pools.list_pools(ctx)])


@routes.serve(
    f"PUT {POOL}",
    pools.put_spec,
    PoolDetail,
    also={201: content("PoolDetail")},
    extras={"requestBody": _SPEC_BODY},
)
def put_pool(ctx: Context, pool: str) -> Response:
    """Create a pool, or change its spec

    A changed spec takes effect through the next model version.
    """
    state, created = pools.put_spec(ctx, pool, _read_spec())
    return reply(_detail(state), 201 if created else 200)


def _read_spec() -> Spec:
    """No TOML starts with a brace, so the content type is not needed."""
    if (body := request.whole_body()).lstrip().startswith(b"{"):
        return Spec.parse(request.get_json())
    try:
        return Spec.loads(body.decode())
    except UnicodeDecodeError:
        raise SpecError("The spec is not UTF-8 text. Save it as that.") from None


@routes.serve(f"GET {POOL}", pools.get_pool)
def get_pool(ctx: Context, pool: str) -> PoolDetail:
    """A pool, with its spec and settings"""
    return _detail(pools.get_pool(ctx, pool))


@routes.serve(f"DELETE {POOL}", pools.delete_pool, status=204)
def delete_pool(ctx: Context, pool: str) -> None:
    """Erase a pool with its candidates, models and audits. Only its log stays"""
    pools.delete_pool(ctx, pool)


@routes.serve(f"PATCH {POOL}/settings", pools.change_settings)
def change_settings(ctx: Context, pool: str, body: SettingsChange) -> PoolDetail:
    """Change the settings that are given, and keep the others"""
    return _detail(pools.change_settings(ctx, pool, body.model_dump(exclude_unset=True)))


@routes.serve(f"POST {POOL}/pause", pools.set_paused)
def pause_pool(ctx: Context, pool: str) -> PoolDetail:
    """Stop scoring. Candidates are still stored, and their jobs wait"""
    return _detail(pools.set_paused(ctx, pool, True))


@routes.serve(f"POST {POOL}/resume", pools.set_paused)
def resume_pool(ctx: Context, pool: str) -> PoolDetail:
    """Go on scoring"""
    return _detail(pools.set_paused(ctx, pool, False))
