import json
import stat
import threading
from dataclasses import replace

import pytest

from tests.servers import wait_until
from tests.service import Service, small_history
from whyhire.errors import ConflictError, RequestError, WhyhireError
from whyhire_db import backups
from whyhire_db.stores.results import feed
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.integrations import outbox, webhooks
from whyhire_db.engine import Database
from whyhire_db.stores.candidates.outcomes import Origin
from whyhire_worker.dispatch import intake
from whyhire_worker.outbound.payloads import payload
from whyhire_service.queue.sweeper import sweep

FEATURES = {"skill": 40, "salary": 90_000, "remote": True, "city": "York"}


@pytest.fixture
def elsewhere(service, request, tmp_path):
    """Settings for a second database of the same kind, with no tables yet."""
    home = tmp_path / "second"
    if service.settings.broker_url is None:
        return replace(service.settings, home=home, database_url=f"sqlite:///{home}/whyhire.db")
    url = request.getfixturevalue("postgres").new_database()
    return replace(service.settings, home=home, database_url=url, broker_url=None)


def put(service, id_):
    with service.write() as conn:
        given = [intake.Submission(id_, FEATURES)]
        return intake.put_candidates(conn, service.pool().id, given, Origin("test", "api"))[1]


def read_feed(service, after=0):
    found = []
    with service.read() as conn:
        while (page := feed.read(conn, service.pool(), after, 150)).entries:
            found, after = found + [entry for _, entry in page.entries], page.next
    return found, page.next


def told_to_a_webhook(service):
    """The candidates in the messages for a new webhook that starts at the feed's beginning."""
    pool, told = service.pool(), []
    with service.write() as conn:
        webhooks.create(conn, pool, "https://example.com", [outbox.RESULTS], 150, True, "test")
        while message := outbox.next_message(conn, webhooks.every(conn, pool)[0], pool):
            if body := payload(conn, pool, message):
                told += [entry["candidate"] for entry in json.loads(body)["data"]["results"]]
            outbox.settle(conn, message)
    return told


def test_a_backup_taken_during_writes_restores_to_a_working_service(service, elsewhere, tmp_path):
    pool = service.trained_pool()
    before, cursor = read_feed(service)
    waiting = [put(service, "waiting"), service.upload(pool, small_history(5, first=1000))]
    stop, file = threading.Event(), tmp_path / "backups" / "whyhire's copy"

    def keep_writing():
        for number in range(1000):
            put(service, f"busy{number}")
            if stop.wait(0.02):
                return

    (writer := threading.Thread(target=keep_writing)).start()
    service.command("backup", file)
    stop.set()
    writer.join()
    assert [path.name for path in file.parent.iterdir()] == [file.name]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    service.finish(waiting[0])
    lost_cursor = read_feed(service)[1]

    restored = Service(elsewhere)  # with empty tables, as after `whyhire migrate`
    assert "erase again" in restored.command("restore", file).stdout
    restored.dispatcher.db.engine.dispose()
    assert read_feed(restored)[0] == before
    wait_until(lambda: sweep(restored.dispatcher) or restored.dispatcher.broker.depth("bulk"))
    for job in waiting:
        restored.finish(job)
    for number in range(100):
        put(restored, f"later{number}")
    restored.drain()

    # Each candidate was stored with its job, so a torn copy would show one without a result.
    added, _ = read_feed(restored, cursor)
    assert len(before) + len(added) == restored.pool().size
    assert read_feed(restored)[0] == before + added
    assert told_to_a_webhook(restored) == [entry.candidate for entry in before + added]
    assert len({entry.score for entry in added if not entry.candidate.startswith("c")}) == 1
    with restored.read() as conn:
        assert {job.state for job in jobs.recent(conn, pool.id, limit=None)} == {"done"}
    with pytest.raises(RequestError, match="read the feed again"):
        read_feed(restored, lost_cursor)
    restored.dispatcher.db.engine.dispose()


def test_nothing_is_overwritten_and_a_damaged_backup_is_refused(service, elsewhere, tmp_path):
    db, new, file = service.dispatcher.db, Database(elsewhere), tmp_path / "backup"
    with pytest.raises(RequestError, match="holds no installation"):
        backups.back_up(new, file, "test")
    service.create()
    backups.back_up(db, file, "test")
    with pytest.raises(ConflictError, match="exists"):
        backups.back_up(db, file, "test")
    with pytest.raises(ConflictError, match="overwrites none"):
        backups.restore(db, file, "test")
    assert service.pool().name == "engineers"

    whole, damaged = file.read_bytes(), tmp_path / "damaged"
    for content in (b"id,name\n", whole[: len(whole) // 2]):
        damaged.write_bytes(content)
        with pytest.raises(WhyhireError):
            backups.restore(new, damaged, "test")
    backups.restore(new, file, "test")
    restored = Service(elsewhere)
    assert read_feed(restored) == ([], restored.pool().feed_position)
    for database in (new, restored.dispatcher.db):
        database.engine.dispose()
