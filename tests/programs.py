"""The outside programs that some tests need. Run as a module, it says what will be skipped."""

import shutil
import subprocess
from importlib.util import find_spec

from tests.servers import missing_servers


def compose_client():
    """The command that runs Docker Compose, or None. Checking a file needs no Docker engine."""
    for command in (["docker", "compose"], ["docker-compose"]):
        found = shutil.which(command[0])
        if found and subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            return command
    return None


def main():
    servers = missing_servers()
    checks = [
        ("PostgreSQL" in servers, "PostgreSQL", "on PostgreSQL and Redis"),
        ("Redis" in servers, "redis-server", "on PostgreSQL and Redis"),
        (not shutil.which("chromium"), "chromium", "in a browser"),
        (not compose_client(), "Docker Compose", "of docker-compose.yml"),
        (not find_spec("torch"), "torch", "of the neural methods"),
    ]
    for missing, name, tests in checks:
        if missing:
            print(f"{name} is not installed, so the tests {tests} are skipped.")


if __name__ == "__main__":
    main()
