"""One candidate's page, and the decision that a recruiter records on it."""

from flask import Response, render_template, request

from whyhire.errors import RequestError
from whyhire.explain.reasons import shown
from whyhire_api.pages import charts
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import done, go
from whyhire_api.pages.waiting import job_in
from whyhire_service.audits import latest_audit
from whyhire_service.candidates import review
from whyhire_service.candidates.reading import list_ranked
from whyhire_service.context import Context
from whyhire_service.records import Pool
from whyhire_service.results import get_result

CANDIDATE = "/pools/<pool>/candidates/<int:key>"


@get(CANDIDATE, review.get_review)
def candidate(ctx: Context, pool: Pool, key: int) -> str:
    found, audit = review.get_review(ctx, pool.name, key), latest_audit(ctx, pool.name)
    spec, scored, job_id = pool.intake_spec, found.state.scored, request.args.get("advising")
    return render_template(
        "candidate.html",
        review=found,
        spec=spec,
        shown=shown,
        fall=scored and charts.waterfall(scored.why, scored.result.threshold),
        proxies=[spec.label(name) for name in audit.audit.flagged_proxies] if audit else [],
        status=job_in(ctx, pool, job_id, kind="advise", about=key) if job_id else None,
    )


@get(f"{CANDIDATE}/next", list_ranked)
def next_candidate(ctx: Context, pool: Pool, key: int) -> Response:
    score = get_result(ctx, pool.name, key).result.score
    for row in list_ranked(ctx, pool.name, limit=1, after=(score, key)):
        return go(".candidate", key=row.key)
    return done("That was the last candidate in the ranking.", ".pool")


@post(f"{CANDIDATE}/decision", review.decide, candidate)
def decide(ctx: Context, pool: Pool, key: int) -> Response:
    if (positive := {"yes": True, "no": False}.get(typed("decision"))) is None:
        raise RequestError("Choose whether to advance this candidate.")
    review.decide(ctx, pool.name, key, positive, typed("reason"), typed("seen"))
    return done("Your decision is recorded.", ".candidate")
