"""Pools: reading, changing and locking them."""

import re
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError, RequestError
from whyhire.spec import Spec
from whyhire.values import fold
from whyhire_db import log
from whyhire_db.bulk import upsert
from whyhire_db.pool_settings import PoolSettings
from whyhire_db.statements import Reply, Statement
from whyhire_db.tables.pools import pools

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}")
_KEYS_PER_POOL = 10**10
_STATE_LOCK, _INTAKE_LOCK = 1, 2
_GONE = "for this job any more"


@dataclass(frozen=True)
class Pool:
    id: int
    name: str
    spec: Spec
    intake_spec: Spec
    settings: PoolSettings
    paused: bool
    live_model_id: int | None
    promotions: int
    keys_issued: int
    erasures: int
    outcomes_recorded: int
    feed_position: int
    scheduled_since: float
    created_at: float

    @property
    def keys(self) -> range:
        """The surrogate keys issued so far. Each pool numbers its candidates from its own base,
        so that a pool, and each chunk of it, is a range of every candidate table's index."""
        first = self.id * _KEYS_PER_POOL + 1
        return range(first, first + self.keys_issued)

    @property
    def size(self) -> int:
        return self.keys_issued - self.erasures


_P, _ID = pools.c, sa.bindparam("id", type_=sa.Integer)
_TEXTS = (_P.spec, _P.intake_spec, _P.settings)
# The texts are most of a pool's row, so a process reads each revision of them only once.
_parsed: dict[int, tuple[Spec, Spec, PoolSettings]] = {}
_MOST_PARSED = 1000
BRIEF = sa.select(*(column for column in _P if column not in set(_TEXTS)))
_BY_NAME = Statement(BRIEF.where(_P.name == sa.bindparam("name")))
_BY_ID = Statement(BRIEF.where(_P.id == _ID))
_WHOLE = Statement(BRIEF.add_columns(*_TEXTS).where(_P.id == _ID))
_SCORING = Statement(
    sa.select(_P.id).where(_P.id == _ID, _P.promotions == sa.bindparam("count"), ~_P.paused)
)
# SQLite has one writer at a time, so it needs no locks.
_SHARE = f"SELECT pg_advisory_xact_lock_shared({_STATE_LOCK}, :id)"
_HOLD, _HOLD_INTAKE, _SEIZE = (
    Statement(sa.text(text).bindparams(_ID), only_postgresql=True)
    for text in (
        _SHARE,
        f"{_SHARE}, pg_advisory_xact_lock({_INTAKE_LOCK}, :id)",
        f"SELECT pg_advisory_xact_lock({_STATE_LOCK}, :id)",
    )
)


def from_brief(conn: sa.Connection, row: Sequence[Any] | None, wanted: str = _GONE) -> Pool:
    if row is None:
        raise NotFoundError(f"There is no pool {wanted}.")
    id_, name, revision, *rest = row
    if (texts := _parsed.get(revision)) is None:
        if (whole := _WHOLE.send(conn, id=id_).first) is None:
            return from_brief(conn, None, wanted)
        id_, name, revision, *rest, spec, intake, settings = whole
        if len(_parsed) >= _MOST_PARSED:
            _parsed.clear()
        texts = _parsed[revision] = (
            Spec.model_validate_json(spec),
            Spec.model_validate_json(intake),
            PoolSettings.model_validate_json(settings),
        )
    return Pool(id_, name, *texts, *rest)


def ask(conn: sa.Connection, name: str) -> Reply:
    """Ask for a pool along with the next statement. `named` reads the reply."""
    return _BY_NAME.send(conn, name=name if NAME.fullmatch(name) else "")


def named(conn: sa.Connection, reply: Reply, name: str) -> Pool:
    return from_brief(conn, reply.first, f"named {name!r}")


def get(conn: sa.Connection, name: str) -> Pool:
    return named(conn, ask(conn, name), name)


def by_id(conn: sa.Connection, pool_id: int) -> Pool:
    return from_brief(conn, _BY_ID.send(conn, id=pool_id).first)


def every(conn: sa.Connection) -> list[Pool]:
    found = []
    for row in conn.execute(BRIEF.order_by(_P.name)).all():
        with suppress(NotFoundError):  # deleted a moment ago
            found.append(from_brief(conn, row))
    return found


def lock(conn: sa.Connection, pool_id: int, *, intake: bool = False) -> None:
    """The pool's live model, spec, pause and erasures now stay put until the commit.

    With `intake`, nobody else adds or changes its candidates either.
    """
    (_HOLD_INTAKE if intake else _HOLD).send(conn, id=pool_id)


def hold(conn: sa.Connection, pool_id: int, *, intake: bool = False) -> Pool:
    """The pool, locked."""
    lock(conn, pool_id, intake=intake)
    return by_id(conn, pool_id)


def hold_for_scoring(conn: sa.Connection, pool: Pool, otherwise: type[Exception]) -> None:
    """Lock the pool, on condition that it is not paused and has had no promotion since."""
    lock(conn, pool.id)
    _SCORING.send(conn, id=pool.id, count=pool.promotions).expect(1, otherwise)


def seize(conn: sa.Connection, pool_id: int) -> Pool:
    """The pool, once every transaction that holds it has ended, and until the commit."""
    _SEIZE.send(conn, id=pool_id)
    return by_id(conn, pool_id)


def update(conn: sa.Connection, pool_id: int, **values: object) -> None:
    if any(column.name in values for column in _TEXTS):
        values["revision"] = secrets.randbits(63)
    conn.execute(pools.update().where(pools.c.id == pool_id).values(**values))


def create(conn: sa.Connection, name: str, spec: Spec, actor: str) -> Pool | None:
    """A new pool, or None if the name is taken."""
    if not NAME.fullmatch(name):
        raise RequestError(
            f"{name!r} cannot name a pool. Use up to 80 letters, digits, dots, dashes and "
            "underscores, and start with a letter or digit."
        )
    body, now = spec.model_dump_json(), time.time()
    row = {"name": name, "spec": body, "intake_spec": body, "scheduled_since": now}
    row |= {"settings": PoolSettings().model_dump_json(), "created_at": now}
    row["revision"] = secrets.randbits(63)
    insert = upsert(conn, pools).values(row).on_conflict_do_nothing().returning(pools.c.id)
    if (pool_id := conn.scalar(insert)) is None:
        return None
    log.record(conn, actor, "pool.created", pool_id, name=name)
    return by_id(conn, pool_id)


def set_settings(conn: sa.Connection, pool: Pool, settings: PoolSettings, actor: str) -> Pool:
    values: dict[str, object] = {"settings": settings.model_dump_json()}
    schedule = {"retrain", "audit", "time_zone"}
    if settings.model_dump(include=schedule) != pool.settings.model_dump(include=schedule):
        values["scheduled_since"] = time.time()  # a new schedule has missed nothing
    update(conn, pool.id, **values)
    log.record(conn, actor, "pool.settings_changed", pool.id, **settings.model_dump())
    return by_id(conn, pool.id)


def intake_spec(newest: Spec, live: Spec | None) -> Spec:
    """What to collect about each candidate: the newest spec, and whatever the live model needs."""
    if live is None:
        return newest
    kept = {name: f for name, f in live.features.items() if name not in newest.features}
    others = (newest.id, newest.outcome.column, newest.contact.name, newest.contact.email)
    taken = set(map(fold, (*others, *newest.protected, *newest.features)))
    if clash := [name for name in kept if fold(name) in taken]:
        raise ConflictError(
            f"The live model uses the feature {clash[0]!r}, so it cannot take another role or "
            "spelling yet. Remove it from the spec, put a new model live, then add it again."
        )
    return newest.model_copy(update={"features": newest.features | kept})
