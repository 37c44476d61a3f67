import json
import lzma
import stat
import threading
from pathlib import Path

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from tests.operating import cli
from tests.servers import free_port, wait_until
from tests.service import SMALL_SPEC, Service, small_history
from whyhire.errors import ConflictError, NotFoundError, RequestError, WhyhireError
from whyhire_cli.main import main
from whyhire_db import backups as copies
from whyhire_db.stores.integrations import outbox, webhooks
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.results import feed
from whyhire_service import accounts, backups, context, greenhouse, installation, keys, sessions
from whyhire_service.candidates import reading, rights
from whyhire_service.candidates.decisions import Origin
from whyhire_service.candidates.storing import Submission, put_candidates
from whyhire_service.errors import ClosedError
from whyhire_service.jobs import list_rejected_rows
from whyhire_service.log import read_log
from whyhire_service.pools import pools
from whyhire_service.queue.sweeper import sweep
from whyhire_service.webhooks import create_webhook, delete_webhook, list_webhooks
from whyhire_worker.outbound.payloads import payload

FEATURES = {"skill": 40, "salary": 90_000, "remote": True, "city": "York"}
POOL, PASSWORD = "engineers", "a long enough password"


@pytest.fixture
def new_database(service, request, tmp_path):
    """Makes an admin of another database of the same kind, with no tables yet."""
    made = []

    def make():
        home = tmp_path / f"other{len(made)}"
        url = f"sqlite:///{home}/whyhire.db"
        if service.settings.broker_url is not None:
            url = request.getfixturevalue("postgres").new_database()
        where = {"home": home, "database_url": url, "broker_url": None}
        made.append(context.Service(service.settings.model_copy(update=where)))
        return made[-1].as_admin("test")

    yield make
    for other in made:
        other.db.engine.dispose()


def back_up(ctx, path):
    backups.back_up(ctx, path)
    return path


def tables(ctx):
    with ctx.read() as conn:
        return sa.inspect(conn).get_table_names()


def put(service, id_):
    return put_candidates(service.admin, POOL, [Submission(id_, FEATURES)], Origin("api"))[1]


def add_webhook(service):
    """No scheduler runs, so nothing is sent to it."""
    service.settings.webhook_networks = ["127.0.0.1/32"]
    url = f"http://127.0.0.1:{free_port()}"
    return create_webhook(service.admin, POOL, url, [outbox.RESULTS], 150, from_start=True)


def read_feed(service, after=0):
    found = []
    with service.read() as conn:
        while (page := feed.read(conn, service.pool(), after, 150)).entries:
            found, after = found + [entry for _, entry in page.entries], page.next
    return found, page.next


def told_to_a_webhook(service):
    """The candidates in the messages for a new webhook that starts at the feed's beginning."""
    pool, told = service.pool(), []
    add_webhook(service)
    with service.write() as conn:
        while message := outbox.next_message(conn, webhooks.every(conn, pool)[0], pool):
            if body := payload(conn, pool, message):
                told += [entry["candidate"] for entry in json.loads(body)["data"]["results"]]
            outbox.mark_sent(conn, message)
    return told


def test_a_backup_taken_during_writes_restores_to_a_working_service(
    service, new_database, tmp_path
):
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

    restored = Service(
        new_database().service.settings
    )  # with empty tables, as after `whyhire migrate`
    assert "erase again" in restored.command("restore", file).stdout
    restored.app.db.engine.dispose()
    cli(restored, "open")
    assert read_feed(restored)[0] == before
    wait_until(lambda: sweep(restored.app) or restored.app.broker.depth("bulk"))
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
    restored.app.db.engine.dispose()


def test_nothing_is_overwritten_and_a_damaged_backup_is_refused(service, new_database, tmp_path):
    new, file = new_database(), tmp_path / "backup"
    with pytest.raises(RequestError, match="holds no installation"):
        backups.back_up(new, file)
    service.create()
    backups.back_up(service.admin, file)
    with pytest.raises(ConflictError, match="exists"):
        backups.back_up(service.admin, file)
    with pytest.raises(ConflictError, match="overwrites none"):
        backups.restore(service.admin, file)
    assert (service.pool().name, service.app.is_open()) == (POOL, True)

    whole, damaged = file.read_bytes(), tmp_path / "damaged"
    for content in (b"", b"id,name\n", whole[: len(whole) // 2]):
        damaged.write_bytes(content)
        for backup, source in ((damaged, None), (file, damaged)):
            with pytest.raises(WhyhireError):
                backups.restore(new, backup, source)
            assert tables(new) == []
    backups.restore(new, file)
    restored = Service(new.service.settings)
    assert read_feed(restored) == ([], restored.pool().feed_position)
    restored.app.db.engine.dispose()


@pytest.mark.parametrize("source", ["the old database", "a later backup"])
def test_whatever_was_erased_since_the_backup_stays_erased(service, new_database, tmp_path, source):
    old, frame = service.admin, small_history(4).astype({"skill": object})
    frame.loc[2:, "skill"] = "high"
    imported = service.finish(service.upload(service.create(), frame))
    service.finish(
        service.upload(pools.put_spec(old, "gone", SMALL_SPEC)[0].pool, small_history(2))
    )
    rights.set_legal_hold(old, "gone", "c0", True)
    orders = [greenhouse.place_order(old, POOL, None, None, f"{n}@example.com") for n in "ab"]
    hooks = [add_webhook(service).id for _ in range(2)]
    monday = back_up(old, tmp_path / "monday")

    for id_ in ("c2", "c9", "held"):
        put(service, id_)
    for id_ in ("c0", "c2", "c9"):
        rights.erase_candidate(old, POOL, id_)
    rights.set_legal_hold(old, POOL, "held", True)
    rights.set_legal_hold(old, "gone", "c0", False)
    pools.delete_pool(old, "gone")
    greenhouse.erase_waiting_orders(old, POOL, "a@example.com")
    delete_webhook(old, POOL, hooks[0])
    later = service.settings.database_url
    if source == "a later backup":
        later = back_up(old, tmp_path / "tuesday")

    logged = read_log(old)
    replay = backups.restore(new := new_database(), monday, later)
    assert read_log(old) == logged
    assert new.service.is_open()
    assert (replay.holds_left, replay.counts["candidates erased"]) == (1, 1)
    assert [(state.pool.name, state.pool.size) for state in pools.list_pools(new)] == [(POOL, 1)]
    assert [row.id for row in list_rejected_rows(new, imported.id)] == ["c3"]
    assert [order.id for order in greenhouse.list_orders(new, POOL)] == orders[1:]
    assert [hook.id for hook in list_webhooks(new, POOL)] == hooks[1:]
    restored = Service(new.service.settings)
    assert (
        restored.finish(restored.upload(restored.pool(), small_history(10))).result["erased"] == 3
    )
    restored.app.db.engine.dispose()


def test_accounts_have_their_later_access(service, new_database, tmp_path):
    old, names = service.admin, ("kept", "demoted", "reset", "changed", "left", "new", "invited")
    email = {name: f"{name}@example.com" for name in names}
    link = {name: accounts.invite(old, email[name], "admin") for name in names}
    session = {n: sessions.accept_invitation(service.app, link[n], "", PASSWORD) for n in names[:5]}
    monday = back_up(old, tmp_path / "monday")
    accounts.set_role(old, email["demoted"], "auditor")
    accounts.reset(old, email["reset"])
    sessions.change_password(service.app, email["changed"], PASSWORD, PASSWORD * 2)
    sessions.sign_out(service.app, session["left"])
    sessions.accept_invitation(service.app, link["new"], "", PASSWORD)

    backups.restore(new := new_database(), monday, service.settings.database_url)
    assert accounts.list_users(new) == accounts.list_users(old)
    signed_in = [name for name in session if sessions.signed_in_user(new.service, session[name])]
    assert signed_in == ["kept", "demoted"]
    assert sessions.invited_user(new.service, link["invited"]).email == email["invited"]
    with pytest.raises(NotFoundError):
        sessions.invited_user(new.service, link["new"])
    with pytest.raises(WhyhireError):
        sessions.sign_in(new.service, email["changed"], PASSWORD, "")
    assert sessions.sign_in(new.service, email["changed"], PASSWORD * 2, "")


def test_only_a_later_open_state_of_the_same_installation_is_a_source(
    service, new_database, tmp_path
):
    stranger, closed, new = Service(new_database().service.settings), new_database(), new_database()
    for _ in range(5):
        keys.create_key(stranger.admin, "admin")
    service.create()
    sunday, monday = (back_up(service.admin, tmp_path / day) for day in ("sunday", "monday"))
    backups.restore(closed, monday)
    refusals = [
        (sunday, "not a later state"),
        (monday, "not a later state"),
        (stranger.settings.database_url, "not a later state"),
        (closed.service.settings.database_url, "still closed"),
        (back_up(closed, tmp_path / "closed"), "still closed"),
        (new.service.settings.database_url, "unfinished restore"),
        (tmp_path / "mistyped", "no file"),
    ]
    for source, reason in refusals:
        with pytest.raises(RequestError, match=reason):
            backups.restore(new, monday, source)
        assert tables(new) == []
    with installation.connect(new.service.settings) as migrated:
        assert pools.list_pools(migrated.as_admin("test")) == []
    stranger.app.db.engine.dispose()


@pytest.mark.parametrize(
    "step", [(copies, "upgrade"), (backups, "erase_keys"), (copies, "_unmark")]
)
def test_an_interrupted_restore_serves_nobody_and_can_be_run_again(
    service, new_database, tmp_path, monkeypatch, step
):
    def interrupt(*_):
        raise KeyboardInterrupt

    service.create()
    put(service, "ada")
    _, secret = keys.create_key(service.admin, "admin")
    monday, new = back_up(service.admin, tmp_path / "monday"), new_database()
    rights.erase_candidate(service.admin, POOL, "ada")
    with monkeypatch.context() as patch:
        patch.setattr(*step, interrupt)
        with pytest.raises(KeyboardInterrupt):
            backups.restore(new, monday, service.settings.database_url)
    with pytest.raises(ClosedError):
        new.service.with_key(secret)
    with pytest.raises(ConflictError, match="not finished"):
        installation.connect(new.service.settings).__enter__()
    with pytest.raises(ConflictError, match="not finished"):
        backups.open_service(new)
    backups.restore(new, monday, service.settings.database_url)
    with pytest.raises(NotFoundError):
        reading.get_candidate(new.service.with_key(secret), POOL, "ada")


def test_health_says_that_it_is_closed_and_opening_is_logged(service, new_database, tmp_path):
    backups.restore(new := new_database(), back_up(service.admin, tmp_path / "monday"))
    where = service.environment | {"WHYHIRE_DATABASE_URL": new.service.settings.database_url}
    whyhire = CliRunner(env=where).invoke
    assert "is closed" in whyhire(main, "health").output
    assert [whyhire(main, "open").output for _ in range(2)] == [
        "The service is open.\n",
        "The service was open already.\n",
    ]
    assert "is closed" not in whyhire(main, "health").output
    assert [entry.action for entry, _ in read_log(new)] == ["service.opened", "database.restored"]


@pytest.mark.parametrize("service", ["embedded"], indirect=True)
def test_a_released_database_is_replayed_from_and_left_as_it_was(new_database, tmp_path):
    monday, old = tmp_path / "monday", tmp_path / "old.db"
    released = Path(__file__).parents[1] / "released" / "sqlite.db.xz"
    for path in (monday, old):
        path.write_bytes(lzma.decompress(released.read_bytes()))
    with sa.create_engine(f"sqlite:///{old}", poolclass=sa.NullPool).begin() as conn:
        revoke = "UPDATE api_keys SET revoked_at = 1 WHERE revoked_at IS NULL"
        revoked = conn.exec_driver_sql(revoke).rowcount
        conn.exec_driver_sql(
            "INSERT INTO log VALUES (NULL, 1, '', 'key.revoked', NULL, NULL, '{}')"
        )
    before = old.read_bytes()
    assert backups.restore(new_database(), monday, old).counts == {"keys revoked": revoked}
    assert old.read_bytes() == before
