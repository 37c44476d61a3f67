"""The analysts' view `current_results`, against what the service reads from the same blocks."""

import numpy as np

from tests.integration.test_blocks import EDGES, switch, two_models
from tests.integration.test_scoring import WEAK, order, put
from tests.service import SMALL_SPEC, small_history
from whyhire.errors import NotFoundError
from whyhire_db.stores.candidates.profiles import Batch
from whyhire_db.stores.pools import models
from whyhire_db.stores.results import blocks, pending
from whyhire_service.candidates.reading import list_newest
from whyhire_service.candidates.rights import erase_candidate
from whyhire_service.candidates.storing import Submission
from whyhire_service.results import get_result

COLUMNS = "pool, key, score, threshold, recommended, model, profile, pending"


def view(service, columns=COLUMNS):
    with service.read() as conn:
        rows = conn.exec_driver_sql(f"SELECT candidate, {columns} FROM current_results").all()
    found = {row[0]: row[1:] for row in rows}
    assert len(found) == len(rows)
    return found


def as_the_service_reads(service, pool):
    found = {}
    for listed in list_newest(service.admin, pool, limit=1000):
        try:
            now = get_result(service.admin, pool, listed.key)
        except NotFoundError:
            found[listed.id] = (pool, listed.key, None, None, None, None, None, True)
        else:
            r = now.result
            shown = (r.score, r.threshold, r.recommended, r.model, r.profile, now.pending)
            found[listed.id] = (pool, r.key, *shown)
    return found


def test_the_view_gives_every_score_to_the_last_bit(service):
    threshold, draw = 0.3, np.random.default_rng(0)
    spec = SMALL_SPEC.model_copy(update={"threshold": threshold})
    pool = service.trained_pool(spec=spec, advice=False)
    around = [np.nextafter(threshold, 0), threshold, np.nextafter(threshold, 1)]
    each_exponent = np.ldexp(draw.uniform(0.5, 1, 1074), -np.arange(1074))
    scores = [*EDGES, *around, *each_exponent, *draw.random(200), *draw.beta(0.1, 0.1, 200)]
    service.upload(pool, small_history(len(scores), first=400), advice=False)
    service.drain(most=1)
    keys = list(service.pool().keys[400:])
    entries = np.empty(len(keys), blocks.ENTRY)
    entries["key"], entries["version"], entries["score"] = keys, 1, scores
    with service.write() as conn:
        model = models.live(conn, pool)
        pending.move_pointers(conn, model.id, Batch(keys, [1] * len(keys), {}))
        blocks.add(conn, model.id, entries, np.zeros((len(keys), 4)), None)
    shown = view(service, "score, threshold, recommended")
    assert [shown[f"c{400 + number}"] for number in range(len(scores))] == [
        (score, threshold, score >= threshold) for score in scores
    ]


def test_the_view_follows_profiles_models_and_erasures(service):
    def checked():
        shown, expected = view(service), as_the_service_reads(service, "engineers")
        assert shown == expected | as_the_service_reads(service, "untrained")
        return {id_: row[-3:] for id_, row in shown.items()}

    pool = two_models(service)
    other = service.create(SMALL_SPEC.model_copy(update={"name": "untrained"}))
    put(service, other, Submission("elsewhere", WEAK))
    for skill in (10, 90, 50):
        service.finish(put(service, pool, Submission("c1", WEAK | {"skill": skill}))[1])
    erase_candidate(service.admin, pool.name, "c2")
    switch(service)
    order(service, "explain", ["c3"])
    service.drain(["single"])
    put(service, pool, Submission("c3", WEAK), Submission("new", WEAK))
    part_way = checked()
    assert "c2" not in part_way
    assert part_way["new"] == part_way["elsewhere"] == (None, None, True)
    assert (part_way["c1"], part_way["c3"]) == ((1, 4, True), (2, 1, True))
    service.finish(switch(service))
    rolled_back = checked()
    assert (rolled_back["c1"], rolled_back["c3"]) == ((1, 4, False), (1, 2, False))
