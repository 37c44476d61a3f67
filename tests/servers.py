"""Real PostgreSQL and Redis servers, each in a temporary folder and on a free loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60, what="the condition"):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.03)
    return value


def postgres_folder():
    """Debian keeps the server's programs off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


def missing_servers():
    present = {"PostgreSQL": postgres_folder(), "Redis": shutil.which("redis-server")}
    return [name for name, found in present.items() if not found]


class Server:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="whyhire-test-"))
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _launch(self, command, error, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": self.folder}
        self.process = subprocess.Popen(command, **quiet, **options)

        def answers():
            assert self.process.poll() is None, f"{command[0]} did not start"
            try:
                self._ping()
            except error:
                return False
            return True

        wait_until(answers, what=command[0])


class Postgres(Server):
    def __init__(self, *settings):
        super().__init__()
        self.settings = [f"-c{setting}" for setting in settings]
        self.user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, "postgres")
        initdb = [postgres_folder() / "initdb", "-Ddata", "-Upostgres", "-Atrust", "-EUTF8", "-N"]
        subprocess.run(initdb, check=True, capture_output=True, cwd=self.folder, **self.user)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def start(self):
        where = ["-Ddata", "-h127.0.0.1", f"-p{self.port}", f"-k{self.folder}"]
        command = [postgres_folder() / "postgres", *where, *self.settings]
        self._launch(command, psycopg.OperationalError, **self.user)

    def _ping(self):
        psycopg.connect(self.url()).close()

    def stop(self):
        self.process.send_signal(2)  # PostgreSQL's fast shutdown
        self.process.wait()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as conn:
            conn.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._launch(command, redis.ConnectionError)

    def _ping(self):
        with redis.Redis.from_url(self.url) as client:
            client.ping()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def wipe(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()
