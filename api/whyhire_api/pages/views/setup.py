"""A new pool from a file: upload it, name its decision, review the spec. And later imports."""

import re
from pathlib import PurePath

from flask import Response, g, render_template, request

from whyhire.errors import IntakeError, SpecError
from whyhire.intake.draft import Draft, draft_spec, peek
from whyhire.spec import FileHints, Spec
from whyhire_api.pages import spec_form
from whyhire_api.pages.forms import typed, uploaded
from whyhire_api.pages.guard import MAX_FORM_BYTES, MAX_UPLOAD_BYTES, get, post
from whyhire_api.pages.site import done, go
from whyhire_service import imports
from whyhire_service.context import Context
from whyhire_service.pools import setup as drafts
from whyhire_service.queue.requests import Importing
from whyhire_service.records import Pool

DRAFT = "/setup/<draft_id>"


@get("/setup", drafts.upload_draft)
def setup() -> str:
    return render_template("setup.html", most_bytes=MAX_UPLOAD_BYTES)


@post("/setup", drafts.upload_draft, setup, upload=True)
def upload_draft(ctx: Context) -> Response:
    stream, file_name = uploaded()
    name = re.sub(r"[^a-z0-9]+", "-", PurePath(file_name).stem.lower()).strip("-")[:60]
    return go(".choose_outcome", draft_id=drafts.upload_draft(ctx, stream), name=name)


@get(DRAFT, drafts.open_draft)
def choose_outcome(ctx: Context, draft_id: str) -> str:
    with drafts.open_draft(ctx, draft_id) as file:
        try:
            columns = peek(file, _hints())
        except IntakeError as error:
            g.problem, columns = str(error), peek(file)
    return render_template("choose_outcome.html", draft_id=draft_id, columns=columns)


@get(f"{DRAFT}/review", drafts.open_draft)
def review_spec(ctx: Context, draft_id: str) -> str | tuple[str, int]:
    try:
        draft = _draft(ctx, draft_id)
    except (IntakeError, SpecError) as error:
        g.problem = str(error).replace("Name each positive value (--positive).", "Tick each below.")
        return choose_outcome(ctx, draft_id), 422
    return render_template(
        "review_spec.html",
        draft_id=draft_id,
        draft=draft,
        roles=spec_form.ROLES,
        drafted_role=spec_form.drafted_role,
        outcomes=spec_form.outcome_values(draft.spec),
    )


@post(f"{DRAFT}/review", drafts.create_from_draft, review_spec)
def create_pool(ctx: Context, draft_id: str) -> Response:
    name = typed("name")
    if "as_toml" in request.form:
        spec = Spec.loads(typed("toml", MAX_FORM_BYTES))
    else:
        spec = spec_form.edited_spec(_draft(ctx, draft_id), name)
    job = drafts.create_from_draft(ctx, draft_id, name, spec)
    return go(".job", pool=name, job_id=job.id, new_pool=1)


@post(f"{DRAFT}/discard", drafts.discard_draft)
def discard_draft(ctx: Context, draft_id: str) -> Response:
    drafts.discard_draft(ctx, draft_id)
    return done("The upload is deleted.", ".home")


def _hints() -> FileHints:
    decimal = request.args.get("decimal")
    given = {"decimal": decimal if decimal in (".", ",") else None}
    return FileHints.model_validate(given | {"sheet": request.args.get("sheet") or None})


def _draft(ctx: Context, draft_id: str) -> Draft:
    outcome, name = request.args.get("outcome", ""), request.args.get("name")
    positive = request.args.getlist(f"yes:{outcome}")
    with drafts.open_draft(ctx, draft_id) as file:
        return draft_spec(file, outcome, positive, name, _hints())


@get("/pools/<pool>/import", imports.import_file)
def import_form(pool: Pool) -> str:
    imports.refuse_second_import(pool)
    return render_template("import.html", most_bytes=MAX_UPLOAD_BYTES)


@post("/pools/<pool>/import", imports.import_file, import_form, upload=True)
def import_file(ctx: Context, pool: Pool) -> Response:
    ticks = {name: name in request.form for name in ("automatic", "correction", "train")}
    job = imports.import_file(ctx, pool.name, uploaded()[0], Importing(**ticks))
    return go(".job", job_id=job.id)
