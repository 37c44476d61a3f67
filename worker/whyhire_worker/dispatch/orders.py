"""Work that a person or a program asks for. What can be refused is refused before it is queued."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from whyhire.advice.limits import check_limits
from whyhire.errors import RequestError
from whyhire.explain.methods import check_method
from whyhire.intake.record import read_record
from whyhire.model.advice_methods import choose_method
from whyhire.records import Record
from whyhire.reports.plots import LOCAL_KINDS, check_plot
from whyhire.values import fold
from whyhire_db import candidates, log, models
from whyhire_db.advice import Options
from whyhire_db.jobs import Job
from whyhire_db.models import Version
from whyhire_db.pools import Pool
from whyhire_worker.dispatch.dispatcher import submit
from whyhire_worker.dispatch.requests import (
    Auditing,
    OfModel,
    Plotting,
    Scoring,
    Training,
    WhatIf,
)

MAX_LISTED = 1000


def score(
    conn: sa.Connection,
    pool: Pool,
    kind: str,
    actor: str,
    ids: Sequence[str] | None = None,
    *,
    method: str | None = None,
    advice: Options | None = None,
) -> Job:
    """An "explain", "advise" or "rescore" job, on the listed candidates or on everyone."""
    card = models.require_live(conn, pool).card
    check_method(card.kind, method)
    if method == "exact" and not card.exact:
        raise RequestError("This model has no exact explanations. Use kernel or sampling.")
    if advice is not None:
        choose_method(card.kind, advice.method, advice.alternatives)
        if card.advice_method is None and advice.method in (None, "exact"):
            raise RequestError(
                "This imported model has splits that combine columns, which exact advice cannot "
                "search. Ask for the countergan method, or train it with max_ctr_complexity=1."
            )
        check_limits(card.spec, advice.limits)
    if ids is not None and not 0 < len(ids) <= MAX_LISTED:
        raise RequestError(f"List 1 to {MAX_LISTED:,} candidates, or leave them out for everyone.")
    keys = tuple(dict.fromkeys(c.key for c in candidates.get_many(conn, pool, ids))) if ids else ()
    request = Scoring(keys=keys or None, method=method, advice=advice)
    return _logged(conn, pool, kind, request, actor, keys[0] if len(keys) == 1 else None)


def train(conn: sa.Connection, pool: Pool, actor: str, request: Training) -> Job:
    if request.method is not None:
        choose_method(pool.spec.model.kind, request.method)
    return _logged(conn, pool, "train", request, actor)


def audit(conn: sa.Connection, pool: Pool, actor: str, version: int | None = None) -> Job:
    """Of a version, or of the live model, or of the recorded decisions while there is none."""
    model_id = None if version is None else models.get(conn, pool, version).id
    return _logged(conn, pool, "audit", Auditing(model_id=model_id), actor)


def on_model(
    conn: sa.Connection, pool: Pool, kind: str, actor: str, version: int | None = None
) -> Job:
    """An "audit_export", "gan" or "compare" job."""
    return _logged(conn, pool, kind, OfModel(model_id=_model(conn, pool, version).id), actor)


def what_if(
    conn: sa.Connection, pool: Pool, actor: str, id_: str, changes: Mapping[str, object]
) -> Job:
    """Score a candidate's profile with some values changed, and store neither."""
    spec = models.require_live(conn, pool).card.spec
    key, named = candidates.get(conn, pool, id_).key, set(map(fold, changes))
    values = read_record(spec, changes).features
    request = WhatIf(key=key, changes={n: v for n, v in values.items() if fold(n) in named})
    return _logged(conn, pool, "whatif", request, actor, key)


def plot(
    conn: sa.Connection,
    pool: Pool,
    actor: str,
    kind: str,
    *,
    format: str = "svg",
    candidate: str | None = None,
    feature: str | None = None,
    version: int | None = None,
) -> Job:
    check_plot(kind, format)
    model = _model(conn, pool, version)
    if (kind in LOCAL_KINDS) != (candidate is not None):
        raise RequestError(
            "Name one candidate for a waterfall or local_bar plot, and for no other."
        )
    if feature is not None and feature not in model.card.spec.features:
        raise RequestError(f"{feature!r} is not one of the model's features.")
    key = None if candidate is None else candidates.get(conn, pool, candidate).key
    request = Plotting(model_id=model.id, plot=kind, format=format, key=key, feature=feature)
    return submit(conn, pool, "plot", request, actor, about=key)


def _model(conn: sa.Connection, pool: Pool, version: int | None) -> Version:
    return models.require_live(conn, pool) if version is None else models.get(conn, pool, version)


def _logged(
    conn: sa.Connection,
    pool: Pool,
    kind: str,
    request: Record,
    actor: str,
    about: int | None = None,
) -> Job:
    job = submit(conn, pool, kind, request, actor, about=about)
    log.record(conn, actor, f"{kind}.requested", pool.id, about, job=job.id)
    return job
