"""Auditing a model on its pool's history."""

from dataclasses import dataclass
from datetime import UTC, datetime

from whyhire.audit.records import Audit
from whyhire.audit.run import run_audit
from whyhire.model.model import Model
from whyhire.spec import Spec
from whyhire_db.stores.pools import audits, models
from whyhire_db.stores.candidates import candidates
from whyhire_db.engine import Database
from whyhire_db.history import History
from whyhire_db.stores.pools.pools import Pool
from whyhire_training.alternatives import Trial, best_trial, search_alternatives, with_alternatives


@dataclass(frozen=True)
class Review:
    audit: Audit
    fairer: Trial | None  # a less discriminatory model, if one was looked for and found


def review(
    db: Database, pool: Pool, past: History, model: Model | None, *, search: bool = True
) -> Review:
    with db.read() as conn:
        last = audits.latest(conn, pool)
        changed = candidates.changed_since(conn, pool, last.created_at) if last else None
        first = next(iter(models.history(conn, pool)), None)
    audit = run_audit(
        past.table,
        pool.intake_spec if model is None else as_audited(model, pool),
        model,
        previous=last.audit if last else None,
        recent=None if changed is None else past.table.index.isin(changed),
        when=datetime.now(UTC).date(),
        source=f"The candidates and decisions stored in the pool {pool.name}",
        first_used=datetime.fromtimestamp(first.created_at, UTC).date() if first else None,
    )
    if model is None or not search:
        return Review(audit, None)
    trials = search_alternatives(past.table, model, audit)
    return Review(with_alternatives(audit, trials), best_trial(trials))


def as_audited(model: Model, pool: Pool) -> Spec:
    """The model's own features, and the groups that the pool records today."""
    today = {"protected": pool.spec.protected, "audit_by": pool.spec.audit_by}
    return model.spec.model_copy(update=today)
