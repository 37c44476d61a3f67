"""What a restore reads from a later state of an installation, and how it takes back access."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from whyhire_db.bulk import among
from whyhire_db.tables.access import api_keys, closures, greenhouse_orders, webhooks
from whyhire_db.tables.candidates import candidates, erased_ids
from whyhire_db.tables.jobs import jobs, rejected_rows
from whyhire_db.tables.people import invitations, letters, sessions, users
from whyhire_db.tables.pools import log, pools


class Account(NamedTuple):
    email: str
    role: str
    password_hash: str | None
    disabled: bool


@dataclass(frozen=True)
class Access:
    """What is in force: the ids of keys, and the digests of the other secrets."""

    keys: Set[str] = frozenset()
    letters: Set[str] = frozenset()
    tokens: Set[str] = frozenset()  # sessions and invitations


@dataclass(frozen=True)
class LaterState:
    closed: bool
    log_times: dict[int, float]  # by the entry's id
    pools: Set[int]
    held: Set[int]  # these two are candidates' keys
    erased: list[int]
    erased_ids: dict[int, list[str]]  # digests, by pool
    orders: Set[str]
    webhooks: Set[str]
    accounts: Set[Account]
    access: Access


_ACCOUNTS = sa.select(*users.c[Account._fields])


def read(conn: sa.Connection) -> LaterState:
    """From a database at any revision. The first had no closures and no erased ids."""

    def values(column: sa.Column, *conditions: sa.ColumnElement[bool]) -> set[Any]:
        return set(conn.scalars(sa.select(column).where(*conditions)))

    has_table = sa.inspect(conn).has_table
    digests: dict[int, list[str]] = {}
    for pool_id, digest in conn.execute(erased_ids.select()) if has_table(erased_ids.name) else ():
        digests.setdefault(pool_id, []).append(digest)
    return LaterState(
        closed=has_table(closures.name) and bool(values(closures.c.closed_at)),
        log_times=dict(conn.execute(sa.select(log.c.id, log.c.at)).all()),
        pools=values(pools.c.id),
        held=values(candidates.c.id, candidates.c.legal_hold),
        erased=sorted(values(candidates.c.id, candidates.c.version == 0)),
        erased_ids=digests,
        orders=values(greenhouse_orders.c.id),
        webhooks=values(webhooks.c.id),
        accounts=set(map(Account._make, conn.execute(_ACCOUNTS))),
        access=Access(
            keys=values(api_keys.c.id, api_keys.c.revoked_at.is_(None)),
            letters=values(letters.c.digest, letters.c.digest.is_not(None)),
            tokens=values(sessions.c.digest) | values(invitations.c.digest),
        ),
    )


def _all_but(conn: sa.Connection, column: sa.Column, kept: Set[str]) -> sa.ColumnElement[bool]:
    stored = conn.scalars(sa.select(column).where(column.is_not(None)))
    return among(column, [value for value in stored if value not in kept])


def rejected_ids(conn: sa.Connection, pool_id: int) -> list[str]:
    id_ = rejected_rows.c.outside_id
    query = sa.select(id_).join(jobs).where(jobs.c.pool_id == pool_id, id_.is_not(None))
    return list(conn.scalars(query.distinct()))


def delete_orders_but(conn: sa.Connection, kept: Set[str]) -> list[int]:
    """Returns the pool of each deleted order."""
    delete = greenhouse_orders.delete().where(_all_but(conn, greenhouse_orders.c.id, kept))
    return list(conn.scalars(delete.returning(greenhouse_orders.c.pool_id)))


def delete_webhooks_but(conn: sa.Connection, kept: Set[str]) -> list[sa.Row]:
    """Returns the id and the pool of each deleted webhook."""
    delete = webhooks.delete().where(_all_but(conn, webhooks.c.id, kept))
    return list(conn.execute(delete.returning(webhooks.c.id, webhooks.c.pool_id)))


def disable_webhooks(conn: sa.Connection, reason: str) -> list[sa.Row]:
    """Returns the id and the pool of each webhook that was sending."""
    update = webhooks.update().where(webhooks.c.disabled.is_(None)).values(disabled=reason)
    return list(conn.execute(update.returning(webhooks.c.id, webhooks.c.pool_id)))


def revoke_letters_but(conn: sa.Connection, kept: Set[str]) -> list[sa.Row]:
    """Returns the id, the pool and the candidate's key of each letter whose link has ended."""
    update = letters.update().where(_all_but(conn, letters.c.digest, kept)).values(digest=None)
    return list(conn.execute(update.returning(*letters.c["id", "pool_id", "candidate_id"])))


def end_tokens_but(conn: sa.Connection, kept: Set[str]) -> int:
    return sum(
        conn.execute(table.delete().where(_all_but(conn, table.c.digest, kept))).rowcount
        for table in (sessions, invitations)
    )


def update_accounts(conn: sa.Connection, later: Set[Account]) -> list[Account]:
    """Give each account its later role, password and status. Returns those that changed."""
    return [
        account
        for account in sorted(later - set(map(Account._make, conn.execute(_ACCOUNTS))))
        if conn.execute(users.update().filter_by(email=account.email), account._asdict()).rowcount
    ]
