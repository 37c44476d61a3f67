"""A new pool from a file: upload it, name its decision, review the spec. And later imports."""

import re
from pathlib import PurePath

from flask import Response, g, render_template, request

from whyhire.errors import ConflictError, IntakeError, SpecError
from whyhire.intake.draft import Draft, draft_spec, peek
from whyhire.spec import FileHints, Spec
from whyhire_api.context import dispatcher
from whyhire_api.pages import spec_form
from whyhire_api.pages.forms import typed, uploaded
from whyhire_api.pages.guard import MAX_FORM_BYTES, MAX_UPLOAD_BYTES, actor, get, post
from whyhire_api.pages.site import done, go
from whyhire_api.roles import Permission
from whyhire_db.stores.jobs import drafts
from whyhire_db.stores.pools import pools
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import intake
from whyhire_service.queue.requests import Importing

DRAFT = "/setup/<draft_id>"


@get("/setup", Permission.CONFIGURE)
def setup() -> str:
    return render_template("setup.html", most_bytes=MAX_UPLOAD_BYTES)


@post("/setup", Permission.CONFIGURE, setup, upload=True)
def upload_draft() -> Response:
    stream, file_name = uploaded()
    peek(stream)  # a file that cannot be read is never stored
    stream.seek(0)
    name = re.sub(r"[^a-z0-9]+", "-", PurePath(file_name).stem.lower()).strip("-")[:60]
    return go(".choose_outcome", draft_id=drafts.receive(dispatcher().db, stream), name=name)


@get(DRAFT, Permission.CONFIGURE)
def choose_outcome(draft_id: str) -> str:
    with drafts.opened(dispatcher().db, draft_id) as file:
        try:
            columns = peek(file, _hints())
        except IntakeError as error:
            g.problem, columns = str(error), peek(file)
    return render_template("choose_outcome.html", draft_id=draft_id, columns=columns)


@get(f"{DRAFT}/review", Permission.CONFIGURE)
def review_spec(draft_id: str) -> str | tuple[str, int]:
    try:
        draft = _draft(draft_id)
    except (IntakeError, SpecError) as error:
        g.problem = str(error).replace("Name each positive value (--positive).", "Tick each below.")
        return choose_outcome(draft_id), 422
    return render_template(
        "review_spec.html",
        draft_id=draft_id,
        draft=draft,
        roles=spec_form.ROLES,
        drafted_role=spec_form.drafted_role,
        outcomes=spec_form.outcome_values(draft.spec),
    )


@post(f"{DRAFT}/review", Permission.CONFIGURE, review_spec)
def create_pool(draft_id: str) -> Response:
    name = typed("name")
    if "as_toml" in request.form:
        spec = Spec.loads(typed("toml", MAX_FORM_BYTES))
    else:
        spec = spec_form.edited_spec(_draft(draft_id), name)
    with dispatcher().write() as conn:
        if (pool := pools.create(conn, name, spec, actor())) is None:
            raise ConflictError(f"There is already a pool named {name!r}. Choose another name.")
        file = intake.Received(draft_id, drafts.adopt(conn, draft_id, pool.id))
        intake.submit_upload(conn, pool, "import", file, Importing(train=True), actor())
    return go(".job", pool=pool.name, job_id=draft_id, new_pool=1)


@post(f"{DRAFT}/discard", Permission.CONFIGURE)
def discard_draft(draft_id: str) -> Response:
    with dispatcher().write() as conn:
        drafts.discard(conn, draft_id)
    return done("The upload is deleted.", ".home")


def _hints() -> FileHints:
    decimal = request.args.get("decimal")
    given = {"decimal": decimal if decimal in (".", ",") else None}
    return FileHints.model_validate(given | {"sheet": request.args.get("sheet") or None})


def _draft(draft_id: str) -> Draft:
    outcome, name = request.args.get("outcome", ""), request.args.get("name")
    positive = request.args.getlist(f"yes:{outcome}")
    with drafts.opened(dispatcher().db, draft_id) as file:
        return draft_spec(file, outcome, positive, name, _hints())


@get("/pools/<pool>/import", Permission.STORE)
def import_form(pool: Pool) -> str:
    intake.refuse_second_import(pool)
    return render_template("import.html", most_bytes=MAX_UPLOAD_BYTES)


@post("/pools/<pool>/import", Permission.STORE, import_form, upload=True)
def import_file(pool: Pool) -> Response:
    asked = Importing(automatic="automatic" in request.form, train="train" in request.form)
    job = intake.start_import(dispatcher(), pool, uploaded()[0], asked, actor())
    return go(".job", job_id=job.id)
