"""Re-scoring a whole pool through the queue, beside CatBoost's own SHAP in memory.

The clock runs from the promotion of a new model version to the end of its job, when every score
and explanation is stored and in the feed. The peer is `UsePreCalc` on the same model, on a ready
`Pool` of 100,000 rows, with both cores and no storage. Memory is the highest resident size that
any worker process reached.
"""

import argparse
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import catboost
import psutil

from benchmarks.harness import print_table, timed
from benchmarks.installation import (
    QUIET,
    installation,
    start_import,
    start_rescore,
    trained_pool,
    wait_for_workers,
)
from whyhire.sample import sample_table
from whyhire_worker.loading import load

BACK_ENDS = {"SQLite": "embedded", "PostgreSQL": "Redis"}


def peer_rate(model):
    frame = model.encode(sample_table(100_000, 1))
    pool = catboost.Pool(frame, cat_features=model.catboost.get_cat_feature_indices())
    options = {"type": "ShapValues", "shap_mode": "UsePreCalc"}
    return len(frame) / timed(lambda: model.catboost.get_feature_importance(pool, **options), 2)[0]


@contextmanager
def bulk_workers(service, count):
    """Yields a list that ends up holding the peak resident megabytes."""
    peak, stop = [0.0], threading.Event()
    with service.process(
        "worker",
        "--queue=bulk",
        f"--processes={count}",
        environment=QUIET,
        stdout=subprocess.DEVNULL,
    ) as p:
        wait_for_workers(service, "bulk", count)
        family = [psutil.Process(p.pid), *psutil.Process(p.pid).children()]

        def watch():
            while not stop.wait(0.05):
                with suppress(psutil.Error):
                    peak[0] = max(peak[0], *(member.memory_info().rss / 1e6 for member in family))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield peak
        finally:
            stop.set()
            watcher.join()


def seconds_for(service, start):
    began = time.time()
    job = service.wait(start(), 1800)
    assert job.state == "done", job.error
    return job.finished_at - began, job


def measure(database, rows):
    with installation(database, BACK_ENDS[database]) as service:
        pools = {size: trained_pool(service, f"sample-{size}") for size in (rows // 10, rows)}
        for size, pool in pools.items():
            job = start_import(service, pool, size)
            with bulk_workers(service, 2) as peak:
                job = service.wait(job, 1800)
            assert job.state == "done", job.error
        seconds = job.finished_at - job.started_at
        yield database, "import and score", rows, 2, seconds, peak[0], None
        peer = peer_rate(load(service.dispatcher.db, pool.live_model_id))
        for size, count in ((rows // 10, 2), (rows, 2), (rows, 1)):
            with bulk_workers(service, count) as peak:
                seconds, job = seconds_for(service, lambda s=size: start_rescore(service, pools[s]))
            assert job.computed == size
            yield database, "re-score", size, count, seconds, peak[0], peer


def main(rows=1_000_000, databases=tuple(BACK_ENDS)):
    table = [
        {
            "Database": database,
            "Job": job,
            "Candidates": f"{size:,}",
            "Workers": count,
            "Seconds": f"{seconds:.2f}",
            "Rows/s": f"{size / seconds:,.0f}",
            "UsePreCalc rows/s": f"{peer:,.0f}" if peer else "",
            "Ratio": f"{size / seconds / peer:.1f}" if peer else "",
            "Peak MB": f"{peak:.0f}",
        }
        for name in databases
        for database, job, size, count, seconds, peak, peer in measure(name, rows)
    ]
    print_table("Bulk work through the queue", table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--databases", nargs="+", choices=BACK_ENDS, default=BACK_ENDS)
    main(**vars(parser.parse_args()))
