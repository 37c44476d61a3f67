"""Finding all that is held on a candidate, in every table, to copy or to delete it."""

from collections.abc import Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from whyhire_db.bulk import Ids, among
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.pools import audits, models, pools
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results import blocks, feed
from whyhire_db.tables import candidates as tables
from whyhire_db.tables import metadata
from whyhire_db.tables.jobs import job_files, rejected_rows
from whyhire_db.tables.jobs import jobs as job_table

_C, _J = tables.candidates.c, job_table.c
_READ_ELSEWHERE = (tables.identities, tables.protected, tables.profiles)


def _personal_rows(
    conn: sa.Connection, pool: Pool, keys: Ids
) -> dict[sa.Table, sa.ColumnElement[bool]]:
    """Every table that has a `candidate_id`, with the condition that picks these people's rows."""
    model_ids = [model.id for model in models.every(conn, pool)]
    found = {}
    for table in reversed(metadata.sorted_tables):
        if "candidate_id" in table.c:
            found[table] = among(table.c.candidate_id, keys)
            if table.primary_key.columns.keys()[:1] == ["model_id"]:
                found[table] &= table.c.model_id.in_(model_ids)  # so that the index serves
    return found


def other_rows(conn: sa.Connection, pool: Pool, key: int) -> dict[str, list[dict[str, Any]]]:
    """By table, as JSON values, all but their identity, protected attributes and profiles."""
    found = {}
    for table, theirs in _personal_rows(conn, pool, [key]).items():
        if table not in _READ_ELSEWHERE:
            shown = (column for column in table.c if not column.info.get("secret"))
            rows = conn.execute(sa.select(*shown).where(theirs)).mappings()
            found[table.name] = [{name: _plain(name, v) for name, v in r.items()} for r in rows]
    return found


def _plain(name: str, value: object) -> object:
    if isinstance(value, bytes):
        return memoryview(value).cast("f").tolist()
    if (
        name in ("body", "options", "corrections")
        and isinstance(value, str)
        and value.startswith("{")
    ):
        return orjson.loads(value)
    return value


def _rejected(pool: Pool, ids: Sequence[str]) -> sa.ColumnElement[bool]:
    in_pool = sa.exists().where(_J.id == rejected_rows.c.job_id, _J.pool_id == pool.id)
    return among(rejected_rows.c.outside_id, ids) & in_pool


def rejections_of(conn: sa.Connection, pool: Pool, id_: str) -> list[dict[str, Any]]:
    rows = conn.execute(rejected_rows.select().where(_rejected(pool, [id_]))).mappings()
    return list(map(dict, rows))


def delete_rejections(conn: sa.Connection, pool: Pool, ids: Sequence[str]) -> int:
    return conn.execute(rejected_rows.delete().where(_rejected(pool, ids))).rowcount


def held_keys(conn: sa.Connection, keys: Ids) -> list[int]:
    """Those under a legal hold."""
    return list(conn.scalars(sa.select(_C.id).where(among(_C.id, keys), _C.legal_hold)))


def set_legal_hold(conn: sa.Connection, key: int, held: bool) -> None:
    conn.execute(tables.candidates.update().where(_C.id == key).values(legal_hold=held))


def inactive_keys(conn: sa.Connection, pool: Pool, since: float, limit: int) -> list[int]:
    """Those with no hold, and no new profile or decision since this time."""
    o = tables.outcomes.c
    decided = (o.candidate_id == _C.id, o.created_at >= since, o.positive.is_not(None))
    query = sa.select(_C.id).where(among(_C.id, pool.keys), _C.version > 0, ~_C.legal_hold)
    query = query.where(_C.updated_at < since, ~sa.exists().where(*decided))
    return list(conn.scalars(query.limit(limit)))


def erase(conn: sa.Connection, pool: Pool, keys: Ids) -> None:
    """Delete these ordered keys' rows and results, and leave tombstones in the feed."""
    _erase_from_jobs(conn, pool, keys)
    labels = audits.labels_of(conn, keys)
    _delete_personal_rows(conn, pool, keys)
    for model in models.every(conn, pool):
        blocks.erase(conn, model.id, keys)
    audits.forget_labels(conn, pool, labels)
    blank = {"version": 0, "result_model_id": None, "result_version": None}
    conn.execute(tables.candidates.update().where(among(_C.id, keys)).values(**blank))
    pools.update(conn, pool.id, erasures=pool.erasures + len(keys))
    feed.append(conn, pool.id, None, keys, [0] * len(keys))


def _delete_personal_rows(conn: sa.Connection, pool: Pool, keys: Ids) -> None:
    for table, theirs in _personal_rows(conn, pool, keys).items():
        conn.execute(table.delete().where(theirs))


def _erase_from_jobs(conn: sa.Connection, pool: Pool, keys: Ids) -> None:
    """Plots and exports may show anyone in the pool, so all of them go."""
    theirs = among(_J.about, keys)
    for job_id in conn.scalars(sa.select(_J.id).where(theirs, _J.finished_at.is_(None))).all():
        jobs.end(conn, job_id, "cancelled")
    conn.execute(job_table.update().where(theirs).values(request=None, result=None, error=None))
    ended = sa.exists().where(_J.id == job_files.c.job_id, _J.finished_at.is_not(None))
    conn.execute(job_files.delete().where(job_files.c.pool_id == pool.id, ended))


def delete_pool(conn: sa.Connection, pool: Pool) -> None:
    """Delete a pool with all its candidates, models and audits. Only its log stays."""
    _delete_personal_rows(conn, pool, pool.keys)
    for model in models.every(conn, pool):
        blocks.erase_model(conn, model.id)
    conn.execute(tables.candidates.delete().where(among(_C.id, pool.keys)))
    conn.execute(pools.pools.delete().where(pools.pools.c.id == pool.id))
