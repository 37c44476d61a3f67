"""Signing in and out, and choosing a password."""

import re
from functools import cache

from flask import Response, abort, current_app, g, make_response, redirect, render_template, request
from werkzeug.security import check_password_hash, generate_password_hash

from whyhire.errors import RequestError
from whyhire_api.context import dispatcher
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import PUBLIC, SESSION, get, post
from whyhire_api.pages.site import done, go, set_cookie
from whyhire_api.roles import Permission
from whyhire_db.stores.access import accounts, sessions
from whyhire_db.stores.access.accounts import User
from whyhire_db.stores.access.keys import new_token

PASSWORD_LENGTHS = range(12, 201)
_OWN_PAGE = re.compile(r"/(?!/)[\w./?=&%+~-]*", re.ASCII)
_WRONG = "That email and password do not match an account."


@get("/sign-in", PUBLIC)
def sign_in() -> str:
    with dispatcher().read() as conn:
        return render_template("sign_in.html", has_admin=accounts.has_admin(conn))


@post("/sign-in", PUBLIC, sign_in)
def check_sign_in() -> Response:
    user, hashed = _verify(typed("email"), "password", _WRONG)
    with dispatcher().write() as conn:
        if accounts.password_hash(conn, user) != hashed:
            raise RequestError(_WRONG)  # it was reset while the password was being checked
        sessions.end(conn, request.cookies[SESSION])
        set_cookie(SESSION, sessions.start(conn, user))
    wanted = request.args.get("next", "")
    return make_response(redirect(wanted, 303)) if _OWN_PAGE.fullmatch(wanted) else go(".home")


@post("/sign-out", Permission.READ)
def sign_out() -> Response:
    with dispatcher().write() as conn:
        sessions.end(conn, request.cookies[SESSION])
    set_cookie(SESSION, None)
    return done("You are signed out.", ".sign_in")


@get("/join/<token>", PUBLIC)
def join(token: str) -> str:
    with dispatcher().read() as conn:
        return render_template("join.html", invited=accounts.invited(conn, token))


@post("/join/<token>", PUBLIC, join)
def accept_invitation(token: str) -> Response:
    with dispatcher().read() as conn:
        accounts.invited(conn, token)  # before the cost of a hash
    hashed = _new_hash()
    with dispatcher().write() as conn:
        user = accounts.accept(conn, token, typed("email"), hashed)
        set_cookie(SESSION, sessions.start(conn, user))
    return done("Your account is ready.", ".home")


@get("/account", Permission.READ)
def account() -> str:
    return render_template("account.html")


@post("/account", Permission.READ, account)
def change_password() -> Response:
    _verify(g.user.email, "present", "That is not your present password.")
    hashed = _new_hash()
    with dispatcher().write() as conn:
        accounts.set_password(conn, g.user, hashed)
        set_cookie(SESSION, sessions.start(conn, g.user))
    return done("Your password is changed, and you are signed out everywhere else.", ".account")


def _verify(email: str, field: str, refusal: str) -> tuple[User, str]:
    """An unknown email costs the same time, and gets the same answer, as a wrong password."""
    if current_app.extensions["password_checks"].delay(request.remote_addr):
        abort(429, "Too many sign-ins have come from your address. Wait a minute.")
    with dispatcher().write() as conn:
        allowed, user = sessions.allow_attempt(conn, email), accounts.find(conn, email)
        hashed = accounts.password_hash(conn, user) if user else None
    if not allowed:
        abort(429, f"Wait {sessions.ATTEMPT_MINUTES} minutes, or ask an admin for a new link.")
    matches = check_password_hash(hashed or _decoy(), request.form.get(field, ""))
    if not (matches and user and hashed):
        raise RequestError(refusal)
    return user, hashed


@cache
def _decoy() -> str:
    return generate_password_hash(new_token())


def _new_hash() -> str:
    password, lengths = request.form.get("password", ""), PASSWORD_LENGTHS
    if len(password) not in lengths:
        raise RequestError(f"A password needs {lengths[0]} to {lengths[-1]} characters.")
    if password != request.form.get("again"):
        raise RequestError("The two passwords differ. Type the same one twice.")
    return generate_password_hash(password)
