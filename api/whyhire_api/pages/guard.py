"""Routes, and who may use them. No page can be added without naming its permission.

A browser holds one random cookie, which names a session in the database once its owner signs in.
A form's token is derived from that cookie, so there is no signing key to configure or share.
"""

import hmac
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from flask import abort, g, make_response, request
from flask.typing import ResponseReturnValue

from whyhire.errors import WhyhireError
from whyhire_api.context import dispatcher
from whyhire_api.failures import status_of
from whyhire_api.pages.site import go, set_cookie, site
from whyhire_api.roles import Permission, allows
from whyhire_db.stores.candidates import appeals, candidates
from whyhire_db.stores.pools import pools
from whyhire_db.stores.access import sessions
from whyhire_db.stores.access.keys import new_token

SESSION = "whyhire_session"
PUBLIC = None
MAX_FORM_BYTES = 2 * 2**20
MAX_UPLOAD_BYTES = 2**30
_MAX_FIELDS = 50_000  # a spec's form has a dozen for each column

View = Callable[..., ResponseReturnValue]
V = TypeVar("V", bound=View)


def get(rule: str, permission: Permission | None) -> Callable[[V], V]:
    """The view is given the `pool` and `candidate` that the rule's `pool` and `key` name."""
    return _route(rule, "GET", permission, None, MAX_FORM_BYTES)


def post(
    rule: str, permission: Permission | None, form: View | None = None, *, upload: bool = False
) -> Callable[[V], V]:
    """If the view refuses, `form` is shown again with the reason and with what was typed."""
    return _route(rule, "POST", permission, form, MAX_UPLOAD_BYTES if upload else MAX_FORM_BYTES)


def _route(
    rule: str, method: str, permission: Permission | None, form: View | None, most_bytes: int
) -> Callable[[V], V]:
    def add(view: V) -> V:
        def guarded(**given: Any) -> ResponseReturnValue:
            if permission is not None:
                if not _recognise():
                    here = request.script_root + request.full_path.removesuffix("?")
                    return go(".sign_in", next=here if method == "GET" and here != "/" else None)
                require(permission)
            if method == "POST":
                _check_form(most_bytes)
            try:
                return view(**_look_up(given))
            except WhyhireError as error:
                if form is None:
                    raise
                g.problem, found = str(error), _look_up(given)
                shown = form(**{name: found[name] for name in inspect.signature(form).parameters})
                return make_response(shown, status_of(error))

        site.add_url_rule(rule, view.__name__, guarded, methods=[method])
        return view

    return add


def _recognise() -> bool:
    with dispatcher().read() as conn:
        g.user = sessions.user_of(conn, request.cookies.get(SESSION, ""))
        if g.user and can(Permission.STORE):
            g.appeals_waiting = appeals.count_waiting(conn, 100)
    return g.user is not None


def _look_up(given: dict[str, Any]) -> dict[str, Any]:
    found = dict(given)
    if "pool" in found:
        with dispatcher().read() as conn:
            g.pool = found["pool"] = pools.get(conn, found["pool"])
            if "key" in found:
                g.candidate = found["candidate"] = candidates.by_key(conn, g.pool, found.pop("key"))
    return found


def _check_form(most_bytes: int) -> None:
    request.max_content_length = most_bytes
    request.max_form_memory_size, request.max_form_parts = MAX_FORM_BYTES, _MAX_FIELDS
    if (request.content_length or 0) > most_bytes:
        abort(413, f"That is more than the {most_bytes >> 20:,} MB that this form takes.")
    if "token" in (request.view_args or {}):
        return  # whoever could forge this form holds its secret address, and needs no forgery
    foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
    cookie, sent = request.cookies.get(SESSION), request.form.get("csrf", "")
    if foreign or not cookie or not hmac.compare_digest(sent.encode(), _derive(cookie).encode()):
        abort(403, "This form is out of date or came from elsewhere. Reload it and try again.")


def _derive(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


@site.app_template_global()
def csrf_token() -> str:
    if not (cookie := g.get("cookies", {}).get(SESSION) or request.cookies.get(SESSION)):
        set_cookie(SESSION, cookie := new_token())
    return _derive(cookie)


@site.app_template_global()
def can(permission: Permission | str) -> bool:
    return allows(
        g.user.role, Permission[permission] if isinstance(permission, str) else permission
    )


def require(permission: Permission) -> None:
    if not can(permission):
        abort(403, f"Your role, {g.user.role}, may not {permission.action}. Ask an admin.")


def actor() -> str:
    return g.user.actor
