"""A copy of what is held on a candidate, a legal hold, and erasure."""

import orjson
from flask import Response, render_template

from whyhire.errors import RequestError
from whyhire_api.context import dispatcher
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import actor, get, post
from whyhire_api.pages.site import done
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_api.replies import download
from whyhire_api.roles import Permission
from whyhire_db.stores.candidates import candidates
from whyhire_db.stores.pools import log
from whyhire_db import rights
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.pools.pools import Pool


@get(f"{CANDIDATE}/rights", Permission.PROTECTED)
def candidate_rights(pool: Pool, candidate: Candidate) -> str:
    with dispatcher().read() as conn:
        return render_template(
            "rights.html",
            protected=candidates.protected_attributes(conn, candidate.key),
            entries=log.entries(conn, about=candidate.key),
        )


@post(f"{CANDIDATE}/export", Permission.PROTECTED)
def export_candidate(pool: Pool, candidate: Candidate) -> Response:
    with dispatcher().write() as conn:
        held = rights.export(conn, pool, candidate, actor())
    content = orjson.dumps(held, option=orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS)
    return download(f"candidate-{candidate.key}.json", content)


@post(f"{CANDIDATE}/hold", Permission.CONFIGURE, candidate_rights)
def hold_candidate(pool: Pool, candidate: Candidate) -> Response:
    held = typed("held") == "yes"
    with dispatcher().write() as conn:
        rights.set_legal_hold(conn, pool, candidate.key, held, actor())
    return done(f"The legal hold is {'in place' if held else 'lifted'}.", ".candidate_rights")


@post(f"{CANDIDATE}/erase", Permission.ERASE, candidate_rights)
def erase_candidate(pool: Pool, candidate: Candidate) -> Response:
    if typed("confirm") != candidate.id:
        raise RequestError("Type the candidate's id to confirm. Nothing was erased.")
    with dispatcher().write() as conn:
        rights.erase(conn, pool.id, [candidate.key], actor())
    return done("The candidate is erased.", ".pool")
