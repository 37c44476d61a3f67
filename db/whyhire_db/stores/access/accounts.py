"""The people who can sign in, and the one-time links by which they choose a password."""

import re
import time
from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError, RequestError
from whyhire_db.bulk import upsert
from whyhire_db.engine import is_sqlite
from whyhire_db.stores.access.keys import digest, new_token
from whyhire_db.stores.pools import log
from whyhire_db.tables.people import invitations, sessions, sign_in_attempts, users

ROLES = ("admin", "recruiter", "auditor")
LINK_DAYS = 3
_EMAIL = re.compile(r"[^@\s]{1,100}@[^@\s]{1,150}")
_U, _I = users.c, invitations.c
USERS = sa.select(_U.id, _U.email, _U.role, _U.password_hash.is_not(None), _U.disabled)
_ACTIVE_ADMIN = (_U.role == "admin") & ~_U.disabled & _U.password_hash.is_not(None)


@dataclass(frozen=True)
class User:
    id: int
    email: str
    role: str
    has_password: bool
    disabled: bool

    @property
    def actor(self) -> str:
        """Who the log names."""
        return f"user:{self.email}"

    @property
    def status(self) -> str:
        return "disabled" if self.disabled else "active" if self.has_password else "invited"


def normal_email(typed: str) -> str:
    return typed.strip().lower()


def every(conn: sa.Connection) -> list[User]:
    return [User(*row) for row in conn.execute(USERS.order_by(_U.email))]


def find(conn: sa.Connection, email: str) -> User | None:
    query = USERS.where(_U.email == normal_email(email))
    row = conn.execute(query).first() if normal_email(email).isprintable() else None
    return User(*row) if row else None


def get(conn: sa.Connection, email: str) -> User:
    if (user := find(conn, email)) is None:
        raise NotFoundError(f"There is no account for {email!r}.")
    return user


def password_hash(conn: sa.Connection, user: User) -> str | None:
    """None for anyone who may not sign in."""
    return conn.scalar(sa.select(_U.password_hash).where(_U.id == user.id, ~_U.disabled))


def has_admin(conn: sa.Connection) -> bool:
    return conn.scalar(sa.select(_U.id).where(_ACTIVE_ADMIN).limit(1)) is not None


def first_admin_token(conn: sa.Connection) -> str | None:
    """While no admin exists, a fresh token for `/join/{token}`. It replaces the last one."""
    return None if has_admin(conn) else _issue(conn, None)


def invite(conn: sa.Connection, email: str, role: str, actor: str) -> str:
    """Add an account, and return the token with which its owner chooses a password."""
    return _issue(conn, _add(conn, email, role, actor).id)


def reset(conn: sa.Connection, user: User, actor: str) -> str:
    """End the account's password and sessions, and return a token. It is enabled again, too."""
    _change(conn, user, password_hash=None, disabled=False)
    log.record(conn, actor, "user.reset", email=user.email)
    return _issue(conn, user.id)


def disable(conn: sa.Connection, user: User, actor: str) -> None:
    _keep_an_admin(conn, user)
    _change(conn, user, password_hash=None, disabled=True)
    log.record(conn, actor, "user.disabled", email=user.email)


def set_role(conn: sa.Connection, user: User, role: str, actor: str) -> None:
    _check_role(role)
    if role != user.role:
        _keep_an_admin(conn, user)
        conn.execute(users.update().where(_U.id == user.id).values(role=role))
        log.record(conn, actor, "user.role_changed", email=user.email, role=role)


def set_password(conn: sa.Connection, user: User, hashed: str) -> None:
    """Every session and link that the account had ends here."""
    _change(conn, user, password_hash=hashed)
    log.record(conn, user.actor, "user.password_set")


def invited(conn: sa.Connection, token: str) -> User | None:
    """Whose link this is, or None if it creates the first admin."""
    query = sa.select(_I.user_id).where(_I.digest == digest(token), _I.expires_at > time.time())
    if (row := conn.execute(query).first()) is None or (row.user_id is None and has_admin(conn)):
        raise NotFoundError("This link has been used or has expired. Ask an admin for a new one.")
    found = conn.execute(USERS.where(_U.id == row.user_id)).first()
    return User(*found) if found else None


def accept(conn: sa.Connection, token: str, email: str, hashed: str) -> User:
    """Use up a link. Only the first admin's link leaves the email to its holder."""
    _lock(conn)
    user = invited(conn, token) or _add(conn, email, "admin", f"user:{normal_email(email)}")
    if user.role == "admin":
        conn.execute(invitations.delete().where(_I.user_id.is_(None)))
    set_password(conn, user, hashed)
    return user


def _add(conn: sa.Connection, email: str, role: str, actor: str) -> User:
    email = normal_email(email)
    if not (_EMAIL.fullmatch(email) and email.isprintable()):
        raise RequestError(f"{email[:100]!r} is not an email address.")
    _check_role(role)
    row = {"email": email, "role": role, "disabled": False, "created_at": time.time()}
    insert = upsert(conn, users).values(row).on_conflict_do_nothing().returning(_U.id)
    if (user_id := conn.scalar(insert)) is None:
        raise ConflictError(f"{email} has an account already. Reset it for a new link.")
    log.record(conn, actor, "user.invited", email=email, role=role)
    return User(user_id, email, role, has_password=False, disabled=False)


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise RequestError(f"{role[:40]!r} is not a person's role. Use {', '.join(ROLES)}.")


def _issue(conn: sa.Connection, user_id: int | None) -> str:
    token, expires_at = new_token(), time.time() + LINK_DAYS * 86400
    conn.execute(invitations.delete().where(_I.user_id == user_id))
    row = {"digest": digest(token), "user_id": user_id, "expires_at": expires_at}
    conn.execute(invitations.insert(), row)
    return token


def _change(conn: sa.Connection, user: User, **values: object) -> None:
    _lock(conn)
    conn.execute(users.update().where(_U.id == user.id).values(**values))
    for table in (sessions, invitations):
        conn.execute(table.delete().where(table.c.user_id == user.id))
    conn.execute(sign_in_attempts.delete().where(sign_in_attempts.c.digest == digest(user.email)))


def _keep_an_admin(conn: sa.Connection, leaving: User) -> None:
    _lock(conn)
    if conn.scalars(sa.select(_U.id).where(_ACTIVE_ADMIN)).all() == [leaving.id]:
        raise ConflictError(f"{leaving.email} is the only admin. Add another one first.")


def _lock(conn: sa.Connection) -> None:
    """Accounts change rarely, so they change one at a time, as everything does on SQLite."""
    if not is_sqlite(conn):
        conn.exec_driver_sql("LOCK TABLE users IN EXCLUSIVE MODE")
