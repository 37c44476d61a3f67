"""Backing up and restoring. A restore must not undo an erasure, a hold or a revocation.

So it replays those from a later state of the installation, or else leaves the service closed.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from whyhire.errors import RequestError
from whyhire_db import backups
from whyhire_db.migrations import HEAD, current_revision
from whyhire_db.stores import replay
from whyhire_db.stores.access import keys
from whyhire_db.stores.candidates import candidates, personal_data
from whyhire_db.stores.jobs import workers
from whyhire_db.stores.pools import log, pools
from whyhire_db.stores.replay import Access, LaterState
from whyhire_db.stores.results import feed
from whyhire_service.candidates.rights import erase_keys, hold_key
from whyhire_service.context import Context, Permission, requires
from whyhire_service.installation import refuse_unfinished_restore, schema_version
from whyhire_service.pools.pools import erase_pool
from whyhire_service.records import Pool

_WITHOUT = "Give another source, or restore without one and check the service by hand."
_RESTORED = "It was restored from a backup. Resume it if it is still wanted."


@dataclass(frozen=True)
class Replay:
    until: float  # the time of the source's last log entry
    counts: Counter[str]
    holds_left: int  # on candidates who are not in the backup


@requires(Permission.ACCESS)
def back_up(ctx: Context, path: Path) -> None:
    ctx.require_every_pool()
    schema_version(ctx)  # which refuses a database that has no whole installation
    backups.dump(ctx.service.db, path)
    with ctx.write() as conn:
        ctx.log(conn, "database.backed_up")


@requires(Permission.ACCESS)
def restore(ctx: Context, path: Path, replay_from: str | Path | None = None) -> Replay | None:
    """Fill an empty database. With nothing to replay from, it stays closed and this returns None.

    `replay_from` is the old database's URL or SQLite file, or a later backup. It is only read.
    """
    ctx.require_every_pool()
    db = ctx.service.db
    backups.check_format(db, path)
    ctx.service.forget_open()
    with backups.restoring(db):
        later = None if replay_from is None else _read_source(ctx, str(replay_from))
        backups.load(db, path)
        backups.migrate_loaded(db, path)
        with ctx.write() as conn:
            if later is not None:
                _require_later(conn, later)
            keys.set_closed(conn, True)
            workers.forget_all(conn)
            feed.leave_gap(conn)
            ctx.log(conn, "database.restored", replayed=later is not None)
            if later is None:
                _revoke_all_but(conn, ctx, Access())
                for id_, pool_id in replay.disable_webhooks(conn, _RESTORED):
                    ctx.log(conn, "webhook.disabled", pool_id, webhook=id_)
                return None
            replayed = _replay(conn, ctx, later)
            keys.set_closed(conn, False)
            return replayed


@requires(Permission.ACCESS)
def open_service(ctx: Context) -> bool:
    """Open an installation that a restore left closed. False if it was open."""
    ctx.require_every_pool()
    with ctx.write() as conn:
        refuse_unfinished_restore(conn)
        if closed := keys.is_closed(conn):
            keys.set_closed(conn, False)
            ctx.log(conn, "service.opened")
        return closed


def _read_source(ctx: Context, source: str) -> LaterState:
    with backups.read_source(ctx.service.db, source) as conn:
        if (revision := current_revision(conn)) is None:
            raise RequestError(f"The source to replay from holds no installation. {_WITHOUT}")
        if revision > HEAD:
            raise RequestError(f"The source is from a later release ({revision}). Upgrade whyhire.")
        return replay.read(conn)


def _require_later(conn: sa.Connection, later: LaterState) -> None:
    """A backup is logged just after it is made, so every later state has a longer log."""
    if later.closed:
        raise RequestError(
            "The source was itself restored and is still closed, so it may lack erasures, holds "
            f"and revocations. {_WITHOUT}"
        )
    last = log.entries(conn, limit=1)
    shares_history = all(later.log_times.get(entry.id) == entry.at for entry in last)
    if not shares_history or max(later.log_times, default=0) <= (last[0].id if last else 0):
        raise RequestError(
            "The source is not a later state of the installation in this backup: its log does not "
            f"go on from the backup's. {_WITHOUT}"
        )


def _replay(conn: sa.Connection, ctx: Context, later: LaterState) -> Replay:
    counts: Counter[str] = Counter()
    for pool in pools.every(conn):
        counts += _replay_pool(conn, ctx, pools.lock_exclusive(conn, pool.id), later)
    holds_left = len(later.held) - len(personal_data.held_keys(conn, sorted(later.held)))
    for pool_id, count in Counter(replay.delete_orders_but(conn, later.orders)).items():
        ctx.log(conn, "greenhouse.orders_erased", pool_id, orders=count)
        counts["Greenhouse orders erased"] += count
    for id_, pool_id in replay.delete_webhooks_but(conn, later.webhooks):
        ctx.log(conn, "webhook.deleted", pool_id, webhook=id_)
        counts["webhooks deleted"] += 1
    for account in replay.update_accounts(conn, later.accounts):
        ctx.log(conn, "user.replayed", email=account.email, role=account.role)
        counts["accounts changed"] += 1
    counts += _revoke_all_but(conn, ctx, later.access)
    return Replay(max(later.log_times.values()), counts, holds_left)


def _replay_pool(conn: sa.Connection, ctx: Context, pool: Pool, later: LaterState) -> Counter[str]:
    counts: Counter[str] = Counter()
    held = {key for key in later.held if key in pool.keys}
    for key in sorted(held.symmetric_difference(personal_data.held_keys(conn, pool.keys))):
        hold_key(conn, ctx, pool, key, key in held)
        counts["holds placed" if key in held else "holds lifted"] += 1
    if pool.id not in later.pools:
        erase_pool(conn, ctx, pool)
        return counts + Counter(["pools deleted"])
    erased = [key for key in later.erased if key in pool.keys]
    counts["candidates erased"] = erase_keys(conn, ctx, pool, erased)
    # These cover people who were stored after the backup, and who may be in its rejected rows.
    candidates.mark_erased(conn, pool, later.erased_ids.get(pool.id, []))
    rejected = candidates.erased_among(conn, pool, replay.rejected_ids(conn, pool.id))
    counts["rejected rows erased"] = personal_data.delete_rejections(conn, pool, sorted(rejected))
    return counts


def _revoke_all_but(conn: sa.Connection, ctx: Context, kept: Access) -> Counter[str]:
    counts: Counter[str] = Counter()
    for key in keys.every(conn):
        if key.revoked_at is None and key.id not in kept.keys:
            keys.revoke(conn, key.id)
            ctx.log(conn, "key.revoked", key=key.id)
            counts["keys revoked"] += 1
    for id_, pool_id, about in replay.revoke_letters_but(conn, kept.letters):
        ctx.log(conn, "letter.revoked", pool_id, about, letter=id_)
        counts["letter links revoked"] += 1
    counts["sessions and invitations ended"] = replay.end_tokens_but(conn, kept.tokens)
    return counts
