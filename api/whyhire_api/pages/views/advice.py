"""Asking for advice: its alternatives, or advice within a candidate's own limits."""

from flask import Response, render_template, request

from whyhire.advice.records import Limit
from whyhire.spec import Feature, Spec
from whyhire_api.context import dispatcher
from whyhire_api.pages.forms import number
from whyhire_api.pages.guard import actor, get, post
from whyhire_api.pages.site import go
from whyhire_api.pages.standing import full_advice
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_api.pages.views.candidate import candidate as candidate_page
from whyhire_api.pages.waiting import job_in, wait_for
from whyhire_api.roles import Permission
from whyhire_db.stores.pools import models
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control, orders
from whyhire_service.queue.requests import Scoring


@post(f"{CANDIDATE}/advice", Permission.SCORE, candidate_page)
def find_advice(pool: Pool, candidate: Candidate) -> Response:
    job = _order(pool, candidate, {})
    if job.state != "done":
        return go(".candidate", advising=job.id, _anchor="advice")
    return go(".new_letter") if "for_letter" in request.form else go(".candidate", _anchor="advice")


@get(f"{CANDIDATE}/limits", Permission.SCORE)
def own_advice(pool: Pool, candidate: Candidate) -> str:
    shown: dict[str, object] = {"limits": {}}
    with dispatcher().read() as conn:
        spec = models.require_live(conn, pool).card.spec
        if job_id := request.args.get("job"):
            job = job_in(conn, pool, job_id, kind="advise", about=candidate.key)
            asked = Scoring.model_validate(job.request or {}).advice
            shown = {"job": job, "limits": asked.limits if asked else {}}
            shown["result"] = next(iter(control.listed_results(conn, job) or ()), None)
            shown["hindrance"] = control.waiting_for(conn, job)
    return render_template("own_advice.html", spec=spec, features=_changeable(spec), **shown)


@post(f"{CANDIDATE}/limits", Permission.SCORE, own_advice)
def find_own_advice(pool: Pool, candidate: Candidate) -> Response:
    with dispatcher().read() as conn:
        spec = models.require_live(conn, pool).card.spec
    limits = {
        name: Limit(
            freeze=f"keep:{name}" in request.form,
            max_change=number(f"most:{name}", spec.label(name)),
        )
        for name in _changeable(spec)
    }
    job = _order(pool, candidate, {name: own for name, own in limits.items() if own != Limit()})
    return go(".own_advice", job=job.id)


def _changeable(spec: Spec) -> dict[str, Feature]:
    return {name: feature for name, feature in spec.features.items() if feature.change != "fixed"}


def _order(pool: Pool, candidate: Candidate, limits: dict[str, Limit]) -> Job:
    with dispatcher().write() as conn:
        options = full_advice(models.require_live(conn, pool)).model_copy(update={"limits": limits})
        job = orders.score(conn, pool, "advise", actor(), [candidate.id], advice=options)
    return wait_for(job)
