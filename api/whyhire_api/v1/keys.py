"""API keys, for an admin whose own key reaches every pool."""

from flask import Response
from pydantic import BaseModel, Field

from whyhire_api.bodies import Input
from whyhire_api.context import dispatcher
from whyhire_api.replies import nothing, reply
from whyhire_api.roles import Permission
from whyhire_api.routing import Routes
from whyhire_db.stores.access import keys
from whyhire_db.stores.access.keys import Key, Role

routes = Routes("keys")


class KeyOrder(Input):
    role: Role
    name: str = Field("", max_length=keys.MAX_NAME)
    pools: list[str] | None = Field(
        None, min_length=1, max_length=1000, description="Leave it out for every pool"
    )


class NewKey(BaseModel):
    id: str
    key: str = Field(description="Shown only here")


class Keys(BaseModel):
    keys: list[Key]


@routes.serve("POST /v1/keys", Permission.ACCESS, NewKey, 201)
def create_key(key: Key, body: KeyOrder) -> Response:
    """Make a key"""
    with dispatcher().write() as conn:
        made, secret = keys.create(conn, body.role, body.pools, body.name, key.actor)
    return reply(NewKey(id=made.id, key=secret), 201)


@routes.serve("GET /v1/keys", Permission.ACCESS, Keys)
def list_keys(key: Key) -> Response:
    """Every key, without its secret"""
    with dispatcher().read() as conn:
        return reply(Keys(keys=keys.every(conn)))


@routes.serve("DELETE /v1/keys/<id>", Permission.ACCESS, status=204)
def revoke_key(key: Key, id: str) -> Response:
    """End a key at once"""
    with dispatcher().write() as conn:
        keys.revoke(conn, id, key.actor)
    return nothing()
