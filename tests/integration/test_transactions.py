"""Transactions, the query cache and bulk statements, on both databases."""

import random
import socket

import pytest
import sqlalchemy as sa

from whyhire_db.bulk import among, fetch, insert_rows
from whyhire_db.engine import after_commit, cached_query
from whyhire_db.stores.candidates import profiles, ranking
from whyhire_db.stores.pools import log
from whyhire_db.stores.pools.settings import PoolSettings
from whyhire_db.tables.candidates import identities
from whyhire_service.pools.pools import save_settings

_I = identities.c


class UnexpectedError(Exception):
    pass


def logged(service):
    with service.read() as conn:
        return [entry.action for entry in log.entries(conn)]


def identity_rows(ids):
    return [(10**10 + key, 1, id_, None, None, None, "") for key, id_ in enumerate(ids)]


def test_a_transaction_sees_its_own_writes_and_others_see_them_at_its_commit(service):
    seen = []
    with service.write() as conn:
        log.record(conn, "test", "first")
        log.record(conn, "test", "second", detail=[1, None])
        assert [entry.action for entry in log.entries(conn)] == ["second", "first"]
        after_commit(conn, lambda: seen.append(logged(service)))
        log.record(conn, "test", "last")
        assert logged(service) == []
    assert seen == [["last", "second", "first"]]


def test_a_connection_that_has_written_reads_outside_any_transaction(on_servers):
    with on_servers.write() as conn:
        writer = conn.connection.driver_connection
    with on_servers.read() as conn:
        assert conn.connection.driver_connection is writer
        log.entries(conn)
        assert writer.info.transaction_status.name == "IDLE"


@pytest.mark.parametrize("fault", ["raised", "refused", "refused in bulk"])
def test_a_failed_transaction_leaves_nothing_for_the_next(service, fault):
    actions = []

    def fail():
        with service.write() as conn:
            log.record(conn, "test", "undone")
            insert_rows(conn, identities, identity_rows(map(str, range(50))))
            after_commit(conn, lambda: actions.append("ran"))
            if fault == "raised":
                raise UnexpectedError
            if fault == "refused":
                log.record(conn, None, "a secret value")
            else:
                insert_rows(conn, identities, identity_rows(map(str, range(50))))

    with pytest.raises(UnexpectedError if fault == "raised" else sa.exc.IntegrityError) as error:
        fail()
    assert "[parameters" not in str(error.value)
    with service.write() as conn:
        log.record(conn, "test", "kept")
        assert conn.execute(identities.select()).all() == []
    assert (logged(service), actions) == (["kept"], [])


@pytest.mark.parametrize("rows_after", [0, 1, 50], ids=["commit", "insert", "copy"])
def test_a_connection_that_breaks_is_replaced(on_servers, rows_after):
    def write():
        with on_servers.write() as conn:
            log.record(conn, "test", "lost")
            with socket.socket(fileno=socket.dup(conn.connection.fileno())) as line:
                line.shutdown(socket.SHUT_RDWR)
            insert_rows(conn, identities, identity_rows(map(str, range(rows_after))))

    with pytest.raises(sa.exc.OperationalError):
        write()
    assert logged(on_servers) == []


def test_every_form_of_keys_picks_the_same_rows(service):
    draw, ids = random.Random(0), ["7", "007", "7.0", 'a"b', "a,b", "{x}", "NULL", "\\", "é '"]
    ids += [f"c{number}" for number in range(200)]
    with service.write() as conn:

        def picked(column, values):
            return sorted(fetch(conn, sa.select(column).where(among(column, values))))

        insert_rows(conn, identities, identity_rows(ids))
        every = range(10**10, 10**10 + len(ids))
        chosen = [draw.sample(every, size) for size in (0, 1, 2, 50, 190, 191, len(ids))]
        for keys in (*chosen, every[:0], every[5:6], every[5:90], [every[0], every[0], every[2]]):
            assert picked(_I.candidate_id, keys) == [(key,) for key in sorted(set(keys))]
        for wanted in ([], ["7"], ["007", "c1"], ids[:9]):
            assert picked(_I.outside_id, wanted) == [(id_,) for id_ in sorted(wanted)]
        more_than_a_statement_binds = list(range(every[0], every[0] + 600_000, 2))
        assert picked(_I.candidate_id, more_than_a_statement_binds) == [(k,) for k in every[::2]]


@pytest.mark.parametrize("size", [5, 100])
def test_a_bulk_insert_can_pass_over_the_rows_that_are_there(service, size):
    rows = identity_rows(map(str, range(size)))
    with service.write() as conn:
        insert_rows(conn, identities, rows[1::3])
        insert_rows(conn, identities, [(*row[:-1], "again") for row in rows], if_new=True)
    with service.read() as conn:
        stored = conn.scalars(sa.select(_I.search_key).order_by(_I.candidate_id)).all()
    assert stored == ["" if number % 3 == 1 else "again" for number in range(size)]


def test_only_what_was_committed_is_cached(service):
    @cached_query
    def newest_action(conn):
        return log.entries(conn)[0].action

    def record(action):
        with service.write() as conn:
            log.record(conn, "test", action)
            if (found := newest_action(conn)) == "undone":
                raise UnexpectedError
            return found

    with pytest.raises(UnexpectedError):
        record("undone")
    assert [record("kept"), record("later")] == ["kept", "kept"]


def test_settings_that_were_undone_are_not_remembered(service):
    pool = service.create()

    def change(days):
        with service.write() as conn:
            save_settings(conn, service.admin, pool, PoolSettings(retention_days=days))
            if days == 1:
                raise UnexpectedError

    with pytest.raises(UnexpectedError):
        change(1)
    assert service.pool().settings.retention_days is None
    change(2)
    assert service.pool().settings.retention_days == 2


def test_no_plan_is_kept_for_a_range_or_a_list(on_servers):
    pool = on_servers.trained_pool(advice=False)
    with on_servers.read() as conn:
        for _ in range(15):
            for keys in (pool.keys[:1], pool.keys[:50], list(pool.keys[:50:5])):
                profiles.newest(conn, keys, pool.spec)
            ranking.newest(conn, pool)
        query = "SELECT statement, generic_plans FROM pg_prepared_statements"
        reused = dict(conn.exec_driver_sql(query).all())
    ranges, lists = ([text for text in reused if form in text] for form in ("BETWEEN", "ANY("))
    assert ranges
    assert lists
    assert not [text for text in (*ranges, *lists) if reused[text]]
