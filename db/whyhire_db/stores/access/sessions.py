"""Who is signed in, and how often sign-in has been tried. Every API process shares both."""

import time

import sqlalchemy as sa

from whyhire_db.bulk import upsert
from whyhire_db.stores.access.accounts import USERS, User
from whyhire_db.stores.access.keys import digest
from whyhire_db.tables.people import sessions, sign_in_attempts, users

_S, _A = sessions.c, sign_in_attempts.c


def add(conn: sa.Connection, user: User, token: str, expires_at: float) -> None:
    conn.execute(sessions.delete().where(_S.expires_at < time.time()))
    row = {"digest": digest(token), "user_id": user.id, "expires_at": expires_at}
    conn.execute(sessions.insert(), row)


def user_of(conn: sa.Connection, token: str) -> User | None:
    in_force = (_S.digest == digest(token), _S.expires_at > time.time(), ~users.c.disabled)
    row = conn.execute(USERS.join(sessions).where(*in_force)).first()
    return User(*row) if row else None


def delete(conn: sa.Connection, token: str) -> None:
    conn.execute(sessions.delete().where(_S.digest == digest(token)))


def count_attempt(conn: sa.Connection, email: str, expires_at: float) -> int:
    """Add one to this email's attempts and return them. The first one sets when they expire."""
    conn.execute(sign_in_attempts.delete().where(_A.expires_at < time.time()))
    first = upsert(conn, sign_in_attempts).values(
        digest=digest(email), count=1, expires_at=expires_at
    )
    counted = first.on_conflict_do_update(index_elements=["digest"], set_={"count": _A.count + 1})
    return conn.execute(counted.returning(_A.count)).scalar_one()


def clear_attempts(conn: sa.Connection, email: str) -> None:
    conn.execute(sign_in_attempts.delete().where(_A.digest == digest(email)))
