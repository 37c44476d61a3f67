"""Models from the database, kept in memory between jobs."""

import logging
from dataclasses import replace
from functools import lru_cache

from whyhire.model import bundle
from whyhire.model.model import Model
from whyhire.neural.weights import Advisers
from whyhire_db import history, models, pools, profiles
from whyhire_db.database import Database
from whyhire_db.models import Version
from whyhire_worker.dispatch.dispatcher import Dispatcher

CACHED = 8
logger = logging.getLogger(__name__)


@lru_cache(CACHED)
def load(db: Database, model_id: int) -> Model:
    with db.read() as conn:
        return bundle.from_bytes(models.bundle(conn, model_id))


@lru_cache(2)
def _with_stored_gan(db: Database, model_id: int) -> Model:
    with db.read() as conn:
        if (weights := models.gan(conn, model_id)) is None:
            raise LookupError  # which the cache does not remember
    return replace(load(db, model_id), advisers=Advisers.model_validate_json(weights))


def with_gan(db: Database, version: Version) -> Model:
    """The model with its GAN, which is trained first if it has none. Needs torch."""
    try:
        return _with_stored_gan(db, version.id)
    except LookupError:
        from whyhire_training.fitting.split import split
        from whyhire_training.neural import fit_advisers

    model = load(db, version.id)
    with db.read() as conn:
        table = history.load(conn, pools.by_id(conn, version.pool_id), model.spec).table
    advisers = fit_advisers(model, split(table, model.spec).train, 0)
    with db.write() as conn:
        models.add_gan(conn, version.id, advisers.model_dump_json())
    return _with_stored_gan(db, version.id)  # another worker's, if that was stored first


def warm_up(dispatcher: Dispatcher) -> None:
    """Load the live models and their kernels, so that no candidate waits for that."""
    try:
        with dispatcher.read() as conn:
            for pool in sorted(pools.every(conn), key=lambda pool: -pool.id)[: CACHED // 2]:
                if (live := models.live(conn, pool)) and live.card.kind == "catboost":
                    model = load(dispatcher.db, live.id)
                    if batch := profiles.newest(conn, pool.keys[:8], model.spec.features):
                        model.explain(batch.columns)
                        model.advise(batch.columns)
    except Exception as error:
        logger.warning("Could not warm up (%s)", type(error).__name__)
