"""How a pool is run: its pause switch, schedules, retention, spec and letter."""

from flask import Response, render_template, request
from pydantic import ValidationError

from whyhire.errors import RequestError
from whyhire.spec import Spec
from whyhire_api.context import dispatcher
from whyhire_api.pages import letter_text
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import MAX_FORM_BYTES, actor, get, post
from whyhire_api.pages.site import done
from whyhire_api.roles import Permission
from whyhire_db.stores.candidates import letters
from whyhire_db.stores.pools import pools
from whyhire_db import rights
from whyhire_db.stores.pools.settings import PoolSettings
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control, intake

SETTINGS = "/pools/<pool>/settings"


@get(SETTINGS, Permission.CONFIGURE)
def settings(pool: Pool) -> str:
    with dispatcher().read() as conn:
        template = letters.template(conn, pool) or letter_text.DEFAULT_TEMPLATE
    return render_template("settings.html", template=template, marks=letter_text.PLACEHOLDERS)


@post(f"{SETTINGS}/pause", Permission.CONFIGURE, settings)
def pause(pool: Pool) -> Response:
    paused = typed("paused") == "yes"
    with dispatcher().write() as conn:
        control.set_paused(conn, pool.id, paused, actor())
    return done(f"Scoring is {'paused' if paused else 'running again'}.", ".settings")


@post(f"{SETTINGS}/schedule", Permission.CONFIGURE, settings)
def save_schedule(pool: Pool) -> Response:
    given = {name: typed(name) or None for name in ("retrain", "audit", "retention_days")}
    others = {"time_zone": typed("time_zone"), "bulk_advice": "bulk_advice" in request.form}
    try:
        chosen = PoolSettings.model_validate(given | others)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]).replace("_", " ").capitalize()
        raise RequestError(f"{name}: {first['msg'].removeprefix('Value error, ')}.") from None
    with dispatcher().write() as conn:
        pools.set_settings(conn, pool, chosen, actor())
    return done("The settings are saved.", ".settings")


@post(f"{SETTINGS}/spec", Permission.CONFIGURE, settings)
def save_spec(pool: Pool) -> Response:
    spec = Spec.loads(typed("spec", MAX_FORM_BYTES))
    with dispatcher().write() as conn:
        intake.put_spec(conn, pool.name, spec, actor())
    return done("The spec is saved. It takes effect with the next model.", ".settings")


@post(f"{SETTINGS}/letter", Permission.CONFIGURE, settings)
def save_template(pool: Pool) -> Response:
    text = typed("template", letter_text.MAX_LENGTH // 2) or letter_text.DEFAULT_TEMPLATE
    letter_text.check_template(text)
    with dispatcher().write() as conn:
        letters.set_template(conn, pool, text, actor())
    return done("The template is saved. Released letters stay as they are.", ".settings")


@post(f"{SETTINGS}/delete", Permission.CONFIGURE, settings)
def delete_pool(pool: Pool) -> Response:
    if typed("confirm") != pool.name:
        raise RequestError("Type the pool's name to confirm. Nothing was deleted.")
    with dispatcher().write() as conn:
        rights.delete_pool(conn, pool.id, actor())
    return done("The pool and its candidates are erased.", ".home")
