"""A pool's models: listing, exporting, promoting and rolling back."""

import io
import zipfile
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.errors import ConflictError, RequestError
from whyhire.spec import Spec
from whyhire_db.stores.index import jobs, models, pools, profiles
from whyhire_service.context import Context, Permission, requires
from whyhire_service.jobs import queue_once
from whyhire_service.orders import submit_logged
from whyhire_service.pools.pools import save_settings, save_spec
from whyhire_service.pools.spec_edits import check_feature
from whyhire_service.pools.specs import intake_spec, rollback_trail
from whyhire_service.queue.backfill import bulk_scoring
from whyhire_service.queue.requests import OfModel, Thresholding
from whyhire_service.queue.submit import submit
from whyhire_service.records import Job, Pool, Promotion, Version


@dataclass(frozen=True)
class Models:
    pool: Pool
    versions: list[Version]  # newest first
    promotions: list[Promotion]  # oldest first
    previous: int | None  # the version that a rollback goes to


@requires(Permission.READ)
def list_models(ctx: Context, pool_name: str) -> Models:
    with ctx.read_pool(pool_name) as (conn, pool):
        previous = _previous(conn, pool)
        return Models(pool, models.every(conn, pool), models.history(conn, pool), previous)


@requires(Permission.READ)
def get_model(ctx: Context, pool_name: str, version: int) -> tuple[Pool, Version]:
    with ctx.read_pool(pool_name) as (conn, pool):
        return pool, models.get(conn, pool, version)


@requires(Permission.PROTECTED)
def export_model(ctx: Context, pool_name: str, version: int, *, trees_only: bool = False) -> bytes:
    """The bundle, or only the trees in CatBoost's own format."""
    with ctx.write() as conn:
        pool = ctx.pool(conn, pool_name)
        model = models.get(conn, pool, version)
        if trees_only and model.card.kind != "catboost":
            raise ConflictError(f"This is a {model.card.kind} model. Export it as model.whyhire.")
        ctx.log(conn, "model.exported", pool.id, version=version)
        bundle = models.bundle(conn, model.id)
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        return archive.read("classifier") if trees_only else bundle


@requires(Permission.CONFIGURE)
def promote(ctx: Context, pool_name: str, version: int | None, reason: str) -> Job:
    """Put a version live, or with None the one before the live one. Returns the re-score."""
    reason = _read_reason(reason)

    def effect(conn: sa.Connection) -> Job:
        pool = ctx.lock_exclusive(conn, pool_name)
        if (number := _previous(conn, pool) if version is None else version) is None:
            raise ConflictError(
                "No model was live before this one, so there is nothing to go back to."
            )
        model = models.get(conn, pool, number)
        _check_promotable(conn, pool, model)
        pool = choose(conn, ctx, pool, model, reason)
        return submit(conn, pool, "rescore", bulk_scoring(pool), ctx.actor.name)

    return queue_once(ctx, effect)


@requires(Permission.CONFIGURE)
def set_threshold(
    ctx: Context,
    pool_name: str,
    *,
    threshold: float | None = None,
    recommend: float | None = None,
    reason: str,
) -> Job:
    """Queue a new version of the live model, with this threshold or this share recommended.

    It goes live as this person's choice, and the job lasts until the pool is re-scored.
    """
    reason = _read_reason(reason)
    given = [value for value in (threshold, recommend) if value is not None]
    if len(given) != 1:
        raise RequestError("Give either a threshold or a share to recommend.")
    if not 0 < given[0] < 1:
        what = "The share to recommend" if threshold is None else "The threshold"
        raise RequestError(f"{what} must be above 0 and below 1, such as 0.15.")

    def effect(conn: sa.Connection) -> Job:
        pool = ctx.pool(conn, pool_name)
        request = Thresholding(
            model_id=models.require_live(conn, pool).id,
            threshold=threshold,
            recommend=recommend,
            reason=reason,
        )
        return submit_logged(conn, ctx, pool, "threshold", request)

    return queue_once(ctx, effect)


def _read_reason(reason: str) -> str:
    if not (reason := reason.strip()) or "\x00" in reason:
        raise RequestError("Give a reason as text. It is kept in the log with your name.")
    return reason


def _previous(conn: sa.Connection, pool: Pool) -> int | None:
    return trail[-2].version if len(trail := rollback_trail(conn, pool)) > 1 else None


def _check_promotable(conn: sa.Connection, pool: Pool, model: Version) -> None:
    name = f"Model version {model.version}"
    if pool.live_model_id == model.id:
        raise ConflictError(f"{name} is live already.")
    if inputs := model.protected_inputs(pool):
        raise ConflictError(
            f"{name} takes the protected attribute {inputs[0]!r}. It can be audited, but it "
            "cannot go live."
        )
    layouts = profiles.layouts_of(conn, pool.id).items()
    for feature in model.card.needs:
        without = [id_ for id_, layout in layouts if feature not in layout.formats]
        if without and (count := profiles.count_newest(conn, pool.keys, without, model.created_at)):
            add = "" if feature in pool.intake_spec.features else "Add it to the spec. "
            raise ConflictError(
                f"{name} needs the feature {feature!r}, and newer profiles were stored without it "
                f"({count:,}). {add}Import those candidates with it, or train a new model."
            )
    for feature, definition in model.card.spec.features.items():
        if feature not in pool.intake_spec.features:  # it would be collected as this model has it
            try:
                check_feature(conn, pool, feature, definition)
            except ConflictError:
                raise ConflictError(
                    f"{name} needs the feature {feature!r}, and some stored values do not fit it "
                    "as that model has it. Add it to the spec as it was last, then promote."
                ) from None


def choose(conn: sa.Connection, ctx: Context, pool: Pool, model: Version, reason: str) -> Pool:
    """`go_live` as a person's choice, which later trainings keep to."""
    pool = _follow_threshold(conn, ctx, go_live(conn, ctx, pool, model, reason, manual=True), model)
    # What this model lacks stays out, and what it uses is back.
    left_out = {*pool.settings.left_out, *model.card.left_out} - model.card.spec.features.keys()
    settings = pool.settings.model_copy(update={"left_out": sorted(left_out)})
    return save_settings(conn, ctx, pool, settings)


def _follow_threshold(conn: sa.Connection, ctx: Context, pool: Pool, model: Version) -> Pool:
    """Give the spec this model's cut-off, if that makes or undoes a person's change of threshold.

    A cut-off that was only ever written in the spec is the spec's, and stays.
    """
    chosen = [_cut_off(v.card.spec) for v in models.every(conn, pool) if v.card.threshold_of]
    now, wanted = _cut_off(pool.spec), _cut_off(model.card.spec)
    if now == wanted or (now not in chosen and wanted not in chosen):
        return pool
    return save_spec(conn, ctx, pool, pool.spec.model_copy(update=wanted))


def _cut_off(spec: Spec) -> dict[str, float | None]:
    return {"threshold": spec.threshold, "recommend": spec.recommend}


def go_live(
    conn: sa.Connection, ctx: Context, pool: Pool, model: Version, reason: str, *, manual: bool
) -> Pool:
    """The caller has the pool's exclusive lock, and then queues its re-score."""
    before = pool.live_model_id
    models.make_live(conn, pool, model, ctx.actor.name, reason, manual=manual)
    pools.update(conn, pool.id, intake_spec=intake_spec(conn, pool, pool.spec).model_dump_json())
    ctx.log(conn, "model.promoted", pool.id, version=model.version, reason=reason)
    on_everyone = ("rescore", "explain", "advise")
    for job in jobs.recent(conn, pool.id, states=jobs.UNFINISHED, kinds=on_everyone, limit=None):
        if job.kind == "rescore" or job.result is not None:  # its chunks name the old model
            jobs.end(conn, job.id, "cancelled", f"Model version {model.version} went live.")
    pool = pools.by_id(conn, pool.id)
    uses_gan = pool.spec.model.gan or models.has_gan(conn, before)
    if uses_gan and model.card.kind != "network" and not models.has_gan(conn, model.id):
        submit(conn, pool, "gan", OfModel(model_id=model.id), ctx.actor.name)
    return pool
