"""An admin's list of the people who can sign in."""

from flask import Response, render_template

from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import get, post
from whyhire_api.pages.site import done, public_link
from whyhire_service import accounts
from whyhire_service.context import Context


@get("/users", accounts.list_users)
def users(ctx: Context) -> str:
    return _page(ctx)


@post("/users", accounts.invite, users)
def invite_user(ctx: Context) -> str:
    token = accounts.invite(ctx, email := typed("email"), typed("role"))
    return _page(ctx, link=public_link(".join", token), link_for=email)


@post("/users/reset", accounts.reset, users)
def reset_user(ctx: Context) -> str:
    token = accounts.reset(ctx, email := typed("account"))
    return _page(ctx, link=public_link(".join", token), link_for=email)


@post("/users/disable", accounts.disable, users)
def disable_user(ctx: Context) -> Response:
    accounts.disable(ctx, typed("account"))
    return done("The account is disabled and signed out.", ".users")


@post("/users/role", accounts.set_role, users)
def change_role(ctx: Context) -> Response:
    accounts.set_role(ctx, typed("account"), typed("new_role"))
    return done("The role is changed.", ".users")


def _page(ctx: Context, **shown: str) -> str:
    people = accounts.list_users(ctx)
    return render_template(
        "users.html", users=people, roles=accounts.ROLES, days=accounts.LINK_DAYS, **shown
    )
