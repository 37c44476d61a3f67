"""Re-scoring a whole pool through the queue, beside CatBoost's own SHAP in memory.

The clock runs from the promotion of a new model version to the end of its job, when every score
and explanation is stored and in the feed. The peer is `UsePreCalc` on the same model, on a ready
`Pool` of 100,000 rows, with both cores and no storage. Memory is the highest resident size that
any process reached, the servers' included. A used pool is one in which a tenth of the profiles have
a second version and 200 candidates have been erased, both at random.
"""

import argparse
import re
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
import psutil

from benchmarks.harness import print_table, timed
from benchmarks.installation import (
    QUIET,
    installation,
    sample_frame,
    start_import,
    start_rescore,
    trained_pool,
    wait_for_workers,
)
from whyhire.sample import sample_table
from whyhire_db.stores.pools.pools import lock_exclusive
from whyhire_service.candidates.rights import erase_keys
from whyhire_worker.loading import load

BACK_ENDS = {"SQLite": "embedded", "PostgreSQL": "Redis"}


def peer_rate(model):
    frame = model.encode(sample_table(100_000, 1))
    pool = catboost.Pool(frame, cat_features=model.catboost.get_cat_feature_indices())
    options = {"type": "ShapValues", "shap_mode": "UsePreCalc"}
    return len(frame) / timed(lambda: model.catboost.get_feature_importance(pool, **options), 2)[0]


@contextmanager
def bulk_workers(service, count):
    arguments = ("worker", "--queue=bulk", f"--processes={count}")
    with service.process(*arguments, environment=QUIET, stdout=subprocess.DEVNULL):
        wait_for_workers(service, "bulk", count)
        yield


def usage():
    """The CPU seconds of the workers and of PostgreSQL so far, and the largest peak in MB."""
    seconds, peak = Counter(), 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError, TypeError):  # it has just ended
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6)
            seconds[process.name() == "postgres"] += sum(process.cpu_times()[:4])
    return seconds[False], seconds[True], peak


def run_job(service, workers, start):
    with bulk_workers(service, workers):
        before, began = usage(), time.time()
        job = service.wait(start(), 1800)
        ours, database, peak = usage()
    assert job.state == "done", job.error
    return job, workers, job.finished_at - began, ours - before[0], database - before[1], peak


def wear(service, pool, rows):
    parts = (sample_frame(min(100_000, rows), seed) for seed in range(1, -(-rows // 100_000) + 1))
    changed = pd.concat(part.sample(frac=0.1, random_state=0) for part in parts)
    changed["expected_salary"] += 1000
    upload = service.upload(pool, changed)
    run_job(service, 2, lambda: upload)
    keys = np.random.default_rng(0).choice(service.pool(pool.name).keys, 200, False).tolist()
    with service.write() as conn:
        erase_keys(conn, service.admin, lock_exclusive(conn, pool.id), keys)


def measure(database, rows):
    with installation(database, BACK_ENDS[database]) as service:
        pools = {size: trained_pool(service, f"sample-{size}") for size in (rows // 10, rows)}
        for size, pool in pools.items():
            timing = run_job(service, 2, partial(start_import, service, pool, size))
        job, workers, _, *used = timing  # its clock starts once the file has been made
        yield "import and score", None, (job, workers, job.finished_at - job.started_at, *used)
        peer = peer_rate(load(service.app.db, pool.live_model_id))
        for size, count in ((rows // 10, 2), (rows, 2), (rows, 1)):
            timing = run_job(service, count, partial(start_rescore, service, pools[size]))
            assert timing[0].computed == size
            yield "re-score", peer, timing
        wear(service, pool, rows)
        yield (
            "re-score, used pool",
            peer,
            run_job(service, 2, partial(start_rescore, service, pool)),
        )


def main(rows=1_000_000, databases=tuple(BACK_ENDS)):
    table = [
        {
            "Database": database,
            "Job": name,
            "Candidates": f"{job.computed:,}",
            "Workers": workers,
            "Seconds": f"{seconds:.2f}",
            "Rows/s": f"{job.computed / seconds:,.0f}",
            "UsePreCalc rows/s": f"{peer:,.0f}" if peer else "",
            "Ratio": f"{job.computed / seconds / peer:.1f}" if peer else "",
            "Workers' CPU s": f"{ours:.1f}",
            "Server's CPU s": f"{server:.1f}" if server else "",
            "Peak MB": f"{peak:.0f}",
        }
        for database in databases
        for name, peer, (job, workers, seconds, ours, server, peak) in measure(database, rows)
    ]
    print_table("Bulk work through the queue", table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--databases", nargs="+", choices=BACK_ENDS, default=BACK_ENDS)
    main(**vars(parser.parse_args()))
