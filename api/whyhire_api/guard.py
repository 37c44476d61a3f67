"""Who is asking, and whether they may."""

import math

from apiflask import HTTPError
from flask import current_app, g, request

from whyhire_api.roles import Permission, allows
from whyhire_db.stores.access.keys import Key


def secret() -> str:
    """Greenhouse sends the key as the user name of HTTP Basic. No other route takes that, because
    a browser remembers it, and would send it with another site's form."""
    if (given := request.authorization) is None:
        return ""
    if given.type == "basic" and request.blueprint == "greenhouse":
        return given.username or ""
    return (given.token or "") if given.type == "bearer" else ""


def admit(key: Key | None, permission: Permission) -> Key:
    if key is None:
        scheme = "Basic" if request.blueprint == "greenhouse" else "Bearer"
        raise HTTPError(
            401,
            "Send a key that is in force, as 'Authorization: Bearer KEY'. "
            "`whyhire keys create` makes one.",
            headers={"WWW-Authenticate": f'{scheme} realm="whyhire"'},
        )
    g.key = key
    limiter = current_app.extensions["rate_limiter"]
    if delay := limiter.delay(key.id):
        message = f"A key may make {limiter.per_second:,g} requests a second."
        raise HTTPError(429, message, headers={"Retry-After": str(math.ceil(delay))})
    require(key, permission)
    return key


def require(key: Key, permission: Permission) -> None:
    if not allows(key.role, permission):
        raise HTTPError(
            403,
            f"The role {key.role} may not {permission.action}. "
            f"That needs {' or '.join(permission.roles)}.",
        )


def require_pool(key: Key, name: str) -> None:
    """The refusal is the same whether or not the pool exists."""
    if not key.reaches(name):
        raise HTTPError(403, f"This key is limited to the pools {', '.join(key.pools or ())}.")


def require_every_pool(key: Key) -> None:
    if key.pools is not None:
        raise HTTPError(403, "This needs a key that is not limited to some pools.")
