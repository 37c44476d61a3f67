"""A throwaway installation on either back end, with a pool of sample candidates."""

import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from tests.servers import Postgres, Redis, wait_until
from tests.service import Service
from whyhire.reports.spreadsheet import to_csv
from whyhire.sample import sample_spec, sample_table
from whyhire_db.stores.jobs import workers
from whyhire_db.stores.pools import models, pools
from whyhire_service.imports import import_file
from whyhire_service.models import go_live, promote
from whyhire_service.pools.pools import change_settings
from whyhire_service.queue.requests import Importing
from whyhire_service.settings import Settings

QUIET = {"WHYHIRE_LOG_LEVEL": "warning"}
# PostgreSQL's defaults suit a much smaller machine. Durability is left on.
POSTGRES = ("shared_buffers=256MB", "max_wal_size=4GB")


@contextmanager
def installation(database, broker):
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = f"sqlite:///{home}/whyhire.db"
        if database == "PostgreSQL":
            url = stack.enter_context(Postgres(*POSTGRES)).new_database()
        redis = stack.enter_context(Redis()).url if broker == "Redis" else None
        service = Service(Settings(home=home, database_url=url, broker_url=redis))
        stack.callback(service.app.db.engine.dispose)
        yield service


def sample_frame(rows, seed):
    spec, table = sample_spec(), sample_table(rows, seed)
    words = {True: spec.outcome.positive[0], False: spec.outcome.negative[0]}
    table[spec.outcome.column] = table[spec.outcome.column].map(words)
    return table.set_axis(f"{seed}-" + table.index).reset_index(names=spec.id)


@cache
def default_model():
    """The card and the bundle that the service makes of the default sample."""
    with installation("SQLite", "embedded") as service:
        pool = service.trained_pool(sample_frame(3000, 0), sample_spec(), advice=False)
        with service.read() as conn:
            return models.live(conn, pool).card, models.bundle(conn, pool.live_model_id)


def trained_pool(service, name):
    """An empty pool in which the default model is live."""
    pool = service.create(sample_spec().model_copy(update={"name": name}))
    card, bundle = default_model()
    with service.write() as conn:
        version = models.add(conn, pools.lock_exclusive(conn, pool.id), card, bundle)
        go_live(conn, service.admin, pool, version, "Timing", manual=True)
    settings = {"retrain": None, "audit": None, "bulk_advice": False}
    return change_settings(service.admin, name, settings).pool


def start_import(service, pool, rows):
    """Queue an import that brings the pool up to this many candidates."""
    with tempfile.TemporaryFile() as file:
        for seed, start in enumerate(range(pool.size, rows, 100_000), 1):
            frame = sample_frame(min(100_000, rows - start), seed)
            file.write(to_csv(frame, header=seed == 1))
        file.seek(0)
        return import_file(service.admin, pool.name, file, Importing())


def start_rescore(service, pool):
    """Put a copy of the first model live as a new version, so that every result is computed."""
    with service.write() as conn:
        pool = pools.lock_exclusive(conn, pool.id)
        first = models.get(conn, pool, 1)
        copy = models.add(conn, pool, first.card, models.bundle(conn, first.id))
    return promote(service.admin, pool.name, copy.version, "Timing")


def wait_for_workers(service, queue, count):
    def ready():
        with service.read() as conn:
            return workers.by_queue(conn).get(queue, 0) == count

    wait_until(ready, 300, f"{count} workers on {queue}")
