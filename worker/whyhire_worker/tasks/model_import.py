"""Taking in a CatBoost model that was trained elsewhere."""

from whyhire.audit.verdict import Verdict
from whyhire_db.stores.index import pools
from whyhire_service import datasets
from whyhire_service.queue.requests import Training
from whyhire_training import import_catboost
from whyhire_worker.admission import admit, gate, prepare
from whyhire_worker.auditing import audit_with_alternatives
from whyhire_worker.job_files import open_upload
from whyhire_worker.runner import Run

_UNJUDGED = Verdict(
    promote=False,
    holds=("incomparable",),
    reasons=("Nobody knows which rows it was trained on, so a person must choose to promote it.",),
)


def work(run: Run, request: Training) -> None:
    with run.service.read() as conn:
        pool = pools.by_id(conn, run.pool_id)
        data = datasets.for_training(conn, pool, pool.spec)
    with open_upload(run) as file:
        model = import_catboost(file.read(), data.table, pool.spec)
    run.report("Auditing", 0.3)
    audit, _ = audit_with_alternatives(run.service.db, pool, model)
    needs_no_evidence = pool.live_model_id is None or model.protected_inputs
    verdict = gate(run, pool, model) if needs_no_evidence else _UNJUDGED
    admit(run, pool, request, prepare(pool, data, model, audit, verdict, "imported"))
