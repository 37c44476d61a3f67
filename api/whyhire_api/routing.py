"""Declaring a route once, for the router, the guard and the OpenAPI document.

A view's annotations say what it is given. Its first parameter is the caller's `Key`. A `Pool`, a
`Candidate` or a job's `Stamp` is looked up from the path, and `body` and `query` are validated.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from apiflask import APIBlueprint
from flask import Response, request

from whyhire.errors import NotFoundError
from whyhire.intake.record import read_id
from whyhire_api import guard
from whyhire_api.context import dispatcher
from whyhire_api.roles import Permission
from whyhire_db.stores.candidates import candidates
from whyhire_db.stores.access import keys
from whyhire_db import polling
from whyhire_db.stores.pools import pools

View = Callable[..., Response]
POOL = "/v1/pools/<pool>"
CANDIDATE = f"{POOL}/candidates/<candidate:id>"


class Routes(APIBlueprint):
    def __init__(self, name: str) -> None:
        super().__init__(name, __name__)

    def serve(
        self,
        line: str,
        permission: Permission,
        reply: Any = None,
        status: int = 200,
        *,
        also: Mapping[int, Any] | None = None,
        extras: Mapping[str, Any] | None = None,
    ) -> Callable[[View], View]:
        """`reply` is a model, or a file's media types. `also` gives other statuses their models,
        and `extras` go into the OpenAPI operation as they are."""
        method, path = line.split()

        def declare(view: View) -> View:
            wants, responses = view.__annotations__, dict(also or {})
            handler: Any = view
            for name, location in (("body", "json"), ("query", "query")):
                if name in wants:
                    handler = self.input(wants[name], location, arg_name=name)(handler)
            if isinstance(reply, tuple):
                responses[status] = {"content": {media_type: {} for media_type in reply}}
            else:
                handler = self.output(reply or {}, status)(handler)
            described = {"x-roles": list(permission.roles), "x-extras": extras or {}}
            document = self.doc(
                responses=responses, operation_id=view.__name__, extensions=described
            )
            guarded = _guarded(document(handler), permission, wants)
            self.route(path, methods=[method], merge_slashes=False)(guarded)
            return view

        return declare


def _guarded(view: View, permission: Permission, wants: Mapping[str, type]) -> View:
    @wraps(view)
    def guarded(**path: Any) -> Response:
        with dispatcher().read() as conn:
            asked = pools.ask(conn, path["pool"]) if wants.get("pool") is pools.Pool else None
            if "job" in wants:
                found, path["job"] = polling.key_and_stamp(conn, guard.secret(), path.pop("id"))
            else:
                found = keys.find(conn, guard.secret())
            key = guard.admit(found, permission)
            if "job" in wants and not (path["job"] and key.reaches(path["job"].pool)):
                raise NotFoundError("There is no such job. Jobs are kept for 30 days.")
            if "pool" in path:
                guard.require_pool(key, path["pool"])
            elif permission is not Permission.READ and request.path.startswith("/v1/"):
                guard.require_every_pool(key)  # it is about the whole installation
            if asked:
                path["pool"] = pools.named(conn, asked, path["pool"])
            if "candidate" in wants:
                path["candidate"] = candidates.get(conn, path["pool"], read_id(path.pop("id")))
        return view(key, **path)

    return guarded
