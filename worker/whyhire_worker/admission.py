"""What happens to a new model: it is audited, judged against the live one, and stored."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
import sqlalchemy as sa

from whyhire.advice.apply import apply_advice
from whyhire.audit.records import Audit
from whyhire.audit.verdict import Verdict
from whyhire.model import bundle
from whyhire.model.advice_methods import choose_method
from whyhire.model.model import Model
from whyhire_db import advice, audits, files, ledger, models, pools, profiles
from whyhire_db.history import History
from whyhire_db.models import Card, Version
from whyhire_db.pools import Pool
from whyhire_training.gate import judge
from whyhire_worker.dispatch.control import go_live
from whyhire_worker.dispatch.requests import Scoring, Training
from whyhire_worker.loading import load
from whyhire_worker.run import Run, StartOverError

MOST_ANCHORS = 6
MOST_ADVICE_CHECKED = 20_000
BEFORE_SCORING = 0.7  # of the progress bar


@dataclass(frozen=True)
class Entrant:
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


def gate(run: Run, pool: Pool, past: History, challenger: Model) -> Verdict:
    db = run.dispatcher.db
    with db.read() as conn:
        live, earlier = models.live(conn, pool), anchors(conn, pool)
        if live is None:
            return judge(challenger, None, (), past.table)
        advised = _advised(conn, pool, live, challenger)
    others = [load(db, version.id) for version in earlier]
    return judge(challenger, load(db, live.id), others, past.table, advised)


def _advised(conn: sa.Connection, pool: Pool, live: Version, challenger: Model) -> pd.DataFrame:
    """The profiles that the advice given under the live model would lead to."""
    given = advice.given(conn, pool, live, MOST_ADVICE_CHECKED)
    batch = profiles.newest(conn, sorted(given), live.card.spec.features | challenger.spec.features)
    table = pd.DataFrame(batch.columns)
    return apply_advice(table, [given[key] for key in batch.keys])


def prepare(
    pool: Pool,
    past: History,
    model: Model,
    audit: Audit,
    verdict: Verdict,
    origin: Literal["trained", "alternative", "imported"],
    note: str | None = None,
) -> Entrant:
    why = model.explain(past.table.iloc[:1])
    with_score = 0 if origin == "imported" else past.decided_with_score
    unsearchable = model.kind == "catboost" and not model.tabular
    card = Card(
        spec=model.spec,
        kind=model.kind,
        origin=origin,
        threshold=model.threshold,
        base_value=why.base_value,
        method=why.method,
        exact=why.exact,
        advice_method=None if unsearchable else choose_method(model.kind, None),
        evaluation=model.evaluation,
        durability=model.durability,
        protected_inputs=tuple(model.protected_inputs),
        outcomes_seen=pool.outcomes_recorded,
        decided_with_score=with_score,
        verdict=verdict,
        note=note,
    )
    return Entrant(model, card, audit.with_context(verdict, with_score), bundle.to_bytes(model))


def admit(
    run: Run, before: Pool, request: Training, main: Entrant, fairer: Entrant | None = None
) -> None:
    """Store the models and end the job. If the gate says so, the main one goes live in the same
    transaction, and the job lasts until the pool is re-scored."""
    actor, verdict = run.job.actor, main.card.verdict
    assert verdict is not None
    with run.dispatcher.write() as conn:
        pool = pools.seize(conn, before.id)
        if pool.live_model_id != before.live_model_id or pool.spec != before.spec:
            raise StartOverError
        version, audit_id = _store(conn, pool, main, actor)
        result = {
            "model": version.version,
            "audit": audit_id,
            "promoted": verdict.promote,
            "reasons": verdict.reasons,
            "evaluation": main.card.evaluation and main.card.evaluation.model_dump(),
            "alternative": fairer and _store(conn, pool, fairer, actor)[0].version,
        }
        if verdict.promote:
            pool = go_live(conn, pool, version, "the gate", " ".join(verdict.reasons), manual=False)
            scoring = Scoring(advice=advice.in_bulk(pool, request.advice, request.method))
            run.share_out(conn, pool, version, pool.keys, scoring, 1 - BEFORE_SCORING)
            ledger.update(conn, run.job, stage="Scoring", progress=BEFORE_SCORING)
        files.delete(conn, run.job.id)
        run.finish(conn, result)


def _store(conn: sa.Connection, pool: Pool, entrant: Entrant, actor: str) -> tuple[Version, int]:
    version = models.add(conn, pool, entrant.card, entrant.bundle, actor)
    if entrant.model.advisers is not None:
        models.add_gan(conn, version.id, entrant.model.advisers.model_dump_json())
    return version, audits.add(conn, pool.id, version.id, entrant.audit)
