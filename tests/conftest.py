import os

import pytest

from tests.servers import Postgres, Redis, missing_servers


def need(name):
    """CI installs everything, so there a missing program is a failure and not a skip."""
    (pytest.fail if os.environ.get("WHYHIRE_REQUIRE_ALL") else pytest.skip)(
        f"{name} is not installed"
    )


@pytest.fixture(scope="session")
def postgres():
    if "PostgreSQL" in missing_servers():
        need("PostgreSQL")
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    if "Redis" in missing_servers():
        need("Redis")
    with Redis() as server:
        yield server


def _service(home, database_url=None, broker_url=None):
    from tests.service import Service
    from whyhire_service.settings import Settings

    service = Service(Settings(home=home, database_url=database_url or "", broker_url=broker_url))
    yield service
    service.app.db.engine.dispose()


@pytest.fixture
def embedded(tmp_path):
    """An empty installation on SQLite and the embedded broker."""
    yield from _service(tmp_path / "home")


@pytest.fixture
def on_servers(tmp_path, postgres, redis_server):
    """An empty installation on PostgreSQL and Redis."""
    redis_server.wipe()
    yield from _service(tmp_path / "home", postgres.new_database(), redis_server.url)


@pytest.fixture(params=["embedded", "on_servers"])
def service(request):
    """An empty installation on each back end in turn."""
    return request.getfixturevalue(request.param)
