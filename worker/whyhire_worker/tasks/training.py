"""Retraining: a challenger is trained, audited, judged, and perhaps promoted."""

from dataclasses import replace

import sqlalchemy as sa

from whyhire.audit.verdict import Verdict
from whyhire.model.model import Model
from whyhire.spec import Spec
from whyhire_db.stores.index import models, pools
from whyhire_service import datasets
from whyhire_service.datasets import Dataset
from whyhire_service.pools.specs import training_spec
from whyhire_service.queue.requests import Training
from whyhire_service.records import Pool
from whyhire_training import train
from whyhire_worker.admission import Challenger, admit, gate, prepare
from whyhire_worker.auditing import audit_pool, audit_with_alternatives
from whyhire_worker.runner import Run, StartOverError

_NO_NEWS = (
    "No outcome has been recorded or corrected, and the spec is the same as at the last training."
)
_WAITS = "It passed the gate, but a person chose the live model, so a person must replace it."


def work(run: Run, request: Training) -> None:
    run.report("Reading the history", 0.02)
    with run.service.read() as conn:
        pool = pools.by_id(conn, run.pool_id)
        if (spec := training_spec(pool)).model.kind == "network" and run.job.queue != "gpu":
            raise StartOverError("gpu")  # it was queued under an earlier spec
        wanted = request.force or _has_news(conn, pool, spec)
        data = datasets.for_training(conn, pool, spec) if wanted else None
    if data is None:
        with run.service.write() as conn:
            return run.finish(conn, {"skipped": True, "promoted": False, "reasons": [_NO_NEWS]})
    run.report("Training", 0.1)
    model = _fit(data, spec, request.seed)
    run.report("Auditing", 0.4)
    audit, trial = audit_with_alternatives(run.service.db, pool, model)
    verdict = gate(run, pool, model)
    if request.upgrade:
        verdict = _for_upgrade(run, pool, verdict, request.upgrade)
    main = prepare(pool, data, model, audit, verdict, "trained")
    fairer = _fairer(run, pool, data, trial.model.spec, request.seed) if trial else None
    return admit(run, pool, request, main, fairer)


def _for_upgrade(run: Run, pool: Pool, verdict: Verdict, why: str) -> Verdict:
    """Nobody asked for this training, so it says why it ran, and overrules nobody."""
    with run.service.read() as conn:
        chosen = models.history(conn, pool)[-1].manual
    waits = [_WAITS] if chosen and verdict.promote else []
    reasons = (*waits, *verdict.reasons, why)
    return verdict.model_copy(update={"promote": verdict.promote and not waits, "reasons": reasons})


def _has_news(conn: sa.Connection, pool: Pool, spec: Spec) -> bool:
    """False if the last training saw these outcomes, and made or offered a model of this spec."""
    for version in models.every(conn, pool):
        if (card := version.card).origin != "imported":
            if (card.outcomes_seen, card.spec) == (pool.outcomes_recorded, spec):
                return False
            if card.origin == "trained" and card.threshold_of is None:
                break
    return True


def _fit(data: Dataset, spec: Spec, seed: int) -> Model:
    """A CatBoost model's GAN has a job of its own, so that nothing here waits for torch."""
    model = train(data.table, spec, seed, gan=None if spec.model.kind == "network" else False)
    return replace(model, spec=spec)


def _fairer(run: Run, pool: Pool, data: Dataset, spec: Spec, seed: int) -> Challenger:
    """The less discriminatory model, ready for a person to promote."""
    run.report("Training a less discriminatory model", 0.6)
    model = _fit(data, spec, seed)
    if pool.live_model_id is None:
        verdict = Verdict(promote=False, reasons=("It waits for a person to choose it.",))
    else:
        verdict = gate(run, pool, model)
    audit = audit_pool(run.service.db, pool, model)
    return prepare(pool, data, model, audit, verdict, "alternative")
