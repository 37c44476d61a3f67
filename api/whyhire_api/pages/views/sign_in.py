"""Signing in and out, and choosing a password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import limits
from flask import Response, abort, current_app, g, make_response, redirect, render_template, request

from whyhire.errors import RequestError
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import PUBLIC, SESSION, SIGNED_IN, get, post
from whyhire_api.pages.site import done, go, service, set_cookie
from whyhire_service import sessions

CHECKS_PER_ADDRESS = limits.parse("60 per 30 seconds")
_OWN_PAGE = re.compile(r"/(?!/)[\w./?=&%+~-]*", re.ASCII)


@get("/sign-in", PUBLIC)
def sign_in() -> str:
    return render_template("sign_in.html", has_admin=sessions.has_admin(service()))


@post("/sign-in", PUBLIC, sign_in)
def check_sign_in() -> Response:
    email, password = typed("email"), request.form.get("password", "")
    with _rate_limited():
        set_cookie(SESSION, sessions.sign_in(service(), email, password, request.cookies[SESSION]))
    wanted = request.args.get("next", "")
    return make_response(redirect(wanted, 303)) if _OWN_PAGE.fullmatch(wanted) else go(".home")


@post("/sign-out", SIGNED_IN)
def sign_out() -> Response:
    sessions.sign_out(service(), request.cookies[SESSION])
    set_cookie(SESSION, None)
    return done("You are signed out.", ".sign_in")


@get("/join/<token>", PUBLIC)
def join(token: str) -> str:
    return render_template("join.html", invited=sessions.invited_user(service(), token))


@post("/join/<token>", PUBLIC, join)
def accept_invitation(token: str) -> Response:
    session = sessions.accept_invitation(service(), token, typed("email"), _new_password())
    set_cookie(SESSION, session)
    return done("Your account is ready.", ".home")


@get("/account", SIGNED_IN)
def account() -> str:
    return render_template("account.html")


@post("/account", SIGNED_IN, account)
def change_password() -> Response:
    present, new = request.form.get("present", ""), _new_password()
    with _rate_limited():
        set_cookie(SESSION, sessions.change_password(service(), g.user.email, present, new))
    return done("Your password is changed, and you are signed out everywhere else.", ".account")


@contextmanager
def _rate_limited() -> Iterator[None]:
    """Around a password check: 429 if this address, or this email, has had too many."""
    limiter = current_app.extensions["password_checks"]
    if not limiter.hit(CHECKS_PER_ADDRESS, request.remote_addr or ""):
        abort(429, "Too many sign-ins have come from your address. Wait a minute.")
    try:
        yield
    except sessions.TooManyAttemptsError as error:
        abort(429, str(error))


def _new_password() -> str:
    if (password := request.form.get("password", "")) != request.form.get("again"):
        raise RequestError("The two passwords differ. Type the same one twice.")
    return password
