import pytest

from tests.pool_client import PoolClient, history


@pytest.fixture
def pool(service):
    """An empty pool, on each back end in turn."""
    client = PoolClient(service)
    client.set_spec()
    return client


@pytest.fixture
def live(pool):
    """The pool with 200 decided candidates, all scored by its first model."""
    pool.go_live(history())
    return pool
