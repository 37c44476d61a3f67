"""A candidate's rights: a copy of what is held, erasure, and the legal hold that stops it."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from whyhire_api.routing import CANDIDATE, Routes
from whyhire_service.candidates import rights
from whyhire_service.context import Context

routes = Routes("rights")


class Protected(BaseModel):
    protected: dict[str, Any]


class Held(Protected):
    """Also the profiles, results, advice, outcomes and whatever else is held."""

    model_config = ConfigDict(extra="allow")

    pool: str
    id: str


@routes.serve(f"GET {CANDIDATE}/protected", rights.read_protected)
def get_protected(ctx: Context, pool: str, id: str) -> Protected:
    """A candidate's protected attributes. Each reading is logged"""
    return Protected(protected=rights.read_protected(ctx, pool, id))


@routes.serve(f"GET {CANDIDATE}/export", rights.export_candidate)
def export_candidate(ctx: Context, pool: str, id: str) -> Held:
    """All that is held on a candidate"""
    return Held(**rights.export_candidate(ctx, pool, id))


@routes.serve(f"DELETE {CANDIDATE}", rights.erase_candidate, status=204)
def erase_candidate(ctx: Context, pool: str, id: str) -> None:
    """Erase a candidate. The feed and the log keep only their key"""
    rights.erase_candidate(ctx, pool, id)


@routes.serve(f"PUT {CANDIDATE}/legal-hold", rights.set_legal_hold, status=204)
def place_legal_hold(ctx: Context, pool: str, id: str) -> None:
    """Keep a candidate from erasure and from the retention period"""
    rights.set_legal_hold(ctx, pool, id, held=True)


@routes.serve(f"DELETE {CANDIDATE}/legal-hold", rights.set_legal_hold, status=204)
def lift_legal_hold(ctx: Context, pool: str, id: str) -> None:
    """Lift a legal hold"""
    rights.set_legal_hold(ctx, pool, id, held=False)
