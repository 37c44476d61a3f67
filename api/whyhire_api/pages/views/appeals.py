"""The recruiters' list of candidates' requests, and answering one."""

from flask import Response, render_template, request

from whyhire_api.pages.forms import position, typed
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import done
from whyhire_api.pages.views.candidate import CANDIDATE, candidate
from whyhire_service.context import Context
from whyhire_service.letters.appeals import answer_appeal, list_appeals
from whyhire_service.records import Pool

PAGE = 50


@get("/requests", list_appeals)
def requests(ctx: Context) -> str:
    answered = "answered" in request.args
    rows = list_appeals(ctx, answered=answered, past=position("after"), limit=PAGE + 1)
    more = len(rows) > PAGE
    return render_template("requests.html", rows=rows[:PAGE], more=more, answered=answered)


@post(f"{CANDIDATE}/requests/<int(max=2147483647):appeal_id>", answer_appeal, candidate)
def answer_request(ctx: Context, pool: Pool, key: int, appeal_id: int) -> Response:
    answer_appeal(ctx, pool.name, key, appeal_id, typed(f"answer{appeal_id}"))
    return done("Your answer now shows under the candidate's letter.", ".candidate")
