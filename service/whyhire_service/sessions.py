"""Signing in and out, and choosing a password. Whoever succeeds gets a new session's token."""

import time
from functools import cache

import sqlalchemy as sa
from werkzeug.security import check_password_hash, generate_password_hash

from whyhire.errors import NotFoundError, RequestError, WhyhireError
from whyhire_db.stores.access import accounts, sessions
from whyhire_db.stores.access.accounts import User
from whyhire_db.stores.access.keys import new_token
from whyhire_service.accounts import add_user, normal_email
from whyhire_service.context import Actor, Context, Service

HOURS = 12
ATTEMPTS = 10
ATTEMPT_MINUTES = 15
PASSWORD_LENGTHS = range(12, 201)


class TooManyAttemptsError(WhyhireError):
    """Too many passwords have been tried for one email."""


def context_of(service: Service, user: User) -> Context:
    return Context(service, Actor(user.actor, user.role))


def signed_in_user(service: Service, session: str) -> User | None:
    service.require_open()
    with service.read() as conn:
        return sessions.user_of(conn, session)


def has_admin(service: Service) -> bool:
    service.require_open()
    with service.read() as conn:
        return bool(accounts.active_admin_ids(conn))


def sign_in(service: Service, email: str, password: str, replacing: str) -> str:
    email, refusal = normal_email(email), "That email and password do not match an account."
    hashed = _verify(service, email, password, refusal)
    with service.write() as conn:
        user = _lock_verified(conn, email, hashed, refusal)
        sessions.delete(conn, replacing)
        return start_session(conn, service, user)


def sign_out(service: Service, session: str) -> None:
    with service.write() as conn:
        sessions.delete(conn, session)


def change_password(service: Service, email: str, present: str, new: str) -> str:
    """The account's other sessions end."""
    refusal = "That is not your present password."
    old, hashed = _verify(service, email, present, refusal), _hash(new)
    with service.write() as conn:
        return _set_password(conn, service, _lock_verified(conn, email, old, refusal), hashed)


def invited_user(service: Service, token: str) -> User | None:
    """Whose link this is, or None if it creates the first admin."""
    service.require_open()
    with service.read() as conn:
        return _invited(conn, token)


def accept_invitation(service: Service, token: str, email: str, password: str) -> str:
    """Use up a link. Only the first admin's link leaves the email to its holder."""
    invited_user(service, token)  # before the cost of a hash
    hashed = _hash(password)
    with service.write() as conn:
        accounts.lock(conn)
        if (user := _invited(conn, token)) is None:
            user = add_user(conn, service.as_admin(f"user:{normal_email(email)}"), email, "admin")
        if user.role == "admin":
            accounts.delete_invitation(conn, None)
        return _set_password(conn, service, user, hashed)


def start_session(conn: sa.Connection, service: Service, user: User) -> str:
    sessions.add(conn, user, token := new_token(), time.time() + HOURS * 3600)
    sessions.clear_attempts(conn, user.email)
    context_of(service, user).log(conn, "user.signed_in")
    return token


def _invited(conn: sa.Connection, token: str) -> User | None:
    in_force, user = accounts.find_invitation(conn, token)
    if not in_force or (user is None and accounts.active_admin_ids(conn)):
        raise NotFoundError("This link has been used or has expired. Ask an admin for a new one.")
    return user


def _set_password(conn: sa.Connection, service: Service, user: User, hashed: str) -> str:
    accounts.set_access(conn, user, hashed, disabled=False)
    context_of(service, user).log(conn, "user.password_set")
    return start_session(conn, service, user)


def _verify(service: Service, email: str, password: str, refusal: str) -> str:
    """The hash that matched. An unknown email gets a wrong password's answer, just as slowly."""
    service.require_open()
    with service.write() as conn:  # counted first, so that attempts sent together all count
        attempts = sessions.count_attempt(conn, email, time.time() + ATTEMPT_MINUTES * 60)
        hashed = accounts.password_hash(conn, email)
    if attempts > ATTEMPTS:
        raise TooManyAttemptsError(
            f"Wait {ATTEMPT_MINUTES} minutes, or ask an admin for a new link."
        )
    if not check_password_hash(hashed or _decoy_hash(), password) or hashed is None:
        raise RequestError(refusal)
    return hashed


def _lock_verified(conn: sa.Connection, email: str, hashed: str, refusal: str) -> User:
    """The account may have been reset or disabled while its password was being checked."""
    accounts.lock(conn)
    if not (user := accounts.find(conn, email)) or accounts.password_hash(conn, email) != hashed:
        raise RequestError(refusal)
    return user


@cache
def _decoy_hash() -> str:
    return generate_password_hash(new_token())


def _hash(password: str) -> str:
    if len(password) not in (lengths := PASSWORD_LENGTHS):
        raise RequestError(f"A password needs {lengths[0]} to {lengths[-1]} characters.")
    return generate_password_hash(password)
