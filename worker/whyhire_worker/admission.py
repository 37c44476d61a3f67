"""What happens to a new model: it is judged against the live one, stored, and perhaps promoted."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
import sqlalchemy as sa

from whyhire.advice.apply import apply_advice
from whyhire.audit.records import Audit
from whyhire.audit.verdict import Verdict
from whyhire.intake.conversion import convert_table
from whyhire.model import bundle
from whyhire.model.advice_methods import choose_method
from whyhire.model.model import Model
from whyhire.spec import Spec
from whyhire_db.stores.index import advice, audits, files, jobs, log, models, pools, profiles
from whyhire_service import datasets
from whyhire_service.datasets import Dataset
from whyhire_service.models import go_live
from whyhire_service.pools.specs import training_spec
from whyhire_service.queue.backfill import bulk_scoring
from whyhire_service.queue.requests import Scoring, Training
from whyhire_service.queue.submit import enqueue_chunks
from whyhire_service.records import Card, Pool, Version
from whyhire_training.gate import judge
from whyhire_worker.loading import load
from whyhire_worker.runner import Run, StartOverError

MOST_ANCHORS = 6
MOST_ADVICE_CHECKED = 20_000
BEFORE_SCORING = 0.7  # of the progress bar
# Of an evaluation, what is long or can name a group or a category. A job holds no cell's value.
_CARD_ONLY = {"verdict", "within", "thresholds", "roc_curve", "calibration"}


@dataclass(frozen=True)
class Challenger:
    model: Model
    card: Card
    audit: Audit
    bundle: bytes


def anchors(conn: sa.Connection, pool: Pool) -> list[Version]:
    """The models that were live before this one, back to the last that a person chose.

    The oldest is always kept, because it is what stops small losses from piling up.
    """
    past = models.history(conn, pool)
    start = max((i for i, promotion in enumerate(past) if promotion.manual), default=0)
    earlier = [promotion.model_id for promotion in past[start:-1]]
    return [models.by_id(conn, id_) for id_ in earlier[:1] + earlier[1:][1 - MOST_ANCHORS :]]


def gate(run: Run, pool: Pool, challenger: Model) -> Verdict:
    db = run.service.db
    with db.read() as conn:
        live, earlier = models.live(conn, pool), anchors(conn, pool)
        if live is None:
            return judge(
                challenger, None, (), datasets.for_gate(conn, pool, challenger.spec, ()).table
            )
        specs = [version.card.spec for version in (*earlier, live)]
        table = datasets.for_gate(conn, pool, challenger.spec, specs).table
        advised = _advised(conn, pool, live, challenger.spec)
    others = [load(db, version.id) for version in earlier]
    return judge(challenger, load(db, live.id), others, table, advised)


def _advised(conn: sa.Connection, pool: Pool, live: Version, challenger: Spec) -> pd.DataFrame:
    """The profiles that the advice given under the live model would lead to."""
    given = advice.with_changes(conn, pool, live, MOST_ADVICE_CHECKED)
    both = challenger.model_copy(update={"features": challenger.features | live.card.spec.features})
    batch = profiles.newest(conn, sorted(given), both)
    table = apply_advice(pd.DataFrame(batch.columns), [given[key] for key in batch.keys])
    return convert_table(table, both, challenger)


def prepare(
    pool: Pool,
    data: Dataset,
    model: Model,
    audit: Audit,
    verdict: Verdict,
    origin: Literal["trained", "alternative", "imported"],
) -> Challenger:
    why = model.explain(data.table.iloc[:1])
    with_score = 0 if origin == "imported" else data.decided_with_score
    unsearchable = model.kind == "catboost" and not model.tabular
    left_out = [
        n for n in pool.spec.features if n not in model.spec.features and origin != "imported"
    ]
    names = ", ".join(map(pool.spec.label, left_out))
    stays = " If you promote it, later trainings leave the same out." * (origin == "alternative")
    decided = data.table[data.table[model.spec.outcome.column].notna()]
    blank = [n for n in model.spec.features if origin != "imported" and decided[n].isna().all()]
    card = Card(
        spec=model.spec,
        kind=model.kind,
        origin=origin,
        threshold=model.threshold,
        base_value=why.base_value,
        method=why.method,
        exact=why.exact,
        advice_method="greedy" if unsearchable else choose_method(model.kind, None),
        evaluation=model.evaluation,
        durability=model.durability,
        protected_inputs=tuple(model.protected_inputs),
        outcomes_seen=pool.outcomes_recorded,
        decided_with_score=with_score,
        verdict=verdict,
        note=f"Trained without {names}.{stays}" if left_out else None,
        left_out=tuple(left_out),
        never_known=tuple(blank),
        reason_guide=model.reason_guide,
    )
    return Challenger(model, card, audit.with_context(verdict, with_score), bundle.to_bytes(model))


def admit(
    run: Run, before: Pool, request: Training, main: Challenger, fairer: Challenger | None = None
) -> None:
    """Store the models and end the job. If the gate says so, the main one goes live in the same
    transaction, and the job lasts until the pool is re-scored."""
    actor, verdict, evaluation = run.job.actor, main.card.verdict, main.card.evaluation
    assert verdict is not None
    with run.service.write() as conn:
        pool = pools.lock_exclusive(conn, before.id)
        if (pool.promotions, pool.spec, training_spec(pool)) != (
            before.promotions,
            before.spec,
            training_spec(before),
        ):
            raise StartOverError
        version, audit_id = store(conn, pool, main, actor)
        result = {
            "model": version.version,
            "audit": audit_id,
            "promoted": verdict.promote,
            "reasons": verdict.reasons,
            "evaluation": evaluation and evaluation.model_dump(exclude=_CARD_ONLY),
            "alternative": fairer and store(conn, pool, fairer, actor)[0].version,
        }
        if verdict.promote:
            as_gate, reason = run.service.as_admin("the gate"), " ".join(verdict.reasons)
            pool = go_live(conn, as_gate, pool, version, reason, manual=False)
            scoring = bulk_scoring(pool, request.advice, request.method)
            rescore_within(conn, run, pool, version, scoring)
        files.delete(conn, run.job.id)
        run.finish(conn, result)


def rescore_within(
    conn: sa.Connection, run: Run, pool: Pool, version: Version, scoring: Scoring
) -> None:
    enqueue_chunks(conn, run.job, pool, version, pool.keys, scoring, 1 - BEFORE_SCORING)
    jobs.update(conn, run.job, stage="Scoring", progress=BEFORE_SCORING)


def store(conn: sa.Connection, pool: Pool, new: Challenger, actor: str) -> tuple[Version, int]:
    version = models.add(conn, pool, new.card, new.bundle)
    log.record(conn, actor, "model.added", pool.id, version=version.version, origin=new.card.origin)
    if new.model.advisers is not None:
        models.add_gan(conn, version.id, new.model.advisers.model_dump_json())
    return version, audits.add(conn, pool.id, version.id, new.audit)
