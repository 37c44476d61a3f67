"""Request bodies, read within their limits, and response bodies."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterable
from hashlib import sha256
from pathlib import PurePosixPath
from typing import IO, Annotated, Any

import flask
import pydantic_core
from flask import Response
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

from whyhire.errors import RequestError

MAX_BODY = 32 * 2**20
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
_CUT_SHORT = "The body is shorter than its Content-Length."


class Query(BaseModel):
    """A misspelt field is refused, since ignoring it would change the answer in silence."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Input(Query):
    """JSON has types of its own, so nothing is converted."""

    model_config = ConfigDict(strict=True)


def _flat(value: object) -> object:
    if any(isinstance(v, dict | list) for v in (value if isinstance(value, list) else [value])):
        raise ValueError("Give a number, text, true, false, null or a list of tags")
    return value


_SCALAR = {"type": ["number", "string", "boolean", "null"]}
Cell = Annotated[
    Any,
    AfterValidator(_flat),
    WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]}),
]
Id = Annotated[  # other systems' ids are often numbers
    str,
    BeforeValidator(lambda id_: str(id_) if type(id_) is int else id_),
    WithJsonSchema({"type": ["string", "integer"]}),
]
Text = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]


class _HashedStream(io.RawIOBase):
    """Hashes a body as it is read, and raises an error if it ends early."""

    def __init__(self, source: IO[bytes], length: int | None) -> None:
        self.hash = sha256()
        self._source = source
        self._left = length or 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._source.read(len(buffer))
        if not data and self._left > 0:
            raise BadRequest(_CUT_SHORT)
        self._left -= len(data)
        self.hash.update(data)
        buffer[: len(data)] = data
        return len(data)


class Request(flask.Request):
    upload: _HashedStream | None = None

    def open_upload(self, limit: int) -> IO[bytes]:
        """The file that is the body, or the body's one attachment."""
        self.max_content_length = limit
        if self.mimetype != "multipart/form-data":
            self.upload = _HashedStream(self.stream, self.content_length)
        elif len(attached := [file for _, file in self.files.items(multi=True)]) == 1:
            self.upload = _HashedStream(attached[0].stream, None)
        else:
            raise RequestError("Attach one file, or send the file itself as the body.")
        return io.BufferedReader(self.upload)

    def whole_body(self) -> bytes:
        self.max_content_length = MAX_BODY
        if len(data := self.get_data()) >= MAX_BODY:
            raise RequestEntityTooLarge  # a chunked body is cut off at the limit with no error
        if len(data) < (self.content_length or 0):
            raise BadRequest(_CUT_SHORT)
        return data.removeprefix(BOM_UTF8)

    def get_json(self, force: bool = False, silent: bool = False, cache: bool = True) -> Any:
        """Whatever the content type says. This parser refuses deep nesting as it reads."""
        try:
            body = pydantic_core.from_json(self.whole_body() or b"{}")
        except ValueError as error:
            raise BadRequest(f"The body is not valid JSON: {error}.") from None
        if not isinstance(body, dict):
            raise BadRequest("The body must be a JSON object.")
        return body


request: Request = flask.request  # type: ignore[assignment]


def reply(model: BaseModel, status: int = 200, *, untagged: set[str] | None = None) -> Response:
    """JSON. A GET's has an ETag, which does not depend on the `untagged` fields."""
    body = model.model_dump_json().encode()
    if request.method != "GET" or status != 200:
        return Response(body, status, content_type="application/json")
    tagged = model.model_dump_json(exclude=untagged).encode() if untagged else body
    etag = sha256(tagged).hexdigest()[:32]
    headers = {"ETag": f'W/"{etag}"'}
    if request.if_none_match.contains_weak(etag):
        return Response(status=304, headers=headers)
    return Response(body, headers=headers, content_type="application/json")


def download(name: str, content: bytes | Iterable[bytes]) -> Response:
    """A file, whose policy allows inline styles and images, and no script or request."""
    response = Response(content, mimetype=MEDIA_TYPES[PurePosixPath(name).suffix])
    response.headers.set("Content-Disposition", "attachment", filename=name)
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    response.headers["Content-Security-Policy"] = policy
    return response
