"""Measuring the four advice methods on a pool's own candidates."""

from whyhire_db.stores.index import models, pools
from whyhire_service import datasets
from whyhire_service.queue.requests import OfModel
from whyhire_training.compare_advice import compare
from whyhire_worker.job_files import finish_with_file
from whyhire_worker.loading import with_gan
from whyhire_worker.runner import Run


def work(run: Run, request: OfModel) -> None:
    with run.service.read() as conn:
        pool, version = pools.by_id(conn, run.pool_id), models.by_id(conn, request.model_id)
        table = datasets.for_training(conn, pool, version.card.spec).table
    run.report("Training the GAN", 0.1)
    model = with_gan(run.service.db, version)
    run.report("Comparing", 0.6)
    comparison = compare(model, table)
    # The example is one person's, so it goes only in the file, which an erasure deletes.
    measures = comparison.model_dump(mode="json", exclude={"example"})
    finish_with_file(
        run, pool, "comparison.json", [comparison.model_dump_json().encode()], **measures
    )
