"""Training a model version's GAN."""

from whyhire_db.stores.index import models
from whyhire_service.queue.requests import OfModel
from whyhire_worker.loading import with_gan
from whyhire_worker.runner import Run


def work(run: Run, request: OfModel) -> None:
    with run.service.read() as conn:
        version = models.by_id(conn, request.model_id)
    run.report("Training the GAN", 0.1)
    with_gan(run.service.db, version)
    with run.service.write() as conn:
        run.finish(conn, {"model": version.version})
