"""Creating, reading, pausing and deleting pools, and changing their settings."""

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa
from pydantic import ValidationError

from whyhire.errors import ConflictError, RequestError
from whyhire.records import Record
from whyhire.spec import Spec
from whyhire_db.engine import after_commit
from whyhire_db.stores.index import models, personal_data, pools
from whyhire_service.context import Context, Permission, requires
from whyhire_service.pools.spec_edits import apply_spec
from whyhire_service.queue.backfill import ensure_scored
from whyhire_service.records import Pool, PoolSettings, Version


@dataclass(frozen=True)
class PoolState:
    pool: Pool
    live: Version | None


def _state(conn: sa.Connection, pool: Pool) -> PoolState:
    return PoolState(pool, models.live(conn, pool))


def revision(value: Record | Spec | str) -> str:
    """What a form sends back as `seen`, so that a save over a newer one can be refused."""
    text = value if isinstance(value, str) else value.model_dump_json()
    return sha256(text.encode()).hexdigest()[:16]


def require_revision(value: Record | Spec | str, seen: str | None) -> None:
    if seen not in (None, revision(value)):
        raise ConflictError(
            "Someone changed this while your page was open, so nothing was saved. Open it again "
            "to see their change, then make yours again."
        )


@requires(Permission.READ)
def list_pools(ctx: Context) -> list[PoolState]:
    with ctx.read() as conn:
        return [_state(conn, pool) for pool in pools.every(conn) if ctx.actor.reaches(pool.name)]


@requires(Permission.READ)
def get_pool(ctx: Context, name: str) -> PoolState:
    with ctx.read_pool(name) as (conn, pool):
        return _state(conn, pool)


def add_pool(
    conn: sa.Connection, ctx: Context, name: str, spec: Spec, settings: PoolSettings | None = None
) -> Pool | None:
    """A new pool, or None if the name is taken."""
    ctx.require_pool(name)
    if not pools.NAME.fullmatch(name):
        raise RequestError(
            f"{name!r} cannot name a pool. Use up to 80 letters, digits, dots, dashes and "
            "underscores, and start with a letter or digit."
        )
    if pool := pools.add(conn, name, spec, settings or PoolSettings()):
        ctx.log(conn, "pool.created", pool.id, name=name)
    return pool


@requires(Permission.CONFIGURE)
def create_unscheduled_pool(ctx: Context, spec: Spec) -> Pool:
    """A pool for one run on a file, under a new name that starts with the spec's."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", spec.name).strip("-")[:60] or "pool"
    settings = PoolSettings(retrain=None, audit=None)
    with ctx.write() as conn:
        while not (pool := add_pool(conn, ctx, f"{stem}-{secrets.token_hex(3)}", spec, settings)):
            pass
        return pool


@requires(Permission.CONFIGURE)
def put_spec(
    ctx: Context, name: str, spec: Spec, seen: str | None = None
) -> tuple[PoolState, bool]:
    """The pool, and whether it is new. A changed spec takes effect through the next model."""
    with ctx.write() as conn:
        if created := add_pool(conn, ctx, name, spec):
            return PoolState(created, None), True
        pool = ctx.lock_exclusive(conn, name)
        require_revision(pool.spec, seen)
        return _state(conn, save_spec(conn, ctx, pool, spec)), False


def save_spec(conn: sa.Connection, ctx: Context, pool: Pool, spec: Spec) -> Pool:
    """The caller has the pool's exclusive lock."""
    if spec.model_dump_json() != pool.spec.model_dump_json():
        relabelled = apply_spec(conn, pool, spec)
        ctx.log(conn, "pool.spec_changed", pool.id, spec=spec.dumps(), relabelled=relabelled)
    return pools.by_id(conn, pool.id)


@requires(Permission.CONFIGURE)
def change_settings(
    ctx: Context, name: str, changes: Mapping[str, object], seen: str | None = None
) -> PoolState:
    """Change the settings that are given, and keep the others."""
    with ctx.write() as conn:
        pool = ctx.lock_exclusive(conn, name)
        require_revision(pool.settings, seen)
        try:
            settings = PoolSettings.model_validate(pool.settings.model_dump() | dict(changes))
        except ValidationError as error:
            problems = (
                f"{problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}."
                for problem in error.errors()
            )
            raise RequestError("\n".join(problems)) from None
        left_out, features = set(settings.left_out), pool.spec.features.keys()
        if unknown := left_out - features - set(pool.settings.left_out):
            raise RequestError(f"left_out: {min(unknown)!r} is not one of the spec's features.")
        if left_out and left_out >= features:
            raise RequestError("left_out: a model needs at least one feature.")
        return _state(conn, save_settings(conn, ctx, pool, settings))


def save_settings(conn: sa.Connection, ctx: Context, pool: Pool, settings: PoolSettings) -> Pool:
    if settings == pool.settings:
        return pool
    values: dict[str, object] = {"settings": settings.model_dump_json()}
    schedule = {"retrain", "audit", "time_zone"}
    if settings.model_dump(include=schedule) != pool.settings.model_dump(include=schedule):
        values["scheduled_since"] = time.time()  # a new schedule has missed nothing
    pools.update(conn, pool.id, **values)
    ctx.log(conn, "pool.settings_changed", pool.id, **settings.model_dump())
    return pools.by_id(conn, pool.id)


@requires(Permission.CONFIGURE)
def set_paused(ctx: Context, name: str, paused: bool) -> PoolState:
    """While a pool is paused, candidates are still stored, and the jobs that score them wait."""
    with ctx.write() as conn:
        pool = ctx.lock_exclusive(conn, name)
        if pool.paused != paused:
            pools.update(conn, pool.id, paused=paused)
            ctx.log(conn, "pool.paused" if paused else "pool.resumed", pool.id)
        if not paused:
            ensure_scored(conn, pool, ctx.actor.name)
        return _state(conn, pools.by_id(conn, pool.id))


@requires(Permission.CONFIGURE)
def delete_pool(ctx: Context, name: str) -> None:
    """Erase a pool with all its candidates, models and audits. Only its log stays."""
    with ctx.write() as conn:
        erase_pool(conn, ctx, ctx.lock_exclusive(conn, name))


def erase_pool(conn: sa.Connection, ctx: Context, pool: Pool) -> None:
    if personal_data.held_keys(conn, pool.keys):
        raise ConflictError("A candidate in this pool is under a legal hold. Lift it first.")
    personal_data.delete_pool(conn, pool)
    ctx.log(conn, "pool.deleted", pool.id, name=pool.name, candidates=pool.size)
    after_commit(conn, ctx.service.db.truncate_wal)
