"""Erasure is complete and lasts. Nothing unrelated blocks it, and it blocks nobody."""

import io
import json
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pandas as pd
import psycopg
import pytest
import sqlalchemy as sa

from tests.calling import POOL
from tests.forms import served_form
from tests.operating import scheduler_pass
from tests.pool_client import FEATURES, counts, history, row

MARKER = "zqxmarkerjvk"
MARKED = row(MARKER, name=f"Ada {MARKER}", email=f"{MARKER}@example.com", city=MARKER)
EXPORT = pd.concat([MARKED, history(5)])


def holds_marker(service):
    """Whether any table holds it, or any file in the data folder."""
    with service.read() as conn:
        (tables := sa.MetaData()).reflect(conn)
        rows = [conn.execute(table.select()).all() for table in tables.tables.values()]
    stored = [repr([list(map(tuple, table)) for table in rows]).encode()]
    # In another process, because closing the database file here would drop this one's locks.
    files = [path for path in service.settings.home.rglob("*") if path.is_file()]
    stored += [subprocess.run(["cat", path], capture_output=True).stdout for path in files]
    return MARKER.encode() in b"".join(stored).lower()


def test_a_file_with_no_header_leaves_nothing_of_its_first_person(pool):
    pool.send(EXPORT)
    upload = pool.api.post(f"{POOL}/imports", data=EXPORT.to_csv(index=False, header=False))
    error = pool.api.finish(upload, "failed")["error"]
    assert "'id'" in error
    assert [cell for cell in (MARKER, "Female", "Bachelor") if cell in error] == []
    pool.erase(MARKER)
    assert not holds_marker(pool.service)


@pytest.mark.parametrize("column", ["skill", "degree", "status"])
@pytest.mark.parametrize("good_rows", [0, 50])
def test_no_error_or_reason_quotes_a_cell(pool, column, good_rows):
    upload = pool.upload(pd.concat([row(**{column: MARKER}), history(50)[:good_rows]]))
    pool.service.drain()
    told = (
        pool.api.get(upload.location).text + pool.api.get(f"{upload.location}/rejected-rows").text
    )
    assert column in told
    assert MARKER not in told


def test_a_later_import_skips_and_counts_the_erased(pool):
    pool.send(EXPORT)
    pool.erase(MARKER)
    result = pool.send(EXPORT)
    pool.candidate(MARKER, status=404)
    assert counts(result, "created", "unchanged", "erased") == (0, 5, 1)
    scheduler_pass(pool.service)
    assert not holds_marker(pool.service)


def test_someone_erased_while_a_file_is_arriving_is_not_brought_back_by_it(pool):
    pool.send(EXPORT)

    class Arriving(io.BytesIO):
        def readinto(self, buffer):
            if not self.tell():
                pool.erase(MARKER)
            return super().readinto(buffer)

    body = Arriving(EXPORT.to_csv(index=False).encode())
    result = pool.api.finish(pool.api.post(f"{POOL}/imports", input_stream=body))["result"]
    assert len(pool.logged("candidate.erased")) == 1
    pool.candidate(MARKER, status=404)
    assert result["erased"] == 1


@pytest.mark.parametrize("known", [True, False])
def test_someone_in_a_queued_import_can_be_erased(pool, known):
    if known:
        pool.send(EXPORT)
    upload = pool.upload(EXPORT)
    pool.erase(MARKER)
    assert pool.api.finish(upload)["result"]["erased"] == 1
    assert set(pool.listed("key")) == set(history(5)["id"])
    pool.erase("nobody", status=404)
    scheduler_pass(pool.service)
    assert not holds_marker(pool.service)


def test_an_erased_id_that_is_sent_by_itself_is_a_new_application(pool):
    pool.send(row())
    key = pool.candidate()["key"]
    pool.erase("ada")
    assert pool.put("ada", features=FEATURES).status_code == 201
    assert pool.candidate()["key"] != key
    assert counts(pool.candidate(), "profile", "outcomes") == (1, [])


@pytest.mark.parametrize("stored_before", [False, True])
def test_an_export_has_the_persons_rejected_rows(pool, stored_before):
    if stored_before:
        pool.send(row())
    job = pool.api.finish(pool.upload(pd.concat([row(skill="high"), history(5)])))
    [rejected] = pool.api.get(f"/v1/jobs/{job['id']}/rejected-rows").json["rows"]
    assert json.dumps(rejected["reason"]) in json.dumps(pool.get("/candidates/ada/export"))


def test_someone_who_is_only_in_rejected_rows_can_be_erased(pool):
    file = pd.concat([MARKED.assign(skill="high"), history(5)])
    job = pool.api.finish(pool.upload(file))
    pool.erase(MARKER)
    assert pool.api.get(f"/v1/jobs/{job['id']}/rejected-rows").json["rows"] == []
    assert not holds_marker(pool.service)
    assert counts(pool.send(file), "rejected", "erased") == (0, 1)
    scheduler_pass(pool.service)
    assert not holds_marker(pool.service)


def test_an_import_that_a_pause_holds_blocks_no_erasure(live):
    live.api.post(f"{POOL}/pause")
    upload = live.upload(history(5, first=200))
    live.service.drain()
    for id_ in ("c1", "c200"):
        live.erase(id_)
    live.api.post(f"{POOL}/resume")
    live.api.finish(upload)
    scores = live.listed("score")
    assert (len(scores), None in scores.values()) == (203, False)


def long_read(url):
    """A connection in the middle of a read, as an analyst's or a backup's may be for minutes."""
    if url.startswith("sqlite"):
        reader = sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)
        reader.execute("BEGIN")
    else:
        reader = psycopg.connect(url)
        reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    reader.execute("SELECT count(*) FROM identities").fetchall()
    return closing(reader)


def test_an_erasure_during_a_long_read_stalls_nothing_and_is_complete_once_it_ends(pool):
    def erase_and_go_on():
        pool.erase(MARKER)
        scheduler_pass(pool.service)
        pool.put("next", features=FEATURES)

    pool.send(EXPORT)
    with ThreadPoolExecutor(1) as threads, long_read(pool.service.settings.database_url):
        work = threads.submit(erase_and_go_on)
        waited_for_the_reader = bool(wait([work], timeout=15).not_done)
    work.result()
    assert not waited_for_the_reader
    scheduler_pass(pool.service)
    assert not holds_marker(pool.service)


def test_the_retention_period_spares_an_upload_that_an_admin_is_reviewing(pool, monkeypatch):
    pool.send(row())
    pool.api.patch(f"{POOL}/settings", {"retention_days": 30, "retrain": None, "audit": None})
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 31 * 86400)
    admin, file = pool.visitor, io.BytesIO(history().to_csv(index=False).encode())
    draft = served_form(admin, "/setup").submit(admin, {"file": (file, "new.csv")}).request.path
    review = served_form(admin, f"{draft}/review?outcome=status&name=analysts")
    scheduler_pass(pool.service)
    pool.candidate(status=404)
    review.submit(admin)
    pool.service.drain(most=1)
    assert pool.api.get("/v1/pools/analysts").json["candidates"] == 200
