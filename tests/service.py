"""An installation for tests: its records, and its jobs run in this process or by real workers."""

import io
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import sqlalchemy as sa

from tests.servers import free_port, wait_until
from whyhire import Spec
from whyhire_db.migrations import upgrade
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.pools import pools
from whyhire_db.tables.jobs import jobs as job_table
from whyhire_service import context, imports, orders
from whyhire_service.pools.pools import put_spec
from whyhire_service.queue.requests import Importing, Training
from whyhire_worker.runner import Runner

WHYHIRE = [sys.executable, "-m", "whyhire_cli"]

SMALL_SPEC = Spec.loads("""
name = "engineers"
id = "id"
threshold = 0.5
outcome = { column = "hired", positive = ["yes"], negative = ["no"] }
contact = { name = "name", email = "email" }
protected.sex = { kind = "sex" }
model = { iterations = 40, depth = 4 }

[features]
skill = { kind = "integer", label = "Skill score", min = 0, max = 100, change = "up" }
salary = { kind = "number", label = "Expected salary", change = "down", step = 5000 }
remote = { kind = "boolean" }
city = { kind = "category" }
""")


def small_history(rows=400, seed=0, first=0):
    """Synthetic decisions for `SMALL_SPEC`, with the ids c0, c1 and so on."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(seed)
    ids = [f"c{number}" for number in range(first, first + rows)]
    skill, salary = random.integers(0, 101, rows), random.integers(10, 30, rows) * 5000
    merit = (skill - 55) / 10 - (salary - 100_000) / 40_000 + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "id": ids,
            "name": [f"Candidate {id_}" for id_ in ids],
            "email": [f"{id_}@example.com" for id_ in ids],
            "sex": random.choice(["Female", "Male"], rows),
            "skill": skill,
            "salary": salary,
            "remote": random.choice(["yes", "no"], rows),
            "city": random.choice(["Leeds", "York", "Hull", None], rows),
            "hired": np.where(merit > 0, "yes", "no"),
        }
    )


class Service:
    def __init__(self, settings):
        self.settings = settings
        self.app = context.Service(settings)
        self.admin = self.app.as_admin("test")
        self.read, self.write = self.app.read, self.app.write
        upgrade(self.app.db)

    @property
    def environment(self):
        return os.environ | {
            "WHYHIRE_HOME": str(self.settings.home),
            "WHYHIRE_DATABASE_URL": self.settings.database_url,
            "WHYHIRE_BROKER_URL": self.settings.broker_url or "",
            "WHYHIRE_LEASE_SECONDS": str(self.settings.lease_seconds),
        }

    def drain(self, queues=("single", "bulk", "train", "gpu"), most=10_000):
        """Run the waiting jobs in this process, as a worker would, until none is left."""
        j = job_table.c
        waiting = sa.select(j.id).where(j.state == "queued", j.queue.in_(queues), ~jobs.HELD)
        runner = Runner(self.app, queues)
        try:
            for _ in range(most):
                with self.read() as conn:
                    if not (job_id := conn.scalar(waiting.order_by(j.created_at).limit(1))):
                        return
                runner.run(job_id)
        finally:
            runner.stop()

    def job(self, job):
        with self.read() as conn:
            return jobs.get(conn, job.id)

    def finish(self, job):
        """Run the job here, and insist that it succeeds."""
        self.drain()
        job = self.job(job)
        assert job.state == "done", job.error
        return job

    def wait(self, job, seconds=200):
        """The job once real workers have ended it."""
        wait_until(lambda: self.job(job).finished, seconds, f"the {job.kind} job")
        return self.job(job)

    def pool(self, name="engineers"):
        with self.read() as conn:
            return pools.get(conn, name)

    def create(self, spec=SMALL_SPEC):
        return put_spec(self.admin, spec.name, spec)[0].pool

    def upload(self, pool, frame, **options):
        file = io.BytesIO(frame.to_csv(index=False).encode())
        return imports.import_file(self.admin, pool.name, file, Importing(**options))

    def train(self, pool, **options):
        return orders.train(self.admin, pool.name, Training(**options))

    def trained_pool(self, frame=None, spec=SMALL_SPEC, **options):
        """A pool with a live model, an audit, and results and advice for everyone."""
        pool = self.create(spec)
        self.finish(self.upload(pool, small_history() if frame is None else frame))
        self.finish(self.train(pool, **options))
        return self.pool(pool.name)

    def command(self, *arguments, check=True, **options):
        """Run `whyhire` to its end."""
        line = [*WHYHIRE, *map(str, arguments)]
        done = subprocess.run(line, env=self.environment, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    @contextmanager
    def process(self, *arguments, environment=None, **options):
        """Run `whyhire` in the background."""
        line, environment = [*WHYHIRE, *map(str, arguments)], self.environment | (environment or {})
        process = subprocess.Popen(line, env=environment, start_new_session=True, **options)
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(40)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise

    @contextmanager
    def served(self, role="serve", *arguments, **options):
        """The address of a running `whyhire serve` or `whyhire api`."""
        import urllib3

        port = free_port()
        with self.process(role, "--port", port, *arguments, **options) as process:

            def answers():
                assert process.poll() is None, f"whyhire {role} has stopped"
                try:
                    return urllib3.request("GET", f"{address}/healthz", retries=False).status == 200
                except urllib3.exceptions.HTTPError:
                    return False

            address = f"http://127.0.0.1:{port}"
            wait_until(answers, what=f"whyhire {role}")
            yield address
