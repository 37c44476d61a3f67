import io
import json
import subprocess
import time
import zipfile

import pytest
import sqlalchemy as sa

from tests.integration.test_scoring import (
    WEAK,
    current,
    once_after_computing,
    order,
    put,
    whole_feed,
)
from tests.servers import postgres_folder
from tests.service import small_history
from whyhire.errors import ConflictError, NotFoundError
from whyhire_db.stores.candidates import candidates
from whyhire_db.stores.pools import models
from whyhire_db.stores.results import blocks, feed
from whyhire_db.stores.results.advice import Options
from whyhire_db.tables import candidates as tables
from whyhire_db.tables import metadata
from whyhire_service import orders
from whyhire_service.candidates import rights
from whyhire_service.candidates.reading import get_candidate
from whyhire_service.candidates.storing import Submission
from whyhire_service.maintenance import apply_retention
from whyhire_service.pools.pools import change_settings, delete_pool

MARKER = "zqxmarkerjvk"
PERSONAL = [table for table in metadata.sorted_tables if "candidate_id" in table.c]


def everything_stored(service):
    """The data folder, a dump of the database, and the unpacked model bundles."""
    with service.read() as conn:
        bundles = conn.scalars(sa.select(models.models.c.bundle)).all()
    stored = [
        zipfile.ZipFile(io.BytesIO(b)).read(n)
        for b in bundles
        for n in ("manifest.json", "classifier")
    ]
    if service.settings.database_url.startswith("postgresql"):
        dump = [postgres_folder() / "pg_dump", service.settings.database_url]
        stored.append(subprocess.run(dump, check=True, capture_output=True).stdout)
    # In another process, because closing the database file here would drop this one's locks.
    files = [path for path in service.settings.home.rglob("*") if path.is_file()]
    stored += [subprocess.run(["cat", path], capture_output=True).stdout for path in files]
    return b"".join(stored).lower()


def holds_marker(service):
    stored = everything_stored(service)
    return MARKER.encode() in stored or MARKER.encode().hex().encode() in stored


def erase(service, id_):
    key = get_candidate(service.admin, "engineers", id_).candidate.key
    rights.erase_candidate(service.admin, "engineers", id_)
    return key


def test_erasure_leaves_the_marker_nowhere(service):
    frame = small_history().astype({"skill": object})
    frame.loc[7, ["id", "name", "email", "city", "sex"]] = MARKER
    pool = service.trained_pool(frame)
    frame.loc[7, "skill"] = MARKER
    assert service.finish(service.upload(pool, frame)).result["rejected"] == 1
    put(service, pool, Submission(MARKER, WEAK | {"city": f"{MARKER}2"}, outcome="yes"))
    orders.what_if(service.admin, pool.name, MARKER, {"city": f"{MARKER}3"})
    orders.plot(service.admin, pool.name, "waterfall", candidate=MARKER)
    orders.audit(service.admin, pool.name)
    service.finish(orders.on_model(service.admin, pool.name, "audit_export"))
    waiting = orders.what_if(service.admin, pool.name, MARKER, {"city": f"{MARKER}4"})
    assert holds_marker(service)
    key = erase(service, MARKER)
    assert not holds_marker(service)
    assert not holds_rows_of(service, key)
    assert service.job(waiting).state == "cancelled"
    assert [e for e in whole_feed(service) if e.key == key] == [feed.Erasure(key=key)]
    with pytest.raises(NotFoundError):
        current(service, MARKER)


def holds_rows_of(service, key):
    with service.read() as conn:
        theirs = (t.select().filter_by(candidate_id=key) for t in PERSONAL)
        packed = (
            p for t in (tables.results, tables.ranks) for p in conn.scalars(sa.select(t.c.entries))
        )
        return key in blocks.unpack(packed)["key"] or any(conn.execute(q).first() for q in theirs)


@pytest.mark.parametrize("scored_before", [False, True])
def test_what_is_computed_during_an_erasure_is_not_kept(service, monkeypatch, scored_before):
    pool = service.trained_pool(advice=False)
    if scored_before:
        gone, stays = "c1", "c2"
        job = order(service, "advise", [gone, stays], advice=Options())
    else:
        gone, stays = "gone", "stays"
        _, job = put(service, pool, Submission(gone, WEAK), Submission(stays, WEAK))
    erased = []
    once_after_computing(monkeypatch, lambda: erased.append(erase(service, gone)))
    service.finish(job)
    assert current(service, stays).advice
    assert holds_rows_of(service, current(service, stays).key)
    assert not holds_rows_of(service, erased[0])


def test_the_export_has_every_profile_result_decision_and_advice(service):
    pool = service.trained_pool()
    service.finish(put(service, pool, Submission("c1", WEAK))[1])
    held = json.loads(json.dumps(rights.export_candidate(service.admin, pool.name, "c1")))
    assert held["contact"]["email"] == "c1@example.com"
    assert held["protected"] == {"sex": small_history()["sex"][1]}
    assert held["profiles"][1]["values"] == WEAK
    assert [result["profile"] for result in held["results"]] == [2, 1]
    assert (len(held["outcomes"]), len(held["advice"])) == (1, 2)
    assert held["log"][0]["action"] == "candidate.exported"


def test_retention_spares_the_recent_and_those_under_a_hold(service, monkeypatch):
    pool = service.create()
    (_, held, _), _ = put(
        service, pool, *(Submission(id_, WEAK) for id_ in ("old", "held", "decided"))
    )
    change_settings(service.admin, pool.name, {"retention_days": 30})
    rights.set_legal_hold(service.admin, pool.name, held.key, True)
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    put(service, pool, Submission("decided", outcome="no"), Submission("new", WEAK))
    apply_retention(service.app)
    with service.read() as conn:
        left = conn.scalars(sa.select(candidates.identities.c.outside_id))
        assert set(left) == {"held", "decided", "new"}
    with pytest.raises(ConflictError, match="legal hold"):
        erase(service, "held")


def test_deleting_a_pool_leaves_only_its_log(service):
    pool = service.trained_pool()
    delete_pool(service.admin, pool.name)
    with service.read() as conn:
        filled = {t.name for t in metadata.sorted_tables if conn.execute(t.select()).first()}
    assert filled == {"log"}
    assert service.create().id != pool.id
