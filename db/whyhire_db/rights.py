"""A candidate's rights: a copy of all that is held on them, erasure, and what overrides it."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import orjson
import sqlalchemy as sa

from whyhire.errors import ConflictError
from whyhire_db import audits, blocks, feed, greenhouse, jobs, log, models, pools, profiles, results
from whyhire_db.bulk import Ids, among
from whyhire_db.candidates import Candidate, protected_attributes
from whyhire_db.database import after_commit
from whyhire_db.pools import Pool
from whyhire_db.statements import is_sqlite
from whyhire_db.tables import candidates as tables
from whyhire_db.tables import metadata
from whyhire_db.tables.jobs import job_files, rejected_rows
from whyhire_db.tables.jobs import jobs as job_table

_C = tables.candidates.c
_PRESENTED = (tables.identities, tables.protected, tables.profiles)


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


def export(conn: sa.Connection, pool: Pool, candidate: Candidate, actor: str) -> dict[str, Any]:
    """All that is held on one candidate, as JSON values."""
    key = candidate.key
    log.record(conn, actor, "candidate.exported", pool.id, key)
    greenhouse.match(conn, pools.hold(conn, pool.id).id)
    held = {
        "pool": pool.name,
        "id": candidate.id,
        "contact": {"name": candidate.name, "email": candidate.email},
        "legal_hold": candidate.legal_hold,
        "protected": protected_attributes(conn, key),
        "profiles": [asdict(profile) for profile in profiles.history(conn, key)],
        "results": [r.model_dump(mode="json") for r in results.history(conn, pool, candidate)],
        "log": [asdict(entry) for entry in log.entries(conn, about=key, limit=None)],
    }
    for table, theirs in _personal_rows(conn, pool, [key]).items():
        if table not in _PRESENTED:
            shown = (column for column in table.c if not column.info.get("secret"))
            rows = conn.execute(sa.select(*shown).where(theirs)).mappings()
            held[table.name] = [{name: _plain(name, v) for name, v in row.items()} for row in rows]
    return held


def _plain(name: str, value: object) -> object:
    if isinstance(value, bytes):
        return memoryview(value).cast("f").tolist()
    if name in ("body", "options") and isinstance(value, str) and value.startswith("{"):
        return orjson.loads(value)
    return value


def set_legal_hold(conn: sa.Connection, pool: Pool, key: int, held: bool, actor: str) -> None:
    pools.hold(conn, pool.id)
    conn.execute(tables.candidates.update().where(_C.id == key).values(legal_hold=held))
    log.record(conn, actor, "candidate.held" if held else "candidate.hold_lifted", pool.id, key)


def erase(conn: sa.Connection, pool_id: int, keys: Sequence[int], actor: str) -> int:
    """Delete all that is held on these candidates, and leave tombstones in the feed and the log."""
    pool = pools.seize(conn, pool_id)
    present = sa.select(_C.id, _C.legal_hold).where(among(_C.id, keys), _C.version > 0)
    holds = dict(conn.execute(present).all())
    if any(holds.values()):
        raise ConflictError("This candidate is under a legal hold. Lift it before erasing them.")
    if jobs.recent(conn, pool.id, states=jobs.UNFINISHED, kinds=["import"], limit=1):
        raise ConflictError(
            "An import is under way, and its file may hold this candidate. Wait for it or "
            "cancel it, then erase them."
        )
    if not (keys := sorted(holds)):
        return 0
    _erase_from_jobs(conn, pool, keys)
    greenhouse.match(conn, pool.id)  # an order that was waiting for them holds their email
    labels = audits.labels_of(conn, keys)
    _delete_personal_rows(conn, pool, keys)
    for model in models.every(conn, pool):
        blocks.erase(conn, model.id, keys)
    audits.forget_labels(conn, pool, labels)
    blank = {"version": 0, "result_model_id": None, "result_version": None}
    conn.execute(tables.candidates.update().where(among(_C.id, keys)).values(**blank))
    pools.update(conn, pool.id, erasures=pool.erasures + len(keys))
    feed.append(conn, pool.id, None, keys, [0] * len(keys))
    for key in keys:
        log.record(conn, actor, "candidate.erased", pool.id, key)
    _scrub_after_commit(conn)
    return len(keys)


def erase_orders(conn: sa.Connection, pool_id: int, email: str, actor: str) -> int:
    """Erase someone of whom nothing is held but the Greenhouse orders that wait for a profile."""
    greenhouse.match(conn, pools.hold(conn, pool_id).id)
    count = greenhouse.delete_waiting(conn, pool_id, email)
    log.record(conn, actor, "greenhouse.orders_erased", pool_id, orders=count)
    _scrub_after_commit(conn)
    return count


def _delete_personal_rows(conn: sa.Connection, pool: Pool, keys: Ids) -> None:
    for table, theirs in _personal_rows(conn, pool, keys).items():
        conn.execute(table.delete().where(theirs))


def _erase_from_jobs(conn: sa.Connection, pool: Pool, keys: Ids) -> None:
    """Plots and exports may show anyone in the pool, so all of them go."""
    j, i = job_table.c, tables.identities.c
    theirs = among(j.about, keys)
    for job_id in conn.scalars(sa.select(j.id).where(theirs, j.state.in_(jobs.UNFINISHED))).all():
        jobs.end(conn, job_id, "cancelled")
    conn.execute(job_table.update().where(theirs).values(request=None, result=None, error=None))
    in_pool = sa.exists().where(j.id == job_files.c.job_id, j.finished_at.is_not(None))
    conn.execute(job_files.delete().where(job_files.c.pool_id == pool.id, in_pool))
    conn.execute(job_files.delete().where(job_files.c.pool_id.is_(None)))  # set-up drafts
    ids = sa.select(i.outside_id).where(among(i.candidate_id, keys))
    imported = sa.exists().where(j.id == rejected_rows.c.job_id, j.pool_id == pool.id)
    conn.execute(rejected_rows.delete().where(rejected_rows.c.outside_id.in_(ids), imported))


def _scrub_after_commit(conn: sa.Connection) -> None:
    """SQLite's write-ahead log keeps old pages until it is truncated."""
    if is_sqlite(conn):
        engine = conn.engine

        def truncate() -> None:
            with engine.connect() as other:
                other.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

        after_commit(conn, truncate)


def past_retention(conn: sa.Connection, pool: Pool, limit: int) -> list[int]:
    """Those with no new profile or decision within the pool's retention period, and no hold."""
    if pool.settings.retention_days is None:
        return []
    cutoff = time.time() - pool.settings.retention_days * 86400
    o = tables.outcomes.c
    decided_since = sa.exists().where(o.candidate_id == _C.id, o.created_at >= cutoff)
    query = sa.select(_C.id).where(among(_C.id, pool.keys), _C.version > 0, ~_C.legal_hold)
    return list(conn.scalars(query.where(_C.updated_at < cutoff, ~decided_since).limit(limit)))


def delete_pool(conn: sa.Connection, pool_id: int, actor: str) -> None:
    """Erase a pool with all its candidates, models and audits. Only its log stays."""
    pool = pools.seize(conn, pool_id)
    if conn.scalar(sa.select(_C.id).where(among(_C.id, pool.keys), _C.legal_hold).limit(1)):
        raise ConflictError("A candidate in this pool is under a legal hold. Lift it first.")
    _delete_personal_rows(conn, pool, pool.keys)
    for model in models.every(conn, pool):
        blocks.erase_model(conn, model.id)
    conn.execute(tables.candidates.delete().where(among(_C.id, pool.keys)))
    conn.execute(pools.pools.delete().where(pools.pools.c.id == pool.id))
    log.record(conn, actor, "pool.deleted", pool.id, name=pool.name, candidates=pool.size)
    _scrub_after_commit(conn)
