"""The people who can sign in, and the one-time links by which they choose a password."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire_db.bulk import upsert
from whyhire_db.engine import is_sqlite
from whyhire_db.stores.access.keys import digest
from whyhire_db.tables.people import invitations, sessions, sign_in_attempts, users

_U, _I = users.c, invitations.c
USERS = sa.select(_U.id, _U.email, _U.role, _U.password_hash.is_not(None), _U.disabled)


@dataclass(frozen=True)
class User:
    id: int
    email: str
    role: str
    has_password: bool
    disabled: bool

    @property
    def actor(self) -> str:
        """The name that the log gives them."""
        return f"user:{self.email}"

    @property
    def status(self) -> str:
        return "disabled" if self.disabled else "active" if self.has_password else "invited"


def every(conn: sa.Connection) -> list[User]:
    return [User(*row) for row in conn.execute(USERS.order_by(_U.email))]


def find(conn: sa.Connection, email: str) -> User | None:
    row = conn.execute(USERS.where(_U.email == email)).first() if email.isprintable() else None
    return User(*row) if row else None


def password_hash(conn: sa.Connection, email: str) -> str | None:
    """None for anyone who may not sign in."""
    query = sa.select(_U.password_hash).where(_U.email == email, ~_U.disabled)
    return conn.scalar(query) if email.isprintable() else None


def active_admin_ids(conn: sa.Connection) -> list[int]:
    active = (_U.role == "admin", ~_U.disabled, _U.password_hash.is_not(None))
    return list(conn.scalars(sa.select(_U.id).where(*active)))


def add(conn: sa.Connection, email: str, role: str) -> User | None:
    """A new account with no password, or None if the email is taken."""
    row = {"email": email, "role": role, "disabled": False, "created_at": time.time()}
    id_ = conn.scalar(upsert(conn, users).values(row).on_conflict_do_nothing().returning(_U.id))
    return None if id_ is None else User(id_, email, role, has_password=False, disabled=False)


def set_role(conn: sa.Connection, user: User, role: str) -> None:
    conn.execute(users.update().where(_U.id == user.id).values(role=role))


def set_access(conn: sa.Connection, user: User, hashed: str | None, *, disabled: bool) -> None:
    """Replace the password, and delete the account's sessions, links and sign-in attempts."""
    conn.execute(
        users.update().where(_U.id == user.id).values(password_hash=hashed, disabled=disabled)
    )
    for table in (sessions, invitations):
        conn.execute(table.delete().where(table.c.user_id == user.id))
    conn.execute(sign_in_attempts.delete().where(sign_in_attempts.c.digest == digest(user.email)))


def add_invitation(conn: sa.Connection, user_id: int | None, token: str, expires_at: float) -> None:
    """It replaces the account's last one. The first admin's has no account."""
    delete_invitation(conn, user_id)
    row = {"digest": digest(token), "user_id": user_id, "expires_at": expires_at}
    conn.execute(invitations.insert(), row)


def delete_invitation(conn: sa.Connection, user_id: int | None) -> None:
    conn.execute(invitations.delete().where(_I.user_id == user_id))


def find_invitation(conn: sa.Connection, token: str) -> tuple[bool, User | None]:
    """Whether the token is in force, and its account if it has one."""
    query = USERS.select_from(invitations.outerjoin(users))
    query = query.where(_I.digest == digest(token), _I.expires_at > time.time())
    row = conn.execute(query).first()
    return row is not None, User(*row) if row and row.id is not None else None


def lock(conn: sa.Connection) -> None:
    """Accounts change rarely, so they change one at a time, as everything does on SQLite."""
    if not is_sqlite(conn):
        conn.exec_driver_sql("LOCK TABLE users IN EXCLUSIVE MODE")
