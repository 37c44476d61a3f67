"""A profile as a form: for a what-if, which stores nothing, and for a correction, which does."""

from collections.abc import Mapping
from dataclasses import dataclass

from flask import Response, g, render_template, request

from whyhire.explain.reasons import reasons, shown
from whyhire.intake.conversion import Value
from whyhire.spec import Feature, Spec
from whyhire.values import to_text
from whyhire_api.pages import charts
from whyhire_api.pages.forms import number, typed
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import done
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_api.pages.waiting import job_in, wait_for
from whyhire_service import orders
from whyhire_service.candidates import review
from whyhire_service.context import Context
from whyhire_service.jobs import JobStatus
from whyhire_service.pools.overview import common_values, live_model
from whyhire_service.records import Pool


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    feature: Feature
    text: str  # the stored value, as the form holds it
    shown: str
    options: list[str]  # all that it may be, or for a category some that it often is


@get(f"{CANDIDATE}/what-if", orders.what_if)
def what_if(ctx: Context, pool: Pool, key: int) -> str:
    return _what_if_page(ctx, pool, key, None)


@post(f"{CANDIDATE}/what-if", orders.what_if, what_if)
def try_what_if(ctx: Context, pool: Pool, key: int) -> str:
    """The values stay in the form, never in an address, and the job drops them once answered."""
    if job_id := typed("job"):
        job = job_in(ctx, pool, job_id, kind="whatif", about=key).job
    else:
        spec = live_model(ctx, pool.name).card.spec
        edits = _edits(spec, review.get_state(ctx, pool.name, key).values(spec))
        job = orders.what_if(ctx, pool.name, key, edits)
    return _what_if_page(ctx, pool, key, wait_for(ctx, job))


def _what_if_page(ctx: Context, pool: Pool, key: int, status: JobStatus | None) -> str:
    model, now = live_model(ctx, pool.name), review.get_state(ctx, pool.name, key)
    values = now.values(spec := model.card.spec)
    page = {"now": now, "fields": _fields(ctx, pool, spec, values), "status": status}
    if status and (answer := status.job.result):
        if (answer["model"], answer["profile"]) != (model.version, now.profile.version):
            g.problem = "The profile or the live model has just changed. Score it again."
        else:
            edits = _edits(spec, values)
            read = orders.read_for_model(pool, spec, edits)
            tried = values | {name: read[name] for name in edits}
            guide = model.card.reason_guide
            why = reasons(spec, tried, answer["contributions"], answer["base_value"], guide=guide)
            page |= {"answer": answer, "why": why, "edited": [*edits]}
            blanks = now.scored.result.decisive_blanks if now.scored and now.scored.current else ()
            page["missing"] = [spec.label(name) for name in blanks or () if name not in edits]
            page["fall"] = charts.waterfall(why, answer["threshold"])
    return render_template("what_if.html", **page)


@get(f"{CANDIDATE}/correction", review.correct)
def correction(ctx: Context, pool: Pool, key: int) -> str:
    now = review.get_state(ctx, pool.name, key)
    fields = _fields(ctx, pool, pool.intake_spec, now.values(pool.intake_spec))
    # Values typed over an older profile would silently undo whatever has changed since.
    stale = request.method == "POST" and request.form.get("seen") != now.revision
    return render_template("correction.html", now=now, fields=fields, stale=stale)


@post(f"{CANDIDATE}/correction", review.correct, correction)
def correct(ctx: Context, pool: Pool, key: int) -> Response:
    spec = pool.intake_spec
    edits = _edits(spec, review.get_state(ctx, pool.name, key).values(spec))
    if (job := review.correct(ctx, pool.name, key, edits, typed("seen"))) and not pool.paused:
        wait_for(ctx, job)
    return done("The correction is stored as a new version of the profile.", ".candidate")


def _as_text(feature: Feature, value: Value) -> str:
    if feature.kind == "boolean" and value is not None:
        return "yes" if value else "no"
    return to_text(value)


def _edits(spec: Spec, values: Mapping[str, Value]) -> dict[str, object]:
    """The values in the form that differ from the profile's."""
    edits: dict[str, object] = {}
    for name, feature in spec.features.items():
        field, before = f"value:{name}", values.get(name)
        if field in request.form and typed(field) != _as_text(feature, before):
            new = number(field, spec.label(name)) if feature.is_numeric else typed(field) or None
            if new != before:
                edits[name] = new
    return edits


def _fields(ctx: Context, pool: Pool, spec: Spec, values: Mapping[str, Value]) -> list[Field]:
    common, fields = common_values(ctx, pool.name, spec), []
    for name, feature in spec.features.items():
        value = values.get(name)
        text, options = _as_text(feature, value), list(feature.levels or ())
        if feature.kind == "boolean":
            options = ["yes", "no"]
        if name in common:
            options = sorted({*common[name], *(feature.choices or ())})
        elif options and text and text not in options:
            options.append(text)  # a level that the spec has since dropped
        label = spec.label(name)
        fields.append(Field(name, label, feature, text, shown(spec, name, value), options))
    return fields
