"""Work that a person or a program asks for. What can be refused is refused before it is queued."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Literal

import sqlalchemy as sa

from whyhire.advice.limits import check_limits
from whyhire.errors import ConflictError, IntakeError, RequestError
from whyhire.explain.methods import check_method
from whyhire.intake.conversion import Value, ValueFormat, reader
from whyhire.intake.headers import locate
from whyhire.intake.record import read_id, read_record
from whyhire.model.advice_methods import choose_method
from whyhire.records import Record
from whyhire.reports.plots import LOCAL_KINDS, check_plot
from whyhire.spec import Spec
from whyhire_db.stores.index import candidates, jobs, models
from whyhire_service.candidates.reading import CandidateRef, find
from whyhire_service.context import Context, Permission, requires
from whyhire_service.jobs import permission_for, queue_once
from whyhire_service.queue.backfill import bulk_scoring
from whyhire_service.queue.requests import Auditing, OfModel, Plotting, Scoring, Training, WhatIf
from whyhire_service.queue.submit import submit
from whyhire_service.records import Job, Options, Pool, Version

MAX_LISTED = 1000


def submit_logged(
    conn: sa.Connection,
    ctx: Context,
    pool: Pool,
    kind: str,
    request: Record,
    about: int | None = None,
) -> Job:
    job = submit(conn, pool, kind, request, ctx.actor.name, about=about)
    if kind != "plot":  # a model's page asks for its plots by itself
        ctx.log(conn, f"{kind}.requested", pool.id, about, job=job.id)
    return job


def _order(
    ctx: Context,
    pool_name: str,
    kind: str,
    build: Callable[[sa.Connection, Pool], tuple[Record, int | None]],
    reuse: bool = False,
) -> Job:
    """`build` gives the request, and the key of the one candidate that it is about.

    With `reuse`, as for a second press of a button, the same job that still waits is returned.
    """

    def effect(conn: sa.Connection) -> Job:
        pool = ctx.pool(conn, pool_name)
        request, about = build(conn, pool)
        asked = ctx.actor.name, request.model_dump(mode="json", exclude_defaults=True)
        for job in jobs.recent(conn, pool.id, states=["queued"], kinds=[kind]) if reuse else ():
            if (job.actor, job.request) == asked:
                return job
        return submit_logged(conn, ctx, pool, kind, request, about)

    return queue_once(ctx, effect)


@requires(Permission.SCORE)
def score(
    ctx: Context,
    pool_name: str,
    kind: Literal["explain", "advise", "rescore"],
    ids: Sequence[str] | None = None,
    *,
    method: str | None = None,
    advice: Options | bool | None = None,
    reuse: bool = False,
) -> Job:
    """A job on the listed candidates or on everyone. `method` is that of the explanations.

    Unless `advice` says otherwise, a re-score advises by the pool's setting.
    """
    if ids is not None and not 0 < len(ids) <= MAX_LISTED:
        raise RequestError(f"List 1 to {MAX_LISTED:,} candidates, or leave them out for everyone.")

    def build(conn: sa.Connection, pool: Pool) -> tuple[Scoring, int | None]:
        card = models.require_live(conn, pool).card
        check_method(card.kind, method)
        if method == "exact" and not card.exact:
            raise RequestError("This model has no exact explanations. Use kernel or sampling.")
        options = advice if isinstance(advice, Options) else None
        if options is None and (advice or kind == "advise"):
            options = Options()
        if options is not None:
            choose_method(card.kind, options.method, options.alternatives)
            if card.advice_method == "greedy" and options.alternatives:
                raise RequestError(
                    "Alternatives need exact search, which cannot read this imported model's "
                    "trees. Leave them out, or train it with max_ctr_complexity=1."
                )
            check_limits(card.spec, options.limits)
        elif advice is None and kind == "rescore":
            options = bulk_scoring(pool).advice
        listed = candidates.get_many(conn, pool, list(map(read_id, ids))) if ids else []
        keys = tuple(dict.fromkeys(candidate.key for candidate in listed))
        request = Scoring(keys=keys or None, method=method, advice=options)
        return request, keys[0] if len(keys) == 1 else None

    return _order(ctx, pool_name, kind, build, reuse)


@requires(Permission.SCORE)
def train(ctx: Context, pool_name: str, request: Training, *, reuse: bool = False) -> Job:
    def build(_: sa.Connection, pool: Pool) -> tuple[Training, None]:
        if request.method is not None:
            choose_method(pool.spec.model.kind, request.method)
        return request, None

    return _order(ctx, pool_name, "train", build, reuse)


@requires(Permission.AUDIT)
def audit(ctx: Context, pool_name: str, version: int | None = None, *, reuse: bool = False) -> Job:
    """Of a version, or of the live model, or of the recorded decisions while there is none."""

    def build(conn: sa.Connection, pool: Pool) -> tuple[Auditing, None]:
        model_id = None if version is None else _model(conn, pool, version).id
        return Auditing(model_id=model_id), None

    return _order(ctx, pool_name, "audit", build, reuse)


@requires(Permission.READ)
def on_model(ctx: Context, pool_name: str, kind: str, version: int | None = None) -> Job:
    """An "audit_export", "gan" or "compare" job, each for the roles that may ask for it."""
    ctx.require(permission_for(kind))

    def build(conn: sa.Connection, pool: Pool) -> tuple[OfModel, None]:
        return OfModel(model_id=_model(conn, pool, version).id), None

    return _order(ctx, pool_name, kind, build)


@requires(Permission.SCORE)
def what_if(ctx: Context, pool_name: str, who: CandidateRef, changes: Mapping[str, object]) -> Job:
    """Score a candidate's profile with some values changed, and store neither."""

    def build(conn: sa.Connection, pool: Pool) -> tuple[WhatIf, int]:
        spec = models.require_live(conn, pool).card.spec
        key, values = find(conn, pool, who).key, read_for_model(pool, spec, changes)
        places = zip(spec.features, locate(spec.features, list(changes)), strict=True)
        return WhatIf(key=key, changes={n: values[n] for n, named in places if named}), key

    return _order(ctx, pool_name, "whatif", build)


def read_for_model(pool: Pool, model: Spec, given: Mapping[str, object]) -> dict[str, Value]:
    """As the model would read these values once stored, or else as its own spec reads them."""
    today = {name: pool.intake_spec.features.get(name, f) for name, f in model.features.items()}
    try:
        values = read_record(model.model_copy(update={"features": today}), given).features
    except IntakeError:
        with suppress(IntakeError):
            return read_record(model, given).features
        raise
    for name, feature in model.features.items():
        if values[name] is not None:
            values[name] = reader(name, ValueFormat.of(today[name]), feature)(values[name])
    return values


@requires(Permission.AUDIT)
def plot(
    ctx: Context,
    pool_name: str,
    kind: str,
    *,
    format: str = "svg",
    candidate: CandidateRef | None = None,
    feature: str | None = None,
    version: int | None = None,
    reuse: bool = False,
) -> Job:
    check_plot(kind, format)

    def build(conn: sa.Connection, pool: Pool) -> tuple[Plotting, int | None]:
        model = _model(conn, pool, version)
        if model.protected_inputs(pool):
            ctx.require(Permission.PROTECTED)
        if (kind in LOCAL_KINDS) != (candidate is not None):
            raise RequestError(
                "Name one candidate for a waterfall or local_bar plot, and for no other."
            )
        if feature is not None and feature not in model.card.spec.features:
            raise RequestError(f"{feature!r} is not one of the model's features.")
        key = None if candidate is None else find(conn, pool, candidate).key
        return Plotting(model_id=model.id, plot=kind, format=format, key=key, feature=feature), key

    return _order(ctx, pool_name, "plot", build, reuse)


def _model(conn: sa.Connection, pool: Pool, version: int | None) -> Version:
    model = models.require_live(conn, pool) if version is None else models.get(conn, pool, version)
    if dropped := set(model.card.protected_inputs) - pool.spec.protected.keys():
        raise ConflictError(
            f"Model version {model.version} takes the protected attribute {min(dropped)!r}, which "
            "the spec no longer has. Add it back under [protected] first."
        )
    return model
