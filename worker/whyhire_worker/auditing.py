"""Auditing a model on its pool's records."""

from datetime import UTC, datetime

from whyhire.audit.records import Audit
from whyhire.audit.run import run_audit
from whyhire.model.model import Model
from whyhire_db.engine import Database
from whyhire_db.stores.index import audits, candidates, models
from whyhire_service import datasets
from whyhire_service.pools.specs import audit_spec
from whyhire_service.records import Pool
from whyhire_training.alternatives import Trial, best_trial, search_alternatives, with_alternatives


def audit_pool(db: Database, pool: Pool, model: Model | None) -> Audit:
    """With no model, the audit is of the recorded decisions alone."""
    spec = model.spec if model else None
    with db.read() as conn:
        data, last = datasets.for_audit(conn, pool, spec), audits.latest(conn, pool)
        changed = candidates.changed_since(conn, pool, last.created_at) if last else None
        first = next(iter(models.history(conn, pool)), None)
    audit = run_audit(
        data.table,
        audit_spec(pool, spec),
        model,
        previous=last.audit if last else None,
        recent=None if changed is None else data.table.index.isin(changed),
        when=datetime.now(UTC).date(),
        source=f"The candidates and decisions stored in the pool {pool.name}",
        first_used=datetime.fromtimestamp(first.created_at, UTC).date() if first else None,
    )
    return audit.model_copy(update={"automatic": data.automatic})


def audit_with_alternatives(db: Database, pool: Pool, model: Model) -> tuple[Audit, Trial | None]:
    """The audit, and a less discriminatory model if one was needed and found."""
    if not (audit := audit_pool(db, pool, model)).adverse_impact:
        return audit, None
    with db.read() as conn:
        table = datasets.for_training(conn, pool, model.spec).table
    trials = search_alternatives(table, model, audit)
    return with_alternatives(audit, trials), best_trial(trials)
