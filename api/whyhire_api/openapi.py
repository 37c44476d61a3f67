"""What the OpenAPI document says of every route alike."""

from typing import Any

from apiflask import APIFlask

from whyhire_api.problems import MEDIA_TYPE, Problem

_ERRORS = {
    "400": "The body is not JSON, or was cut short",
    "401": "No key that is in force was sent",
    "403": "The key's role or pools do not allow this",
    "404": "There is no such record",
    "409": "The record's present state does not allow this",
    "413": "The body is too large",
    "422": "A value is not valid, or an Idempotency-Key was used for another request",
    "429": "The key is over its rate limit; see Retry-After",
    "503": "The database is not answering (see Retry-After), or a restore closed the service",
}
_IF_NONE_MATCH = {"name": "If-None-Match", "in": "header", "schema": {"type": "string"}}


def content(schema: str) -> dict[str, Any]:
    """A response whose model is also the main reply of some route."""
    return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}}


def register(app: APIFlask) -> None:
    app.description = "Scores, explanations, advice and audits. Times are seconds since 1970."
    app.config.update(
        OPENAPI_VERSION="3.1.0",
        AUTO_SERVERS=False,
        AUTO_200_RESPONSE=False,
        AUTO_404_RESPONSE=False,
        AUTO_VALIDATION_ERROR_RESPONSE=False,
        SECURITY_SCHEMES={
            "bearer": {"type": "http", "scheme": "bearer"},
            "basic": {"type": "http", "scheme": "basic", "description": "The key, no password"},
        },
    )
    app.spec_processor(_complete)


def _complete(spec: Any) -> Any:
    spec["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    problem = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    spec["components"]["responses"] = {
        status: {"description": text, "content": problem} for status, text in _ERRORS.items()
    }
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            _complete_operation(path, method, operation)
    return spec


def _complete_operation(path: str, method: str, operation: dict[str, Any]) -> None:
    responses = operation["responses"]
    for response in responses.values():
        response.setdefault("description", "Successful response")
    if (extras := operation.pop("x-extras", None)) is None:
        return  # it needs no key
    parameters = [*operation["parameters"], *extras.get("parameters", ())]
    if method == "get" and responses["200"]["content"].get("application/json"):
        parameters.append(_IF_NONE_MATCH)
        responses["304"] = {"description": "It still has the ETag that was sent"}
    scheme = "basic" if path.startswith("/greenhouse") else "bearer"
    operation |= extras | {"parameters": parameters, "security": [{scheme: []}]}
    for status in _ERRORS:
        responses[status] = {"$ref": f"#/components/responses/{status}"}
