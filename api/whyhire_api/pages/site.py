"""What every page shares: its headers, its links, and how it says that something went wrong."""

import logging
from collections.abc import Iterable
from typing import Any

from flask import (
    Blueprint,
    Response,
    current_app,
    g,
    make_response,
    redirect,
    render_template,
    request,
    url_for,
)
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import HTTPException, InternalServerError, ServiceUnavailable

from whyhire.errors import WhyhireError
from whyhire_api.bodies import download
from whyhire_api.failures import status_of
from whyhire_service.context import Service
from whyhire_service.errors import is_outage

site = Blueprint(
    "pages",
    __name__,
    template_folder="templates",
    static_folder="static",
    static_url_path="/static",
)
logger = logging.getLogger(__name__)

_NOTICE = "whyhire_notice"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # a letter's address is its only key
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
    "Cache-Control": "no-store",
}
_TITLES = {
    403: "This is not open to you",
    404: "There is nothing here",
    429: "Too many tries",
    500: "Something went wrong",
    503: "The service is not available",
}


def service() -> Service:
    return current_app.extensions["service"]


def public_link(endpoint: str, token: str) -> str:
    """An address to send to someone else."""
    root = service().settings.public_url or request.host_url
    return root.rstrip("/") + url_for(endpoint, token=token)


def set_cookie(name: str, value: str | None) -> None:
    """Set a cookie on this request's response, or with None delete it."""
    g.setdefault("cookies", {})[name] = value


def done(notice: str, endpoint: str, **values: Any) -> Response:
    """Go on to a page, which shows the notice once. A notice never names a candidate."""
    set_cookie(_NOTICE, notice)
    return go(endpoint, **values)


def go(endpoint: str, **values: Any) -> Response:
    return make_response(redirect(url_for(endpoint, **values), 303))


def inline(name: str, content: bytes | Iterable[bytes]) -> Response:
    """A report or a plot, to be shown and not saved."""
    response = download(name, content)
    del response.headers["Content-Disposition"]
    return response


@site.errorhandler(HTTPException)
@site.errorhandler(Exception)
def error_page(error: Exception) -> Response:
    if is_outage(error):
        logger.error("The database did not answer", exc_info=error)
        error = ServiceUnavailable("The database did not answer. Try again in a moment.")
    if isinstance(error, WhyhireError):
        status, text = status_of(error), str(error)
    else:
        if not isinstance(error, HTTPException):
            logger.error("A page failed", exc_info=error)
            error = InternalServerError("The fault is ours, and it is in the server's log.")
        status, text = error.code or 500, error.description or ""
    title = _TITLES.get(status, "That could not be done")
    return _finish(make_response(render_template("error.html", title=title, text=text), status))


@site.after_request
def _finish(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    secure = request.is_secure or (service().settings.public_url or "").startswith("https:")
    for name, value in g.pop("cookies", {}).items():
        expiry = 0 if value is None else None
        response.set_cookie(name, value or "", expiry, secure=secure, httponly=True, samesite="Lax")
    return response


@site.app_template_global()
def take_notice() -> str | None:
    if notice := request.cookies.get(_NOTICE):
        set_cookie(_NOTICE, None)
    return notice


@site.app_template_global()
def resent() -> MultiDict[str, str]:
    """What was typed into a form that has just been refused."""
    return request.form if "problem" in g else MultiDict()


@site.url_defaults
def _default_pool_and_key(endpoint: str, values: dict[str, Any]) -> None:
    """A link is about this page's pool and candidate unless it says otherwise."""
    for name, value in (request.view_args or {}).items():
        if name in ("pool", "key") and current_app.url_map.is_endpoint_expecting(endpoint, name):
            values.setdefault(name, value)


@site.context_processor
def _template_values() -> dict[str, Any]:
    return {name: g.get(name) for name in ("user", "pool", "candidate")}
