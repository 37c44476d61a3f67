"""API keys, for an admin whose own key reaches every pool."""

from pydantic import BaseModel, Field

from whyhire_api.bodies import Input
from whyhire_api.routing import Routes
from whyhire_service import keys
from whyhire_service.context import Context
from whyhire_service.records import Key, Role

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


@routes.serve("POST /v1/keys", keys.create_key, status=201)
def create_key(ctx: Context, body: KeyOrder) -> NewKey:
    """Make a key"""
    key, secret = keys.create_key(ctx, body.role, body.pools, body.name)
    return NewKey(id=key.id, key=secret)


@routes.serve("GET /v1/keys", keys.list_keys)
def list_keys(ctx: Context) -> Keys:
    """Every key, without its secret"""
    return Keys(keys=keys.list_keys(ctx))


@routes.serve("DELETE /v1/keys/<id>", keys.revoke_key, status=204)
def revoke_key(ctx: Context, id: str) -> None:
    """End a key at once"""
    keys.revoke_key(ctx, id)
