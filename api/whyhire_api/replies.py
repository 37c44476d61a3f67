"""Responses: JSON with an ETag, and files."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import PurePosixPath

from flask import Response, request
from pydantic import BaseModel

MEDIA_TYPES = {
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".parquet": "application/vnd.apache.parquet",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".cbm": "application/octet-stream",
    ".whyhire": "application/zip",
}


def reply(model: BaseModel, status: int = 200) -> Response:
    body = model.model_dump_json().encode()
    if request.method == "GET" and status == 200:
        return unless_unchanged(body, tag(body))
    return Response(body, status, content_type="application/json")


def tag(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


def unless_unchanged(body: bytes, etag: str) -> Response:
    headers = {"ETag": f'W/"{etag}"'}
    if "HTTP_IF_NONE_MATCH" in request.environ and request.if_none_match.contains_weak(etag):
        return Response(status=304, headers=headers)
    return Response(body, headers=headers, content_type="application/json")


def nothing() -> Response:
    return Response(status=204)


def download(name: str, content: bytes | Iterable[bytes]) -> Response:
    """A report or a picture may style itself, and can load and run nothing."""
    response = Response(content, mimetype=MEDIA_TYPES[PurePosixPath(name).suffix])
    response.headers.set("Content-Disposition", "attachment", filename=name)
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    response.headers["Content-Security-Policy"] = policy
    return response
