import pytest

from tests.integration.test_cycle import respec
from tests.integration.test_scoring import WEAK, current, listed_results, order, put
from tests.service import small_history
from whyhire_db.stores.pools import models
from whyhire_db.stores.results.advice import Options
from whyhire_service import orders
from whyhire_service.candidates.storing import Submission

pytest.importorskip("torch")


def follow_advice(service, pool, advice):
    service.finish(put(service, pool, Submission("followed", WEAK | advice.changes))[1])
    return current(service, "followed")


def test_a_network_pool_works_end_to_end_on_a_real_gpu_worker(embedded):
    pool = embedded.create(respec(model={"kind": "network"}))
    embedded.finish(embedded.upload(pool, small_history(300)))
    with embedded.process("worker", "--queue=gpu", environment={"OMP_NUM_THREADS": "1"}):
        assert embedded.wait(embedded.train(pool)).state == "done"
        _, job = put(embedded, pool, Submission("new", WEAK))
        assert (job.queue, embedded.wait(job).state) == ("gpu", "done")
    result = current(embedded, "new")
    assert (result.method, result.advice.method) == ("kernel", "countergan")
    assert result.advice.changes
    assert follow_advice(embedded, pool, result.advice).recommended


def test_a_catboost_pool_scores_before_its_gan_is_trained(embedded):
    pool = embedded.create(respec(model={"iterations": 40, "depth": 4, "gan": True}))
    embedded.finish(embedded.upload(pool, small_history(300)))
    job = embedded.train(pool)
    embedded.drain(["bulk", "train"])
    assert embedded.job(job).state == "done"
    with embedded.read() as conn:
        assert models.gan(conn, embedded.pool().live_model_id) is None
    put(embedded, pool, Submission("new", WEAK))
    job = embedded.finish(order(embedded, "advise", ["new"], advice=Options(method="countergan")))
    (result,) = listed_results(embedded, job)
    comparing = orders.on_model(embedded.admin, pool.name, "compare")
    assert (result.advice.method, current(embedded, "new").advice.method) == ("countergan", "exact")
    assert follow_advice(embedded, pool, result.advice).recommended
    compared = embedded.finish(comparing).result
    assert compared["candidates"] > 0
    assert "example" not in compared
