"""Errors as problem details (RFC 9457)."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from apiflask import APIFlask, HTTPError
from flask import Response, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel
from werkzeug.datastructures import Headers
from werkzeug.exceptions import HTTPException

from whyhire.errors import WhyhireError
from whyhire_api import pages
from whyhire_api.failures import status_of
from whyhire_api.routing import auth_scheme
from whyhire_service.errors import is_outage

MEDIA_TYPE = "application/problem+json"
_FOR_PROGRAMS = ("/v1", "/greenhouse", "/healthz", "/readyz", "/metrics", "/openapi.json")
_MOST_FAULTS = 20
logger = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(body.model_dump_json(), status, headers, mimetype=MEDIA_TYPE)


def register(app: APIFlask) -> None:
    app.register_error_handler(HTTPError, _invalid_request)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(WhyhireError, _refusal)
    app.register_error_handler(Exception, _unexpected)


def _invalid_request(error: HTTPError) -> Response:
    """Only a failed validation has a `detail`: the messages by place, then by field."""
    places = error.detail.values() if isinstance(error.detail, dict) else ()
    faults = [
        f"{field.replace('_schema', 'The body'):.100}: {message.removeprefix('Value error, ')}"
        for fields in places
        for field, (message, *_) in fields.items()
    ]
    detail = "\n".join(faults[:_MOST_FAULTS]) or str(error.message)
    return problem(error.status_code, detail, dict(Headers(error.headers)))


def _http_error(error: HTTPException) -> ResponseReturnValue:
    if not request.path.startswith(_FOR_PROGRAMS):
        return pages.error_page(error)
    headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
    detail = "There is no such route. See /openapi.json." if error.code == 404 else None
    if error.code == 413:
        detail = f"This request's body must be under {request.max_content_length:,} bytes."
    return problem(error.code or 500, detail or str(error.description), headers)


def _refusal(error: WhyhireError) -> Response:
    status = status_of(error)
    challenge = {"WWW-Authenticate": f'{auth_scheme()} realm="whyhire"'} if status == 401 else None
    return problem(status, str(error), challenge)


def _unexpected(error: Exception) -> Response:
    if is_outage(error):
        logger.warning("The database did not answer (%s)", type(error).__name__)
        return problem(503, "The database is not answering. Try again.", {"Retry-After": "2"})
    logger.error("Request failed", exc_info=error, extra={"route": str(request.url_rule)})
    return problem(500, f"An unexpected {type(error).__name__} occurred. See the server's log.")
