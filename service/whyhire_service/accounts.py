"""What an admin does with people's accounts. A token is for the one-time link `/join/{token}`."""

import re
import time

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError, RequestError
from whyhire_db.stores.access import accounts
from whyhire_db.stores.access.accounts import User
from whyhire_db.stores.access.keys import new_token
from whyhire_service.context import Context, Permission, requires

ROLES = ("admin", "recruiter", "auditor")
LINK_DAYS = 3
_EMAIL = re.compile(r"[^@\s]{1,100}@[^@\s]{1,150}")


def normal_email(typed: str) -> str:
    return typed.strip().lower()


@requires(Permission.ACCESS)
def list_users(ctx: Context) -> list[User]:
    with ctx.read() as conn:
        return accounts.every(conn)


@requires(Permission.ACCESS)
def first_admin_token(ctx: Context) -> str | None:
    """While no admin exists, a token that creates one. It replaces the last such token."""
    with ctx.write() as conn:
        return None if accounts.active_admin_ids(conn) else _issue_token(conn, None)


@requires(Permission.ACCESS)
def invite(ctx: Context, email: str, role: str) -> str:
    """Add an account, and return the token with which its owner chooses a password."""
    with ctx.write() as conn:
        return _issue_token(conn, add_user(conn, ctx, email, role).id)


@requires(Permission.ACCESS)
def reset(ctx: Context, email: str) -> str:
    """End the account's password and sessions, enable it, and return a new token."""
    with ctx.write() as conn:
        user = _lock_user(conn, email)
        if user.actor == ctx.actor.name:
            raise ConflictError("That would sign you out. Change your password under Account.")
        accounts.set_access(conn, user, None, disabled=False)
        ctx.log(conn, "user.reset", email=user.email)
        return _issue_token(conn, user.id)


@requires(Permission.ACCESS)
def disable(ctx: Context, email: str) -> None:
    with ctx.write() as conn:
        _refuse_last_admin(conn, user := _lock_user(conn, email))
        accounts.set_access(conn, user, None, disabled=True)
        ctx.log(conn, "user.disabled", email=user.email)


@requires(Permission.ACCESS)
def set_role(ctx: Context, email: str, role: str) -> None:
    _check_role(role)
    with ctx.write() as conn:
        if (user := _lock_user(conn, email)).role != role:
            _refuse_last_admin(conn, user)
            accounts.set_role(conn, user, role)
            ctx.log(conn, "user.role_changed", email=user.email, role=role)


def add_user(conn: sa.Connection, ctx: Context, email: str, role: str) -> User:
    email = normal_email(email)
    if not (_EMAIL.fullmatch(email) and email.isprintable()):
        raise RequestError(f"{email[:100]!r} is not an email address.")
    _check_role(role)
    if (user := accounts.add(conn, email, role)) is None:
        raise ConflictError(f"{email} has an account already. Reset it for a new link.")
    ctx.log(conn, "user.invited", email=email, role=role)
    return user


def _lock_user(conn: sa.Connection, email: str) -> User:
    accounts.lock(conn)
    if (user := accounts.find(conn, normal_email(email))) is None:
        raise NotFoundError(f"There is no account for {email!r}.")
    return user


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise RequestError(f"{role[:40]!r} is not a person's role. Use {', '.join(ROLES)}.")


def _refuse_last_admin(conn: sa.Connection, leaving: User) -> None:
    if accounts.active_admin_ids(conn) == [leaving.id]:
        raise ConflictError(f"{leaving.email} is the only admin. Add another one first.")


def _issue_token(conn: sa.Connection, user_id: int | None) -> str:
    accounts.add_invitation(conn, user_id, token := new_token(), time.time() + LINK_DAYS * 86400)
    return token
