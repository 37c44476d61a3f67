"""An admin's list of the people who can sign in."""

from flask import Response, g, render_template

from whyhire.errors import ConflictError
from whyhire_api.context import dispatcher
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import actor, get, post
from whyhire_api.pages.site import done, public_link
from whyhire_api.roles import Permission
from whyhire_db.stores.access import accounts


@get("/users", Permission.ACCESS)
def users() -> str:
    return _page()


@post("/users", Permission.ACCESS, users)
def invite_user() -> str:
    with dispatcher().write() as conn:
        token = accounts.invite(conn, typed("email"), typed("role"), actor())
    return _page(link=public_link(".join", token), link_for=typed("email"))


@post("/users/reset", Permission.ACCESS, users)
def reset_user() -> str:
    with dispatcher().write() as conn:
        user = accounts.get(conn, typed("account"))
        if user.id == g.user.id:
            raise ConflictError("That would sign you out. Change your password under Account.")
        token = accounts.reset(conn, user, actor())
    return _page(link=public_link(".join", token), link_for=user.email)


@post("/users/disable", Permission.ACCESS, users)
def disable_user() -> Response:
    with dispatcher().write() as conn:
        accounts.disable(conn, accounts.get(conn, typed("account")), actor())
    return done("The account is disabled and signed out.", ".users")


@post("/users/role", Permission.ACCESS, users)
def change_role() -> Response:
    with dispatcher().write() as conn:
        accounts.set_role(conn, accounts.get(conn, typed("account")), typed("new_role"), actor())
    return done("The role is changed.", ".users")


def _page(**shown: str) -> str:
    with dispatcher().read() as conn:
        people = accounts.every(conn)
    return render_template(
        "users.html", users=people, roles=accounts.ROLES, days=accounts.LINK_DAYS, **shown
    )
