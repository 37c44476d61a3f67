"""How a pool is run: its pause switch, schedules, retention, spec and letter."""

from flask import Response, render_template, request

from whyhire.errors import RequestError
from whyhire.spec import Spec
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import MAX_FORM_BYTES, get, post
from whyhire_api.pages.site import done
from whyhire_service.context import Context
from whyhire_service.letters.letters import get_template, set_template
from whyhire_service.letters.text import MAX_LENGTH, PLACEHOLDERS
from whyhire_service.pools import pools
from whyhire_service.records import Pool

SETTINGS = "/pools/<pool>/settings"


@get(SETTINGS, pools.change_settings)
def settings(ctx: Context, pool: Pool) -> str:
    template = get_template(ctx, pool.name)
    return render_template(
        "settings.html", template=template, marks=PLACEHOLDERS, revision=pools.revision
    )


@post(f"{SETTINGS}/pause", pools.set_paused, settings)
def pause(ctx: Context, pool: Pool) -> Response:
    pools.set_paused(ctx, pool.name, paused := typed("paused") == "yes")
    return done(f"Scoring is {'paused' if paused else 'running again'}.", ".settings")


@post(f"{SETTINGS}/schedule", pools.change_settings, settings)
def save_schedule(ctx: Context, pool: Pool) -> Response:
    given = {name: typed(name) or None for name in ("retrain", "audit", "retention_days")}
    others = {"time_zone": typed("time_zone"), "bulk_advice": "bulk_advice" in request.form}
    pools.change_settings(ctx, pool.name, given | others, typed("seen"))
    return done("The settings are saved.", ".settings")


@post(f"{SETTINGS}/left-out", pools.change_settings, settings)
def put_back(ctx: Context, pool: Pool) -> Response:
    if (feature := request.form.get("feature")) not in pool.settings.left_out:
        raise RequestError("That feature is not left out, so nothing was changed.")
    others = [name for name in pool.settings.left_out if name != feature]
    pools.change_settings(ctx, pool.name, {"left_out": others}, typed("seen"))
    return done("The feature is no longer left out of training.", ".settings")


@post(f"{SETTINGS}/spec", pools.put_spec, settings)
def save_spec(ctx: Context, pool: Pool) -> Response:
    pools.put_spec(ctx, pool.name, Spec.loads(typed("spec", MAX_FORM_BYTES)), typed("seen"))
    return done("The spec is saved. Scores change only with the next model.", ".settings")


@post(f"{SETTINGS}/letter", set_template, settings)
def save_template(ctx: Context, pool: Pool) -> Response:
    set_template(ctx, pool.name, typed("template", MAX_LENGTH // 2), typed("seen"))
    return done("The template is saved. Released letters stay as they are.", ".settings")


@post(f"{SETTINGS}/delete", pools.delete_pool, settings)
def delete_pool(ctx: Context, pool: Pool) -> Response:
    if typed("confirm") != pool.name:
        raise RequestError("Type the pool's name to confirm. Nothing was deleted.")
    pools.delete_pool(ctx, pool.name)
    return done("The pool and its candidates are erased.", ".home")
