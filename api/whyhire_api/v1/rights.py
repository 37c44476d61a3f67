"""A candidate's rights: a copy of what is held, erasure, and the legal hold that stops it."""

from typing import Any

from flask import Response
from pydantic import BaseModel, ConfigDict

from whyhire_api.context import dispatcher
from whyhire_api.replies import nothing, reply
from whyhire_api.roles import Permission
from whyhire_api.routing import CANDIDATE, Routes
from whyhire_db.stores.candidates import candidates
from whyhire_db.stores.pools import log
from whyhire_db import rights
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool

routes = Routes("rights")


class Protected(BaseModel):
    protected: dict[str, Any]


class Held(Protected):
    """Also the profiles, results, advice, outcomes and whatever else is held."""

    model_config = ConfigDict(extra="allow")

    pool: str
    id: str


@routes.serve(f"GET {CANDIDATE}/protected", Permission.PROTECTED, Protected)
def get_protected(key: Key, pool: Pool, candidate: Candidate) -> Response:
    """A candidate's protected attributes. Each reading is logged"""
    with dispatcher().write() as conn:
        log.record(conn, key.actor, "candidate.protected_read", pool.id, candidate.key)
        return reply(Protected(protected=candidates.protected_attributes(conn, candidate.key)))


@routes.serve(f"GET {CANDIDATE}/export", Permission.PROTECTED, Held)
def export_candidate(key: Key, pool: Pool, candidate: Candidate) -> Response:
    """All that is held on a candidate"""
    with dispatcher().write() as conn:
        return reply(Held(**rights.export(conn, pool, candidate, key.actor)))


@routes.serve(f"DELETE {CANDIDATE}", Permission.ERASE, status=204)
def erase_candidate(key: Key, pool: Pool, candidate: Candidate) -> Response:
    """Erase a candidate. The feed and the log keep only their key"""
    with dispatcher().write() as conn:
        rights.erase(conn, pool.id, [candidate.key], key.actor)
    return nothing()


@routes.serve(f"PUT {CANDIDATE}/legal-hold", Permission.CONFIGURE, status=204)
def place_legal_hold(key: Key, pool: Pool, candidate: Candidate) -> Response:
    """Keep a candidate from erasure and from the retention period"""
    return _hold(key, pool, candidate, held=True)


@routes.serve(f"DELETE {CANDIDATE}/legal-hold", Permission.CONFIGURE, status=204)
def lift_legal_hold(key: Key, pool: Pool, candidate: Candidate) -> Response:
    """Lift a legal hold"""
    return _hold(key, pool, candidate, held=False)


def _hold(key: Key, pool: Pool, candidate: Candidate, held: bool) -> Response:
    with dispatcher().write() as conn:
        rights.set_legal_hold(conn, pool, candidate.key, held, key.actor)
    return nothing()
