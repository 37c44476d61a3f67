"""The row-level export for an independent auditor."""

from whyhire.reports.export import export_rows
from whyhire_db import history
from whyhire_db.stores.pools import models, pools
from whyhire_service.queue.requests import OfModel
from whyhire_worker.loading import load
from whyhire_worker.review import as_audited
from whyhire_worker.runner import Run


def work(run: Run, request: OfModel) -> None:
    with run.dispatcher.read() as conn:
        pool, version = pools.by_id(conn, run.pool_id), models.by_id(conn, request.model_id)
        table = history.load(conn, pool, version.card.spec).table
    run.report("Writing the rows", 0.5)
    model = load(run.dispatcher.db, version.id)
    run.finish_with_file(pool, "audit-rows.csv", export_rows(table, as_audited(model, pool), model))
