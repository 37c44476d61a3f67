"""Measuring the four advice methods on a pool's own candidates."""

from whyhire_db import history, models, pools
from whyhire_training.compare_advice import compare
from whyhire_worker.dispatch.requests import OfModel
from whyhire_worker.loading import with_gan
from whyhire_worker.run import Run


def work(run: Run, request: OfModel) -> None:
    with run.dispatcher.read() as conn:
        pool, version = pools.by_id(conn, run.pool_id), models.by_id(conn, request.model_id)
        table = history.load(conn, pool, version.card.spec).table
    run.report("Training the GAN", 0.1)
    model = with_gan(run.dispatcher.db, version)
    run.report("Comparing", 0.6)
    comparison = compare(model, table)
    # The example is one person's, so it goes only in the file, which an erasure deletes.
    measures = comparison.model_dump(mode="json", exclude={"example"})
    run.finish_with_file(
        pool, "comparison.json", [comparison.model_dump_json().encode()], **measures
    )
