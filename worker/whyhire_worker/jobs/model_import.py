"""Taking in a CatBoost model that was trained elsewhere."""

from whyhire.audit.verdict import Verdict
from whyhire_db import history, pools
from whyhire_training import import_catboost
from whyhire_worker.admission import admit, gate, prepare
from whyhire_worker.dispatch.requests import Training
from whyhire_worker.review import review
from whyhire_worker.run import Run

_UNJUDGED = Verdict(
    promote=False,
    holds=("incomparable",),
    reasons=("Nobody knows which rows it was trained on, so a person must choose to promote it.",),
)


def work(run: Run, request: Training) -> None:
    with run.dispatcher.read() as conn:
        pool = pools.by_id(conn, run.pool_id)
        past = history.load(conn, pool)
    with run.upload() as file:
        model = import_catboost(file.read(), past.table, pool.spec)
    run.report("Auditing", 0.3)
    audit = review(run.dispatcher.db, pool, past, model).audit
    needs_no_evidence = pool.live_model_id is None or model.protected_inputs
    verdict = gate(run, pool, past, model) if needs_no_evidence else _UNJUDGED
    admit(run, pool, request, prepare(pool, past, model, audit, verdict, "imported"))
