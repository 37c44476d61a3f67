"""One candidate over HTTP, beside a bare Celery task on the same Redis. The target is 10 times.

A round trip is a `PUT` of a new profile with `Prefer: wait`, to `whyhire serve`, until the reply
holds the stored score, explanation and advice. Every candidate is one who falls short, so advice is
always searched for. The two kinds of call take turns, 50 at a time. The loaded figures are taken
while the same pool is being re-scored.
"""

import argparse
import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count

import numpy as np
from celery import Celery

from benchmarks.harness import print_table
from benchmarks.installation import (
    QUIET,
    installation,
    start_import,
    start_rescore,
    trained_pool,
    wait_for_workers,
)
from whyhire.sample import sample_table
from whyhire_service.keys import create_key
from whyhire_worker.loading import load


@contextmanager
def bare_task(url):
    client = Celery(broker=url, backend=url, set_as_current=False)
    line = [sys.executable, "-m", "celery", "-qAbenchmarks.bare_celery", "worker", "-c1"]
    line += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(line, env=os.environ | {"BARE_URL": url}, **quiet) as worker:
        try:
            yield lambda: client.send_task("nothing").get(timeout=120)
        finally:
            worker.terminate()


def candidate_call(service, pool, address):
    model, table = load(service.app.db, pool.live_model_id), sample_table(5000, 99)
    short = table[model.score(table) < model.threshold][list(pool.spec.features)]
    bodies = [json.dumps({"features": f}) for f in json.loads(short.to_json(orient="records"))]
    _, secret = create_key(service.admin, "integration", name="benchmark")
    headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
    connection, numbers = http.client.HTTPConnection(address.removeprefix("http://")), count()

    def call():
        number = next(numbers)
        path, body = f"/v1/pools/{pool.name}/candidates/new-{number}", bodies[number % len(bodies)]
        connection.request("PUT", path, body.encode(), headers | {"Prefer": "wait=30"})
        job = json.load(connection.getresponse())
        assert job["result"]["results"][0]["advice"]["status"] != "already_recommended", job

    return call, connection


def milliseconds(call):
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def measure(database, rows):
    with installation(database, "Redis") as service:
        pool = trained_pool(service, "sample")
        with (
            service.served(
                "serve", "--bulk-workers=2", environment=QUIET, stdout=subprocess.DEVNULL
            ) as address,
            bare_task(service.settings.broker_url) as bare,
        ):
            wait_for_workers(service, "single", 1)
            wait_for_workers(service, "bulk", 2)
            service.wait(start_import(service, pool, rows), 900)
            ours, connection = candidate_call(service, pool, address)
            times = {bare: [], ours: []}
            for _ in range(11):
                for call, taken in times.items():
                    taken += [milliseconds(call) for _ in range(50)]
            loaded = []
            while len(loaded) < 300:
                job = start_rescore(service, pool)
                while not service.job(job).finished:
                    loaded.append(milliseconds(ours))
            connection.close()
    floor, idle = np.median(times[bare][50:]), np.percentile(times[ours][50:], [50, 95])
    busy = np.percentile(loaded, 95)
    return {
        "Database": database,
        "Bare task, median ms": f"{floor:.2f}",
        "Ours, median ms": f"{idle[0]:.2f}",
        "Ratio": f"{idle[0] / floor:.1f}",
        "Idle p95 ms": f"{idle[1]:.1f}",
        "Loaded p95 ms": f"{busy:.1f}",
        "Loaded ÷ idle": f"{busy / idle[1]:.1f}",
    }


def main(rows=300_000, databases=("PostgreSQL", "SQLite")):
    print_table("One candidate's round trip", [measure(name, rows) for name in databases])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--databases", nargs="+", default=["PostgreSQL", "SQLite"])
    main(**vars(parser.parse_args()))
