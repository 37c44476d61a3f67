"""The recruiters' list of candidates' requests, and answering one."""

from flask import Response, render_template, request

from whyhire_api.context import dispatcher
from whyhire_api.pages.forms import position, typed
from whyhire_api.pages.guard import actor, get, post
from whyhire_api.pages.site import done
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_api.pages.views.candidate import candidate as candidate_page
from whyhire_api.roles import Permission
from whyhire_db.stores.candidates import appeals
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.pools.pools import Pool

PAGE = 50


@get("/requests", Permission.STORE)
def requests() -> str:
    answered = "answered" in request.args
    with dispatcher().read() as conn:
        rows = appeals.listed(conn, answered=answered, past=position("after"), limit=PAGE + 1)
    more = len(rows) > PAGE
    return render_template("requests.html", rows=rows[:PAGE], more=more, answered=answered)


@post(f"{CANDIDATE}/requests/<int(max=2147483647):appeal_id>", Permission.STORE, candidate_page)
def answer_request(pool: Pool, candidate: Candidate, appeal_id: int) -> Response:
    with dispatcher().write() as conn:
        appeals.answer(conn, candidate.key, appeal_id, typed(f"answer{appeal_id}"), actor())
    return done("Your answer now shows under the candidate's letter.", ".candidate")
