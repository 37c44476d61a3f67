"""A profile as a form: for a what-if, which stores nothing, and for a correction, which does."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import sqlalchemy as sa
from flask import Response, g, render_template, request

from whyhire.errors import RequestError
from whyhire.explain.reasons import reasons, shown
from whyhire.intake.record import read_record
from whyhire.spec import Feature, Spec
from whyhire.values import to_text
from whyhire_api.context import dispatcher
from whyhire_api.pages import charts
from whyhire_api.pages.forms import number, typed
from whyhire_api.pages.guard import actor, get, post
from whyhire_api.pages.site import done
from whyhire_api.pages.standing import held_as_seen, standing
from whyhire_api.pages.views.candidate import CANDIDATE
from whyhire_api.pages.waiting import job_in, wait_for
from whyhire_api.roles import Permission
from whyhire_db.stores.pools import models
from whyhire_db.stores.candidates import profiles, ranking
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.candidates.profiles import Value
from whyhire_db.stores.candidates.outcomes import Origin
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control, intake, orders
from whyhire_worker.dispatch.intake import Submission

_SAMPLED, _SUGGESTED = 300, 40


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    feature: Feature
    text: str  # the stored value, as the form holds it
    shown: str
    options: list[str]  # all that it may be, or for a category some that it often is


@get(f"{CANDIDATE}/what-if", Permission.SCORE)
def what_if(pool: Pool, candidate: Candidate) -> str:
    return _what_if_page(pool, candidate, None)


@post(f"{CANDIDATE}/what-if", Permission.SCORE, what_if)
def try_what_if(pool: Pool, candidate: Candidate) -> str:
    """The values stay in the form, never in an address, and the job drops them once answered."""
    with dispatcher().write() as conn:
        if job_id := typed("job"):
            job = job_in(conn, pool, job_id, kind="whatif", about=candidate.key)
        else:
            spec = models.require_live(conn, pool).card.spec
            values = profiles.get(conn, candidate.key, candidate.version).values
            job = orders.what_if(conn, pool, actor(), candidate.id, _edits(spec, values))
    return _what_if_page(pool, candidate, wait_for(job))


def _what_if_page(pool: Pool, candidate: Candidate, job: Job | None) -> str:
    with dispatcher().read() as conn:
        model, now = models.require_live(conn, pool), standing(conn, pool, candidate)
        spec, values = model.card.spec, now.profile.values
        page = {"now": now, "fields": _fields(conn, pool, spec, values), "job": job}
        page["hindrance"] = job and control.waiting_for(conn, job)
    if job and (answer := job.result):
        if (answer["model"], answer["profile"]) != (model.version, now.profile.version):
            g.problem = "The profile or the live model has just changed. Score it again."
        else:
            edits = _edits(spec, values)
            read = read_record(spec, edits).features
            tried = values | {name: read[name] for name in edits}
            why = reasons(spec, tried, answer["contributions"], answer["base_value"])
            page |= {"answer": answer, "why": why, "edited": [*edits]}
            page["fall"] = charts.waterfall(why, answer["threshold"])
    return render_template("what_if.html", **page)


@get(f"{CANDIDATE}/correction", Permission.STORE)
def correction(pool: Pool, candidate: Candidate) -> str:
    with dispatcher().read() as conn:
        now = standing(conn, pool, candidate)
        fields = _fields(conn, pool, pool.intake_spec, now.profile.values)
    # Values typed over an older profile would silently undo whatever has changed since.
    stale = request.method == "POST" and typed("seen") != now.stamp
    return render_template("correction.html", now=now, fields=fields, stale=stale)


@post(f"{CANDIDATE}/correction", Permission.STORE, correction)
def correct(pool: Pool, candidate: Candidate) -> Response:
    with dispatcher().write() as conn:
        pool, now = held_as_seen(conn, pool, candidate)
        spec, values = pool.intake_spec, now.profile.values
        if not (edits := _edits(spec, values)):
            raise RequestError("Nothing was changed. Edit the values that are wrong.")
        kept = {name: values.get(name) for name in (*spec.features, *spec.context)}
        corrected = Submission(candidate.id, {**kept, **edits})
        _, job = intake.put_candidates(conn, pool.id, [corrected], Origin(actor(), "page"))
    if job and not pool.paused:
        wait_for(job)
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


def _fields(
    conn: sa.Connection, pool: Pool, spec: Spec, values: Mapping[str, Value]
) -> list[Field]:
    categories = [name for name, feature in spec.features.items() if feature.kind == "category"]
    sample = profiles.newest(conn, ranking.sample_keys(pool, _SAMPLED), categories).columns
    fields = []
    for name, feature in spec.features.items():
        value = values.get(name)
        text, options = _as_text(feature, value), list(feature.levels or ())
        if feature.kind == "boolean":
            options = ["yes", "no"]
        if name in sample:
            common = pd.Series(sample[name]).value_counts().index[:_SUGGESTED]
            options = sorted({*common, *(feature.choices or ())})
        elif options and text and text not in options:
            options.append(text)  # a level that the spec has since dropped
        label = spec.label(name)
        fields.append(Field(name, label, feature, text, shown(spec, name, value), options))
    return fields
