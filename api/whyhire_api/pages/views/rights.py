"""A copy of what is held on a candidate, a legal hold, and erasure."""

import orjson
from flask import Response, render_template

from whyhire.errors import RequestError
from whyhire_api.bodies import download
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import done
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_service.candidates import rights
from whyhire_service.context import Context
from whyhire_service.log import read_log
from whyhire_service.records import Candidate, Pool


@get(f"{CANDIDATE}/rights", rights.read_protected)
def candidate_rights(ctx: Context, pool: Pool, key: int) -> str:
    protected = rights.read_protected(ctx, pool.name, key)
    entries = read_log(ctx, pool.name, about=key)
    return render_template("rights.html", protected=protected, entries=entries)


@post(f"{CANDIDATE}/export", rights.export_candidate)
def export_candidate(ctx: Context, pool: Pool, key: int) -> Response:
    held = rights.export_candidate(ctx, pool.name, key)
    content = orjson.dumps(held, option=orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS)
    return download(f"candidate-{key}.json", content)


@post(f"{CANDIDATE}/hold", rights.set_legal_hold, candidate_rights)
def hold_candidate(ctx: Context, pool: Pool, key: int) -> Response:
    rights.set_legal_hold(ctx, pool.name, key, held := typed("held") == "yes")
    return done(f"The legal hold is {'in place' if held else 'lifted'}.", ".candidate_rights")


@post(f"{CANDIDATE}/erase", rights.erase_candidate, candidate_rights)
def erase_candidate(ctx: Context, pool: Pool, candidate: Candidate) -> Response:
    if typed("confirm") != candidate.id:
        raise RequestError("Type the candidate's id to confirm. Nothing was erased.")
    rights.erase_candidate(ctx, pool.name, candidate.key)
    return done("The candidate is erased.", ".pool")
