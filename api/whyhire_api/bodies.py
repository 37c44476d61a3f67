"""Reading request bodies, within their limits."""

from codecs import BOM_UTF8
from typing import Annotated, Any

import flask
import pydantic_core
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

MAX_BODY = 32 * 2**20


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


class Request(flask.Request):
    def whole_body(self) -> bytes:
        self.max_content_length = MAX_BODY
        if len(data := self.get_data()) >= MAX_BODY:
            raise RequestEntityTooLarge  # a chunked body is cut off at the limit with no error
        if len(data) < (self.content_length or 0):
            raise BadRequest("The body is shorter than its Content-Length.")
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
