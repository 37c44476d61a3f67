"""Who is signed in, and how often sign-in has been tried. Every API process shares both."""

import time

import sqlalchemy as sa

from whyhire_db.bulk import upsert
from whyhire_db.stores.access import accounts
from whyhire_db.stores.access.accounts import User
from whyhire_db.stores.access.keys import digest, new_token
from whyhire_db.stores.pools import log
from whyhire_db.tables.people import sessions, sign_in_attempts, users

HOURS = 12
ATTEMPTS = 10
ATTEMPT_MINUTES = 15
_S, _A = sessions.c, sign_in_attempts.c
_SIGNED_IN = accounts.USERS.join(sessions).where(
    _S.digest == sa.bindparam("digest"), _S.expires_at > sa.bindparam("now"), ~users.c.disabled
)


def start(conn: sa.Connection, user: User) -> str:
    token, now = new_token(), time.time()
    conn.execute(sessions.delete().where(_S.expires_at < now))
    conn.execute(sign_in_attempts.delete().where(_A.digest == digest(user.email)))
    row = {"digest": digest(token), "user_id": user.id, "expires_at": now + HOURS * 3600}
    conn.execute(sessions.insert(), row)
    log.record(conn, user.actor, "user.signed_in")
    return token


def user_of(conn: sa.Connection, token: str) -> User | None:
    row = conn.execute(_SIGNED_IN, {"digest": digest(token), "now": time.time()}).first()
    return User(*row) if row else None


def end(conn: sa.Connection, token: str) -> None:
    conn.execute(sessions.delete().where(_S.digest == digest(token)))


def allow_attempt(conn: sa.Connection, email: str) -> bool:
    """Count a try before its password is checked, so that tries sent together all count."""
    now = time.time()
    conn.execute(sign_in_attempts.delete().where(_A.expires_at < now))
    first = upsert(conn, sign_in_attempts).values(
        digest=digest(accounts.normal_email(email)), count=1, expires_at=now + ATTEMPT_MINUTES * 60
    )
    counted = first.on_conflict_do_update(index_elements=["digest"], set_={"count": _A.count + 1})
    return conn.execute(counted.returning(_A.count)).scalar_one() <= ATTEMPTS
