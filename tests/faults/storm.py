"""Jobs over HTTP, an import and a bulk re-score, while everything around them breaks.

Afterwards no accepted job may be lost, no result stored twice or fed twice, and only the poison
job failed. `scripts/faults` runs the full form, and test_storm.py a short one.
"""

import argparse
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from tests.faults.caller import Caller
from tests.faults.cluster import Embedded, OnServers
from tests.faults.saboteur import Sabotage
from tests.servers import Postgres, Redis, wait_until
from tests.service import Service, small_history
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.pools import models
from whyhire_db.stores.results import blocks
from whyhire_db.tables import candidates as tables
from whyhire_db.tables.jobs import jobs as job_table
from whyhire_service.candidates.reading import get_candidate
from whyhire_service.keys import create_key
from whyhire_service.pools.pools import change_settings
from whyhire_service.settings import Settings

BACK_ENDS = ("embedded", "servers")
POOL = "/v1/pools/engineers"
HISTORY = 400


@dataclass(frozen=True)
class Size:
    jobs: int
    candidates: int
    chunk: int
    dawdle: float
    one_in: int
    rounds: int  # of every kind of fault
    processes: int
    lease: float


FULL = Size(5000, 100_000, chunk=1000, dawdle=1.5, one_in=500, rounds=4, processes=2, lease=5)
SHORT = Size(160, 1600, chunk=25, dawdle=2, one_in=200, rounds=1, processes=1, lease=3)


def weather(back_end, size, folder):
    """Run one storm, check every promise, and return what happened."""
    with ExitStack() as stack:
        urls, make_cluster = {"database_url": "", "broker_url": None}, Embedded
        if back_end == "servers":
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            urls = {"database_url": postgres.url(), "broker_url": redis.url}
            make_cluster = partial(OnServers, postgres, redis)
        service = Service(Settings(home=folder, lease_seconds=size.lease, **urls))
        stack.callback(service.app.db.engine.dispose)
        key, poison = prepare(service, size)
        sabotage = Sabotage(poison=poison, storming=folder / "storming", **vars(size))
        log = stack.enter_context((folder / "log").open("ab"))
        cluster = stack.enter_context(make_cluster(service, sabotage, size.processes, log))
        caller, settled = Caller(cluster.address, key), threading.Event()
        wait_until(cluster.ready, 200, "every role to start")
        threads = ThreadPoolExecutor(9)
        stack.callback(threads.shutdown, cancel_futures=True)
        stack.callback(settled.set)
        reader = threads.submit(caller.follow_feed, POOL, settled)

        sabotage.storming.touch()
        accepted, struck = rage(cluster, caller, threads, size)
        sabotage.storming.unlink()
        wait_until(lambda: cluster.check() or time.sleep(0.3) or calm(service), 900, "all jobs")
        settled.set()
        ended = threads.map(lambda id_: caller.ask("GET", f"/v1/jobs/{id_}"), accepted)
        undone = [job for job in ended if job["state"] != "done"]
        assert [(job["id"], job["state"]) for job in undone] == [(accepted[0], "failed")], undone
        report = verify(service, size, accepted, reader.result())
        return report | struck | {"requests repeated": caller.repeats}


def prepare(service, size):
    """A scored pool, and a second model version that is not live yet."""
    pool = service.trained_pool(small_history(HISTORY))
    service.finish(service.train(pool, force=True, seed=1))
    assert service.pool().live_model_id == pool.live_model_id
    service.finish(service.upload(pool, undecided(size.candidates, HISTORY), advice=False))
    change_settings(service.admin, pool.name, {"retrain": None, "audit": None, "bulk_advice": True})
    poison = get_candidate(service.admin, pool.name, "c0").candidate.key
    return create_key(service.admin, "admin")[1], poison


def undecided(rows, first):
    return small_history(rows, seed=first, first=first).assign(hired=None)


def calm(service):
    with service.read() as conn:
        return not conn.scalar(sa.select(job_table).where(job_table.c.state.in_(jobs.UNFINISHED)))


def rage(cluster, caller, threads, size):
    """The ids of the accepted jobs, the poison job first, and a count of the faults."""
    file = undecided(size.candidates // 10, 10**6).to_csv(index=False).encode()
    accepted = [
        caller.ask("POST", f"{POOL}/jobs", json={"kind": "explain", "candidates": ["c0"]}),
        rescore := caller.ask("POST", f"{POOL}/models/2/promote", json={"reason": "A storm"}),
        caller.ask("POST", f"{POOL}/imports", body=file),
    ]
    faults, struck = cluster.faults() * size.rounds, Counter()
    for turn, fault in enumerate(faults):
        numbers = range(turn, size.jobs, len(faults))
        sending = [threads.submit(send, caller, size, number) for number in numbers]
        sending[len(sending) // 3].result()
        fault()
        accepted += [future.result() for future in sending]
        cluster.check()
        struck[fault.__name__.replace("_", " ")] += 1
        if caller.ask("GET", f"/v1/jobs/{rescore['id']}")["state"] in jobs.UNFINISHED:
            struck["faults during the re-score"] += 1
    assert struck["faults during the re-score"] >= len(cluster.faults())
    return [job["id"] for job in accepted], struck


def send(caller, size, number):
    """A new candidate, or a job on one whom the re-score may reach at the same moment."""
    draw = random.Random(number)
    if draw.random() < 0.6:
        profile = {"skill": draw.randrange(101), "salary": 5000 * draw.randrange(10, 30)}
        return caller.ask("PUT", f"{POOL}/candidates/new{number}", json={"features": profile})
    listed = [f"c{draw.randrange(1, HISTORY + size.candidates)}"]
    order = {"kind": draw.choice(["explain", "advise"]), "candidates": listed}
    return caller.ask("POST", f"{POOL}/jobs", json=order)


def verify(service, size, accepted, fed):
    pool = service.pool()
    with service.read() as conn:
        every = [jobs.Job(*row) for row in conn.execute(sa.select(job_table))]
        version = {model.id: model.version for model in models.every(conn, pool)}
        stored, ranked = (
            Counter(
                (key, profile, version[model])
                for model, entries in conn.execute(sa.select(table.c.model_id, table.c.entries))
                for key, profile, _ in blocks.unpack([entries]).tolist()
            )
            for table in (tables.results, tables.ranks)
        )
        live = tables.advice.c.model_id == pool.live_model_id
        advised = conn.scalars(sa.select(tables.advice.c.candidate_id).where(live)).all()
    asked = [job for job in every if job.parent_id is None]

    # No job is lost, a repeated request adds none, and only the poison job fails.
    assert sorted(job.id for job in asked if job.actor != "test") == sorted(accepted)
    assert len(accepted) == size.jobs + 3
    (poison,) = (job for job in every if job.state != "done")
    assert (poison.id, poison.attempt) == (accepted[0], jobs.MAX_STRIKES)
    (resumed,) = (job for job in asked if job.id == accepted[2])
    assert resumed.attempt > 1
    assert (resumed.result["created"], resumed.result["unchanged"]) == (size.candidates // 10, 0)

    # Everyone has the new model's result and advice. Each job counts what it stored, in the same
    # transaction, so a result that was written twice would show in the sum.
    assert sorted(key for key, _, model in stored if model == 2) == list(pool.keys)
    assert sorted(advised) == list(pool.keys)
    assert sum(job.computed for job in asked) == len(stored) == stored.total()

    # The feed gave each result once, and ends on the new model for everyone.
    assert Counter(fed) == stored == ranked
    assert set({key: model for key, _, model in fed}.values()) == {2}
    return {
        "jobs accepted": len(accepted),
        "candidates": pool.size,
        "results stored, and fed once each": len(stored),
        "jobs and chunks run again": sum(job.attempt > 1 for job in every),
    }


def main():
    parser = argparse.ArgumentParser(prog="scripts/faults", description=__doc__)
    parser.add_argument("--short", action="store_true", help="the form that CI runs")
    parser.add_argument("--only", choices=BACK_ENDS, help="one back end")
    options = parser.parse_args()
    for back_end in [options.only] if options.only else BACK_ENDS:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="whyhire-faults-") as folder:
            try:
                report = weather(back_end, SHORT if options.short else FULL, Path(folder))
            except Exception:
                print(complaints(Path(folder)))
                raise
        print(f"{back_end}: every promise held, in {time.monotonic() - started:.0f} s")
        for name, count in report.items():
            print(f"  {count:>9,}  {name}", flush=True)


def complaints(folder):
    """The end of the processes' log, less its routine lines."""
    lines = (folder / "log").read_text().splitlines() if (folder / "log").exists() else []
    return "\n".join([line for line in lines if '"level": "info"' not in line][-100:])


if __name__ == "__main__":
    main()
