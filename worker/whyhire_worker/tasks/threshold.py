"""A person's change of threshold: the live classifier goes live again as a new version."""

from whyhire.audit.verdict import Verdict
from whyhire.errors import ConflictError
from whyhire.model import bundle
from whyhire_db.stores.index import models, pools
from whyhire_service import datasets
from whyhire_service.models import choose
from whyhire_service.queue.backfill import bulk_scoring
from whyhire_service.queue.requests import Thresholding
from whyhire_service.records import Pool
from whyhire_training import with_threshold
from whyhire_worker.admission import Challenger, rescore_within, store
from whyhire_worker.auditing import audit_pool
from whyhire_worker.loading import load, with_gan
from whyhire_worker.runner import Run


def work(run: Run, request: Thresholding) -> None:
    db, actor = run.service.db, run.job.actor
    with db.read() as conn:
        _require_live(pool := pools.by_id(conn, run.pool_id), request)
        live = models.by_id(conn, request.model_id)
        table = datasets.for_training(conn, pool, live.card.spec).table
    run.report("Measuring the new threshold", 0.1)
    model = with_gan(db, live) if live.card.kind == "network" else load(db, live.id)
    model = with_threshold(model, table, threshold=request.threshold, recommend=request.recommend)
    run.report("Auditing", 0.4)
    why = f"It is version {live.version} with a threshold that a person chose."
    verdict = Verdict(promote=True, reasons=(why,))
    audit = audit_pool(db, pool, model).with_context(verdict, live.card.decided_with_score)
    measured = ("spec", "threshold", "evaluation", "durability", "reason_guide")
    changes = {name: getattr(model, name) for name in measured}
    card = live.card.model_copy(update=changes | {"verdict": verdict, "threshold_of": live.version})
    new = Challenger(model, card, audit, bundle.to_bytes(model))
    with run.service.write() as conn:
        _require_live(pool := pools.lock_exclusive(conn, pool.id), request)
        version, audit_id = store(conn, pool, new, actor)
        pool = choose(conn, run.service.as_admin(actor), pool, version, request.reason)
        rescore_within(conn, run, pool, version, bulk_scoring(pool))
        result = {"model": version.version, "audit": audit_id, "threshold": model.threshold}
        run.finish(conn, result | {"promoted": True, "reasons": verdict.reasons})


def _require_live(pool: Pool, request: Thresholding) -> None:
    if pool.live_model_id != request.model_id:
        raise ConflictError(
            "Another model has gone live since this threshold was chosen, so nothing was changed. "
            "Choose again from that model's table of thresholds."
        )
