"""The row-level export for an independent auditor."""

from whyhire.reports.export import export_rows
from whyhire_db.stores.index import models, pools
from whyhire_service import datasets
from whyhire_service.pools.specs import audit_spec
from whyhire_service.queue.requests import OfModel
from whyhire_worker.job_files import finish_with_file
from whyhire_worker.loading import load
from whyhire_worker.runner import Run


def work(run: Run, request: OfModel) -> None:
    with run.service.read() as conn:
        pool, version = pools.by_id(conn, run.pool_id), models.by_id(conn, request.model_id)
        table = datasets.for_audit(conn, pool, version.card.spec).table
    run.report("Writing the rows", 0.5)
    model = load(run.service.db, version.id)
    finish_with_file(
        run, pool, "audit-rows.csv", export_rows(table, audit_spec(pool, model.spec), model)
    )
