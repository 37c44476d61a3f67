"""Auditing a model, or a pool's recorded decisions while it has none."""

from whyhire_db.stores.index import audits, log, models, pools
from whyhire_service.queue.requests import Auditing
from whyhire_worker.auditing import audit_pool, audit_with_alternatives
from whyhire_worker.loading import load, with_gan
from whyhire_worker.runner import Run


def work(run: Run, request: Auditing) -> None:
    db = run.service.db
    with db.read() as conn:
        pool = pools.by_id(conn, run.pool_id)
        model_id = request.model_id or pool.live_model_id
        version = None if model_id is None else models.by_id(conn, model_id)
    run.report("Auditing", 0.2)
    if version is None:
        audit = audit_pool(db, pool, None)
    else:
        model = with_gan(db, version) if version.card.kind == "network" else load(db, version.id)
        audit, _ = audit_with_alternatives(db, pool, model)
        audit = audit.with_context(version.card.verdict, version.card.decided_with_score)
    with run.service.write() as conn:
        audit_id = audits.add(conn, pool.id, model_id, audit)
        log.record(conn, run.job.actor, "audit.stored", pool.id, audit=audit_id)
        result = {"audit": audit_id, "model": version and version.version}
        run.finish(conn, result | {"findings": len(audit.findings)})
