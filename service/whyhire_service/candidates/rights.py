"""A candidate's rights: a copy of all that is held on them, erasure, and the hold that stops it."""

from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError
from whyhire.intake.record import read_id
from whyhire_db.bulk import Ids
from whyhire_db.engine import after_commit
from whyhire_db.stores.candidates import candidates, personal_data, profiles
from whyhire_db.stores.integrations import greenhouse
from whyhire_db.stores.jobs import files
from whyhire_db.stores.pools import log
from whyhire_db.stores.results import results
from whyhire_service.candidates.reading import CandidateRef, find
from whyhire_service.context import Context, Permission, requires
from whyhire_service.records import Pool


@requires(Permission.PROTECTED)
def read_protected(ctx: Context, pool_name: str, who: CandidateRef) -> dict[str, Any]:
    with ctx.write() as conn:
        pool = ctx.pool(conn, pool_name)
        key = find(conn, pool, who).key
        ctx.log(conn, "candidate.protected_read", pool.id, key)
        return candidates.protected_attributes(conn, [key]).get(key, {})


@requires(Permission.PROTECTED)
def export_candidate(ctx: Context, pool_name: str, who: CandidateRef) -> dict[str, Any]:
    """All that is held on one candidate, as JSON values. They may be only in rejected rows."""
    with ctx.write() as conn:
        pool = ctx.lock_shared(conn, pool_name)
        try:
            candidate = find(conn, pool, who)
        except NotFoundError:
            id_ = read_id(who)
            if isinstance(who, int) or not (rows := personal_data.rejections_of(conn, pool, id_)):
                raise
            ctx.log(conn, "candidate.exported", pool.id)
            return {"pool": pool.name, "id": id_, "protected": {}, "rejected_rows": rows}
        key = candidate.key
        ctx.log(conn, "candidate.exported", pool.id, key)
        greenhouse.match(conn, pool.id)
        return {
            "pool": pool.name,
            "id": candidate.id,
            "contact": {"name": candidate.name, "email": candidate.email},
            "legal_hold": candidate.legal_hold,
            "protected": candidates.protected_attributes(conn, [key]).get(key, {}),
            "profiles": [
                {"version": p.version, "values": p.values, "created_at": p.created_at}
                for p in profiles.history(conn, key)
            ],
            "results": [r.model_dump(mode="json") for r in results.history(conn, pool, candidate)],
            "log": [asdict(entry) for entry in log.entries(conn, about=key, limit=None)],
            "rejected_rows": personal_data.rejections_of(conn, pool, candidate.id),
            **personal_data.other_rows(conn, pool, key),
        }


@requires(Permission.CONFIGURE)
def set_legal_hold(ctx: Context, pool_name: str, who: CandidateRef, held: bool) -> None:
    with ctx.write() as conn:
        pool = ctx.lock_shared(conn, pool_name)
        hold_key(conn, ctx, pool, find(conn, pool, who).key, held)


def hold_key(conn: sa.Connection, ctx: Context, pool: Pool, key: int, held: bool) -> None:
    personal_data.set_legal_hold(conn, key, held)
    ctx.log(conn, "candidate.held" if held else "candidate.hold_lifted", pool.id, key)


@requires(Permission.ERASE)
def erase_candidate(ctx: Context, pool_name: str, who: CandidateRef) -> None:
    """An id that is not stored may still be in rejected rows, or in a file yet to be read."""
    with ctx.write() as conn:
        pool = ctx.lock_exclusive(conn, pool_name)
        try:
            key = find(conn, pool, who).key
        except NotFoundError:
            if isinstance(who, int):
                raise
            if not (
                _forget_ids(conn, ctx, pool, [read_id(who)]) or files.has_upload(conn, pool.id)
            ):
                raise
            ctx.log(conn, "candidate.erased", pool.id)
        else:
            erase_keys(conn, ctx, pool, [key])


def erase_keys(conn: sa.Connection, ctx: Context, pool: Pool, keys: Ids) -> int:
    """Returns how many were still there. The caller has the pool's exclusive lock."""
    if not (ids := candidates.outside_ids(conn, keys)):
        return 0
    if personal_data.held_keys(conn, keys := sorted(ids)):
        raise ConflictError("This candidate is under a legal hold. Lift it before erasing them.")
    greenhouse.delete_waiting_for(conn, pool.id, keys)
    _forget_ids(conn, ctx, pool, list(ids.values()))
    personal_data.erase(conn, pool, keys)
    for key in keys:
        ctx.log(conn, "candidate.erased", pool.id, key)
    return len(keys)


def _forget_ids(conn: sa.Connection, ctx: Context, pool: Pool, ids: list[str]) -> int:
    """Have imports skip these ids, and return how many rejected rows named them."""
    candidates.mark_erased(conn, pool, [candidates.id_digest(pool, id_) for id_ in ids])
    after_commit(conn, ctx.service.db.truncate_wal)
    return personal_data.delete_rejections(conn, pool, ids)
