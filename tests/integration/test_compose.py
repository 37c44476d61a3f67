"""docker-compose.yml, as the Compose client reads it. No Docker engine is needed: each service's
command and health check run as local processes, on loopback."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from tests.conftest import need
from tests.faults.caller import Caller
from tests.programs import compose_client
from tests.servers import Postgres, free_port, missing_servers, postgres_folder, wait_until
from tests.service import SMALL_SPEC, small_history

ROOT = Path(__file__).parents[2]
PASSWORDS = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two"}


@pytest.fixture
def services(tmp_path):
    """Reads the services under a .env that is the example with these lines added."""
    client = compose_client() or need("Docker Compose")
    for name in ("docker-compose.yml", "docker-compose.gpu.yml", "Dockerfile"):
        shutil.copy(ROOT / name, tmp_path)

    def read(variables, *overrides):
        lines = [f"{name}={value}\n" for name, value in variables.items()]
        (tmp_path / ".env").write_text((ROOT / ".env.example").read_text() + "".join(lines))
        files = [f"--file={name}" for name in ("docker-compose.yml", *overrides)]
        bare = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        done = subprocess.run(
            [*client, *files, "config"], cwd=tmp_path, env=bare, capture_output=True, text=True
        )
        if done.returncode:
            raise ValueError(done.stderr)
        return yaml.safe_load(done.stdout)["services"]

    return read


@pytest.mark.parametrize("given", PASSWORDS)
def test_there_is_no_default_password(services, given):
    with pytest.raises(ValueError, match=r"Set it in \.env"):
        services({given: "something"})


def test_only_the_api_is_published_and_only_to_this_machine(services):
    published = {name: s["ports"] for name, s in services(PASSWORDS).items() if "ports" in s}
    assert list(published) == ["api"]
    assert all("127.0.0.1" in str(port) for port in published["api"])


def test_no_service_runs_as_root_and_only_one_has_torch(services):
    stages = {}
    for text in (ROOT / "Dockerfile").read_text().split("\nFROM ")[1:]:
        steps = [line for line in text.splitlines() if not line.startswith("#")]
        stages[steps[0].split()[-1]] = steps
    for name, service in services(PASSWORDS).items():
        if "build" in service:
            steps = stages[service["build"]["target"]]
            user = [step.split()[1] for step in steps if step.startswith("USER")][-1]
            assert any("torch" in s or "[neural]" in s for s in steps) == (name == "worker-gan")
        else:
            user = service["user"]
        assert user not in ("root", "0")


def test_the_override_gives_the_gan_worker_a_gpu_and_changes_nothing_else(services):
    plain, with_gpu = services(PASSWORDS), services(PASSWORDS, "docker-compose.gpu.yml")
    gan = with_gpu.pop("worker-gan")
    assert gan["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert "deploy" not in plain.pop("worker-gan")
    assert plain == with_gpu


class Container:
    """Stands in for one: its programs are on the PATH, and its network's names are loopback."""

    def __init__(self, service, folder, **options):
        self.service = service
        path = [Path(sys.executable).parent, postgres_folder(), os.environ["PATH"]]
        variables = {
            name: str(value).replace("@postgres:", "@127.0.0.1:").replace("@redis:", "@127.0.0.1:")
            for name, value in service["environment"].items()
        }
        variables |= {"PATH": ":".join(map(str, path)), "HOME": str(folder), "PGDATA": "data"}
        self.options = {"env": variables, "cwd": folder, **options}

    def run(self, *command):
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, **self.options)

    def healthy(self):
        form, *command = self.service["healthcheck"]["test"]
        assert form == "CMD"
        return self.run(*command).returncode == 0

    @contextmanager
    def up(self):
        with subprocess.Popen(self.service["command"], **self.options) as process:
            try:
                yield
            finally:
                process.terminate()
        assert process.returncode == 0


def first_start(postgres):
    """What the PostgreSQL image does with an empty volume."""
    folder, given = postgres.options["cwd"], postgres.service["environment"]
    shutil.rmtree(folder / "data")
    (folder / "password").write_text(given["POSTGRES_PASSWORD"])
    user = given["POSTGRES_USER"]
    postgres.run("initdb", f"-U{user}", "--pwfile=password", "-Ascram-sha-256", "-EUTF8", "-N")
    with (folder / "data" / "postgresql.conf").open("a") as settings:
        settings.write("unix_socket_directories = ''\n")
    line, create = ["postgres", "--single", "postgres"], f"CREATE DATABASE {user}\n".encode()
    subprocess.run(line, input=create, check=True, **postgres.options)


def test_the_exact_commands_make_a_working_service(services, tmp_path):
    for name in missing_servers():
        need(name)
    ports = {name: free_port() for name in ("API_PORT", "POSTGRES_PORT", "REDIS_PORT")}
    few = {"SINGLE_PROCESSES": 1, "BULK_PROCESSES": 1}
    read = services(PASSWORDS | ports | few | {"LISTEN_HOST": "127.0.0.1"})
    if not find_spec("torch"):
        del read["worker-gan"]
    with ExitStack() as stack:
        volume = Postgres()
        stack.callback(shutil.rmtree, volume.folder)
        first_start(postgres := Container(read.pop("postgres"), volume.folder, **volume.user))
        for server in (postgres, Container(read.pop("redis"), tmp_path)):
            stack.enter_context(server.up())
            wait_until(server.healthy)
        migrate = Container(read.pop("migrate"), tmp_path)
        assert migrate.run(*migrate.service["command"]).returncode == 0
        roles = {name: Container(service, tmp_path) for name, service in read.items()}
        assert not any(roles[name].healthy() for name in ("api", "scheduler"))
        for role in roles.values():
            stack.enter_context(role.up())

        key = migrate.run("whyhire", "keys", "create", "--role", "admin").stdout.strip()
        caller, pool = Caller(f"http://127.0.0.1:{ports['API_PORT']}", key), "/v1/pools/engineers"
        caller.ask("PUT", pool, json=SMALL_SPEC.model_dump(mode="json", exclude_defaults=True))
        history = small_history().to_csv(index=False).encode()
        caller.result(caller.ask("POST", f"{pool}/imports", body=history))
        caller.result(caller.ask("POST", f"{pool}/jobs", json={"kind": "train"}))
        caller.result(caller.ask("PUT", f"{pool}/candidates/new", json={"features": {"skill": 99}}))
        assert caller.ask("GET", f"{pool}/candidates/new/result")["recommended"]
        for name, role in roles.items():
            wait_until(role.healthy, what=f"{name} to be healthy")
        assert migrate.run("whyhire", "backup", "copy").returncode == 0  # with a password
    assert any(tmp_path.glob("appendonly*"))
