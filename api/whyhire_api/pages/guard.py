"""Routes, sign-in and form tokens. Each route names a use case, and has its permission.

A browser holds one random cookie, which names a session in the database once its owner signs in.
A form's token is derived from that cookie, so there is no signing key to configure or share.
"""

import hmac
import inspect
import secrets
from collections.abc import Callable
from typing import Any, TypeVar

from flask import abort, g, make_response, request
from flask.typing import ResponseReturnValue

from whyhire.errors import WhyhireError
from whyhire_api.failures import status_of
from whyhire_api.pages.site import go, service, set_cookie, site
from whyhire_service import sessions
from whyhire_service.candidates.reading import get_candidate
from whyhire_service.context import Permission, permission_of
from whyhire_service.letters import appeals
from whyhire_service.pools.pools import get_pool

SESSION = "whyhire_session"
PUBLIC = None
SIGNED_IN = Permission.READ
MAX_FORM_BYTES = 2 * 2**20
MAX_UPLOAD_BYTES = 2**30
_MAX_FIELDS = 50_000  # a spec's form has a dozen for each column

View = Callable[..., ResponseReturnValue]
Access = Callable[..., object] | Permission | None  # a use case, a permission, or PUBLIC
V = TypeVar("V", bound=View)


def get(rule: str, access: Access) -> Callable[[V], V]:
    """A view may take `ctx`, the rule's arguments, and the `candidate` that its `key` names.

    Its `pool` is the record, in place of the name.
    """
    return _route(rule, "GET", access, None, MAX_FORM_BYTES)


def post(
    rule: str, access: Access, form: View | None = None, *, upload: bool = False
) -> Callable[[V], V]:
    """If the view refuses, `form` is shown again with the reason and with what was typed."""
    return _route(rule, "POST", access, form, MAX_UPLOAD_BYTES if upload else MAX_FORM_BYTES)


def _route(
    rule: str, method: str, access: Access, form: View | None, most_bytes: int
) -> Callable[[V], V]:
    permission = permission_of(access) if callable(access) else access

    def add(view: V) -> V:
        def guarded(**given: Any) -> ResponseReturnValue:
            if permission is not None:
                if not _authenticate():
                    here = request.script_root + request.full_path.removesuffix("?")
                    return go(".sign_in", next=here if method == "GET" and here != "/" else None)
                g.ctx.require(permission)  # before a large body is read
            if method == "POST":
                _check_form(most_bytes)
            try:
                return _call(view, given)
            except WhyhireError as error:
                if form is None:
                    raise
                g.problem = str(error)
                return make_response(_call(form, given), status_of(error))

        site.add_url_rule(rule, view.__name__, guarded, methods=[method])
        return view

    return add


def _authenticate() -> bool:
    g.user = sessions.signed_in_user(service(), request.cookies.get(SESSION, ""))
    if g.user:
        g.ctx = sessions.context_of(service(), g.user)
        if g.ctx.can(permission_of(appeals.count_waiting)):
            g.appeals_waiting = appeals.count_waiting(g.ctx, 100)
    return g.user is not None


def _call(view: View, given: dict[str, Any]) -> ResponseReturnValue:
    values = given | {"ctx": g.get("ctx")}
    if "pool" in given:
        g.pool = values["pool"] = get_pool(g.ctx, given["pool"]).pool
    if "key" in given:
        g.candidate = values["candidate"] = get_candidate(
            g.ctx, given["pool"], given["key"]
        ).candidate
    return view(**{name: values[name] for name in inspect.signature(view).parameters})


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
        set_cookie(SESSION, cookie := secrets.token_urlsafe(32))
    return _derive(cookie)


@site.app_template_global()
def can(permission: str) -> bool:
    """Whether to offer a link or a button."""
    return g.ctx.can(Permission[permission])
