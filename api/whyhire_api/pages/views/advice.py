"""Asking for advice: its alternatives, or advice within a candidate's own limits."""

from flask import Response, render_template, request

from whyhire.advice.records import Limit
from whyhire.spec import Feature, Spec
from whyhire_api.pages.forms import lines, number
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import go
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_api.pages.views.candidate import candidate as candidate_page
from whyhire_api.pages.waiting import job_in, wait_for
from whyhire_service import orders
from whyhire_service.candidates.review import full_advice
from whyhire_service.context import Context
from whyhire_service.pools.overview import live_model
from whyhire_service.queue.requests import Scoring
from whyhire_service.records import Candidate, Job, Options, Pool


@post(f"{CANDIDATE}/advice", orders.score, candidate_page)
def find_advice(ctx: Context, pool: Pool, candidate: Candidate) -> Response:
    job = _advise(ctx, pool, candidate, full_advice(live_model(ctx, pool.name)))
    if job.state != "done":
        return go(".candidate", advising=job.id, _anchor="advice")
    return go(".new_letter") if "for_letter" in request.form else go(".candidate", _anchor="advice")


@get(f"{CANDIDATE}/limits", orders.score)
def own_advice(ctx: Context, pool: Pool, key: int) -> str:
    spec, job_id = live_model(ctx, pool.name).card.spec, request.args.get("job")
    status = job_in(ctx, pool, job_id, kind="advise", about=key) if job_id else None
    asked = status and Scoring.model_validate(status.job.request or {}).advice
    return render_template(
        "own_advice.html",
        spec=spec,
        features=_changeable(spec),
        status=status,
        limits=asked.limits if asked else {},
    )


@post(f"{CANDIDATE}/limits", orders.score, own_advice)
def find_own_advice(ctx: Context, pool: Pool, candidate: Candidate) -> Response:
    model, limits = live_model(ctx, pool.name), {}
    for name in _changeable(model.card.spec):
        most = number(f"most:{name}", model.card.spec.label(name))
        keep, choices = f"keep:{name}" in request.form, lines(f"choices:{name}") or None
        if (limit := Limit(freeze=keep, max_change=most, choices=choices)) != Limit():
            limits[name] = limit
    options = full_advice(model).model_copy(update={"limits": limits})
    return go(".own_advice", job=_advise(ctx, pool, candidate, options).id)


def _changeable(spec: Spec) -> dict[str, Feature]:
    return {name: feature for name, feature in spec.features.items() if feature.change != "fixed"}


def _advise(ctx: Context, pool: Pool, candidate: Candidate, options: Options) -> Job:
    return wait_for(ctx, orders.score(ctx, pool.name, "advise", [candidate.id], advice=options)).job
