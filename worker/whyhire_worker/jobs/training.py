"""Retraining: a challenger is trained, audited, judged, and perhaps promoted."""

from dataclasses import replace

import sqlalchemy as sa

from whyhire.audit.verdict import Verdict
from whyhire.model.model import Model
from whyhire.spec import Spec
from whyhire_db import history, models, pools
from whyhire_db.history import History
from whyhire_db.pools import Pool
from whyhire_training import train
from whyhire_training.alternatives import Trial
from whyhire_worker.admission import Entrant, admit, anchors, gate, prepare
from whyhire_worker.dispatch.requests import Training
from whyhire_worker.review import review
from whyhire_worker.run import Run, StartOverError


def work(run: Run, request: Training) -> None:
    run.report("Reading the history", 0.02)
    with run.dispatcher.read() as conn:
        pool = pools.by_id(conn, run.pool_id)
        if pool.spec.model.kind == "network" and run.job.queue != "gpu":
            raise StartOverError("gpu")  # it was queued under an earlier spec
        if request.force or _has_news(conn, pool):
            past = history.load(conn, pool, *(version.card.spec for version in anchors(conn, pool)))
        else:
            past = None
    if past is None:
        with run.dispatcher.write() as conn:
            reason = (
                "No outcome has been recorded and the spec is the same since the last training."
            )
            return run.finish(conn, {"skipped": True, "promoted": False, "reasons": [reason]})
    run.report("Training", 0.1)
    model = _fit(past, pool.spec, request.seed)
    run.report("Auditing", 0.4)
    found = review(run.dispatcher.db, pool, past, model)
    main = prepare(pool, past, model, found.audit, gate(run, pool, past, model), "trained")
    fairer = _fairer(run, pool, past, found.fairer, request.seed) if found.fairer else None
    return admit(run, pool, request, main, fairer)


def _has_news(conn: sa.Connection, pool: Pool) -> bool:
    last = next((v.card for v in models.every(conn, pool) if v.card.origin == "trained"), None)
    return last is None or last.outcomes_seen != pool.outcomes_recorded or last.spec != pool.spec


def _fit(past: History, spec: Spec, seed: int) -> Model:
    """A CatBoost model's GAN has a job of its own, so that nothing here waits for torch."""
    model = train(past.table, spec, seed, gan=None if spec.model.kind == "network" else False)
    return replace(model, spec=spec)


def _fairer(run: Run, pool: Pool, past: History, trial: Trial, seed: int) -> Entrant:
    """The less discriminatory model, ready for a person to promote."""
    run.report("Training a less discriminatory model", 0.6)
    model = _fit(past, trial.model.spec, seed)
    audit = review(run.dispatcher.db, pool, past, model, search=False).audit
    left_out = ", ".join(map(pool.spec.label, trial.row.left_out))
    note = f"Trained without {left_out}. If you promote it, remove the same from the spec."
    if pool.live_model_id is None:
        verdict = Verdict(promote=False, reasons=("It waits for a person to choose it.",))
    else:
        verdict = gate(run, pool, past, model)
    return prepare(pool, past, model, audit, verdict, "alternative", note)
