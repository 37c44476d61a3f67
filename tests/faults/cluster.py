"""The service's roles as processes of our own, and the faults that can befall them."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle

import psutil
import urllib3

from tests.faults.errands import ROOT
from tests.servers import free_port, wait_until
from tests.service import WHYHIRE
from whyhire_db.stores.jobs import workers


class Cluster:
    """Only what a fault kills is started again, so a role that exits by itself is noticed."""

    def __init__(self, service, sabotage, processes, log):
        self.service, self.log = service, log
        self.environment = service.environment | {"SABOTAGE": sabotage.model_dump_json()}
        self.address = f"http://127.0.0.1:{(port := free_port())}"
        worker = [sys.executable, "-m", "tests.faults.saboteur", "worker"]
        self.commands = {
            "api": [*WHYHIRE, "api", f"--port={port}", f"--processes={processes}"],
            "single": [*worker, "--queue=single", f"--processes={processes + 1}"],
            "bulk": [*worker, "--queue=bulk", f"--processes={processes}"],
            "scheduler": [*WHYHIRE, "scheduler"],
        }
        self.running = {}
        self.for_child, self.for_whole = cycle(["single", "bulk"]), cycle(["bulk", "single"])

    def __enter__(self):
        for role in self.commands:
            self._start(role)
        return self

    def __exit__(self, *_):
        for role in list(self.running):
            self._kill(role)

    def check(self):
        for role, process in self.running.items():
            assert process.poll() is None, f"the {role} process exited by itself"

    def ready(self):
        self.check()
        with self.service.read() as conn, suppress(urllib3.exceptions.HTTPError):
            working = workers.by_queue(conn).keys() == self.commands.keys() - {"api"}
            return working and urllib3.request("GET", f"{self.address}/readyz", retries=False)
        return False

    def faults(self):
        return [
            *(self.kill_a_child, self.wipe_the_broker, self.kill_a_whole_worker),
            *(self.freeze_the_broker, self.kill_the_api, self.interrupt_the_database),
            *(self.kill_the_scheduler, self.freeze_a_child_past_its_lease),
        ]

    def kill_a_child(self):
        with suppress(psutil.NoSuchProcess):
            self._child().kill()

    def freeze_a_child_past_its_lease(self):
        with suppress(psutil.NoSuchProcess):
            (child := self._child()).suspend()
            time.sleep(self.service.settings.lease_seconds + 1.5)
            child.resume()

    def kill_a_whole_worker(self):
        self._replace(next(self.for_whole))

    def kill_the_api(self):
        self._replace("api")

    def kill_the_scheduler(self):
        self._replace("scheduler")

    def _child(self):
        parent = psutil.Process(self.running[next(self.for_child)].pid)
        return wait_until(parent.children, what="a worker's child")[0]

    def _start(self, role):
        options = {"env": self.environment, "cwd": ROOT, "stdout": self.log, "stderr": self.log}
        self.running[role] = subprocess.Popen(
            self.commands[role], start_new_session=True, **options
        )

    def _kill(self, role):
        process = self.running.pop(role)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _replace(self, role):
        self._kill(role)
        self._start(role)


class OnServers(Cluster):
    def __init__(self, postgres, redis, *arguments):
        super().__init__(*arguments)
        self.postgres, self.redis = postgres, redis
        self.shutdowns = cycle([signal.SIGQUIT, signal.SIGINT])  # as in a crash, then in order
        self.wipes = cycle([redis.wipe, lambda: (redis.stop(), redis.start())])

    def wipe_the_broker(self):
        next(self.wipes)()

    def freeze_the_broker(self):
        self.redis.process.send_signal(signal.SIGSTOP)
        time.sleep(self.service.settings.lease_seconds)
        self.redis.process.send_signal(signal.SIGCONT)

    def interrupt_the_database(self):
        self.postgres.process.send_signal(next(self.shutdowns))
        self.postgres.process.wait()
        self.postgres.start()


class Embedded(Cluster):
    @property
    def folder(self):
        return self.service.settings.home / "broker"

    def wipe_the_broker(self):
        shutil.rmtree(self.folder, ignore_errors=True)

    def freeze_the_broker(self):
        """A file in the folder's place, so that nothing can be sent or taken."""
        while not self.folder.is_file():
            self.wipe_the_broker()
            with suppress(OSError):
                self.folder.write_bytes(b"")
        time.sleep(self.service.settings.lease_seconds)
        self.folder.unlink()

    def interrupt_the_database(self):
        """SQLite has no server to restart, so every writer is locked out."""
        with self.service.write():
            time.sleep(2)
