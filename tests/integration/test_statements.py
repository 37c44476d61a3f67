import random
import socket

import pytest
import sqlalchemy as sa

from whyhire_db.stores.pools import log, pools
from whyhire_db.stores.candidates import profiles, ranking
from whyhire_db.bulk import ByKeys, insert_rows
from whyhire_db.stores.pools.settings import PoolSettings
from whyhire_db.statements import Statement
from whyhire_db.tables.candidates import identities

COUNT = Statement(sa.select(sa.func.count()).select_from(log.log))
_I = identities.c


class UnexpectedError(Exception):
    pass


def logged(service):
    with service.read() as conn:
        return [entry.action for entry in log.entries(conn)]


def test_no_statement_overtakes_one_that_was_sent(service):
    with service.write() as conn:
        log.record(conn, "test", "first")
        counted = COUNT.send(conn)
        log.record(conn, "test", "second", detail=[1, None])
        assert [entry.action for entry in log.entries(conn)] == ["second", "first"]
        assert counted.rows == [(1,)]
        log.record(conn, "test", "last")
    assert logged(service) == ["last", "second", "first"]


@pytest.mark.parametrize("fault", ["raised", "unexpected", "refused"])
def test_a_failed_transaction_leaves_nothing_for_the_next(service, fault):
    def fail():
        with service.write() as conn:
            log.record(conn, "test", "undone")
            if fault == "raised":
                raise UnexpectedError
            if fault == "unexpected":
                COUNT.send(conn).expect(2, UnexpectedError)
            else:
                log.record(conn, None, "a secret value")
            log.record(conn, "test", "undone too")

    with pytest.raises(sa.exc.IntegrityError if fault == "refused" else UnexpectedError) as error:
        fail()
    assert "parameters" not in str(error.value)
    with service.write() as conn:
        log.record(conn, "test", "kept")
    assert logged(service) == ["kept"]


def test_a_connection_that_breaks_is_replaced(on_servers):
    def write():
        with on_servers.write() as conn:
            log.record(conn, "test", "lost")
            with socket.socket(fileno=socket.dup(conn.connection.fileno())) as line:
                line.shutdown(socket.SHUT_RDWR)

    with pytest.raises(sa.exc.OperationalError):
        write()
    assert logged(on_servers) == []


def test_every_form_of_keys_picks_the_same_rows(service):
    draw, ids = random.Random(0), ["7", "007", "7.0", 'a"b', "a,b", "{x}", "NULL", "\\", "é '"]
    ids += [f"c{number}" for number in range(200)]
    by_key = ByKeys(lambda among: sa.select(_I.candidate_id).where(among(_I.candidate_id)))
    by_id = ByKeys(lambda among: sa.select(_I.outside_id).where(among(_I.outside_id)))
    with service.write() as conn:
        rows = [(10**10 + key, 1, id_, None, None, None, "") for key, id_ in enumerate(ids)]
        insert_rows(conn, identities, rows)
        every = range(10**10, 10**10 + len(ids))
        chosen = [draw.sample(every, size) for size in (0, 1, 2, 50, 190, len(ids))]
        for keys in (*chosen, every[:0], every[5:6], every[5:90], [every[0], every[0], every[2]]):
            assert sorted(by_key.send(conn, keys).rows) == [(key,) for key in sorted(set(keys))]
        for wanted in ([], ["7"], ["007", "c1"], ids[:9]):
            assert sorted(by_id.send(conn, wanted).rows) == [(id_,) for id_ in sorted(wanted)]


def test_settings_that_were_undone_are_not_remembered(service):
    pool = service.create()

    def change(days):
        with service.write() as conn:
            pools.set_settings(conn, pool, PoolSettings(retention_days=days), "test")
            if days == 1:
                raise UnexpectedError

    with pytest.raises(UnexpectedError):
        change(1)
    assert service.pool().settings.retention_days is None
    change(2)
    assert service.pool().settings.retention_days == 2


def test_no_plan_is_kept_for_a_range_or_a_list(on_servers):
    pool = on_servers.trained_pool()
    with on_servers.read() as conn:
        for _ in range(12):
            for keys in (pool.keys[:1], pool.keys[:50], pool.keys[:50:5]):
                profiles.newest(conn, keys if keys.step == 1 else list(keys), [])
            ranking.newest(conn, pool)
        kept = conn.exec_driver_sql("SELECT statement FROM pg_prepared_statements").scalars().all()
    assert any("FROM profiles" in text for text in kept)
    assert not [text for text in kept if "candidate_id BETWEEN" in text or "ANY(" in text]
