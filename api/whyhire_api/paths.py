"""Candidates' ids in paths, where they may hold slashes."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIApplication

from werkzeug.routing import PathConverter

_SLASH = "\x1f"  # no id holds a control character
_ESCAPED_SLASH = re.compile("%2f", re.IGNORECASE)
_UNDER_A_CANDIDATE = ("result", "results", "what-if", "protected", "export", "legal-hold")


class CandidateId(PathConverter):
    """Slashes may come bare or escaped. Only an id that ends like a route needs the escape."""

    regex = ".+?" + "".join(f"(?<!/{name})" for name in _UNDER_A_CANDIDATE)
    part_isolating = False

    def to_python(self, value: str) -> str:
        return value.replace(_SLASH, "/")


def keep_escaped_slashes(app: WSGIApplication) -> WSGIApplication:
    """WSGI servers unescape the path, after which %2F cannot be told from a separator."""

    def call(environ: dict[str, Any], start_response: StartResponse) -> Iterable[bytes]:
        raw = environ.get("RAW_URI", "")
        if _ESCAPED_SLASH.search(raw) and environ["PATH_INFO"].startswith("/v1/"):
            path = unquote(_ESCAPED_SLASH.sub(_SLASH, urlsplit(raw).path), "latin-1")
            environ["PATH_INFO"] = path.removeprefix(environ.get("SCRIPT_NAME", ""))
        return app(environ, start_response)

    return call
