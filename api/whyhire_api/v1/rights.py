"""A candidate's rights: a copy of what is held, erasure, and the legal hold that stops it."""

from typing import Any

from flask import Response
from pydantic import BaseModel, ConfigDict

from whyhire_api.bodies import (
    no_content,
    reply,
)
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


@routes.serve(f"GET {CANDIDATE}/protected", rights.read_protected, Protected)
def get_protected(ctx: Context, pool: str, id: str) -> Response:
    """A candidate's protected attributes. Each reading is logged"""
    return reply(Protected(protected=rights.read_protected(ctx, pool, id)))


@routes.serve(f"GET {CANDIDATE}/export", rights.export_candidate, Held)
def export_candidate(ctx: Context, pool: str, id: str) -> Response:
    """All that is held on a candidate"""
    return reply(Held(**rights.export_candidate(ctx, pool, id)))


@routes.serve(f"DELETE {CANDIDATE}", rights.erase_candidate, status=204)
def erase_candidate(ctx: Context, pool: str, id: str) -> Response:
    """Erase a candidate. The feed and the log keep only their key"""
    rights.erase_candidate(ctx, pool, id)
    return no_content()


@routes.serve(f"PUT {CANDIDATE}/legal-hold", rights.set_legal_hold, status=204)
def place_legal_hold(ctx: Context, pool: str, id: str) -> Response:
    """Keep a candidate from erasure and from the retention period"""
    rights.set_legal_hold(ctx, pool, id, held=True)
    return no_content()


@routes.serve(f"DELETE {CANDIDATE}/legal-hold", rights.set_legal_hold, status=204)
def lift_legal_hold(ctx: Context, pool: str, id: str) -> Response:
    """Lift a legal hold"""
    rights.set_legal_hold(ctx, pool, id, held=False)
    return no_content()
