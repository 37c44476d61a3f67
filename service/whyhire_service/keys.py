"""API keys, for an admin who reaches every pool."""

import secrets
import time
from collections.abc import Sequence
from typing import get_args

from whyhire.errors import NotFoundError, RequestError
from whyhire_db.stores.access import keys
from whyhire_db.stores.access.keys import Key, Role
from whyhire_db.stores.pools import pools
from whyhire_service.context import Context, Permission, requires

MAX_NAME = 80


@requires(Permission.ACCESS)
def create_key(
    ctx: Context, role: Role, pool_names: Sequence[str] | None = None, name: str = ""
) -> tuple[Key, str]:
    """The key and its secret, which cannot be shown again. Its pools need not exist yet."""
    ctx.require_every_pool()
    if role not in get_args(Role):
        raise RequestError(f"{role!r} is not a role. Use {', '.join(get_args(Role))}.")
    if len(name) > MAX_NAME or not name.isprintable():
        raise RequestError(f"Name the key with up to {MAX_NAME} printable characters.")
    for pool_name in pool_names or ():
        if not pools.NAME.fullmatch(pool_name):
            raise RequestError(f"{pool_name[:100]!r} is not a pool's name.")
    limited = None if pool_names is None else sorted(set(pool_names))
    key = Key(secrets.token_hex(6), name, role, limited, time.time(), None)
    secret = f"wh_{key.id}_{keys.new_token()}"
    with ctx.write() as conn:
        keys.add(conn, key, secret)
        ctx.log(conn, "key.created", key=key.id, role=role, pools=limited)
    return key, secret


@requires(Permission.ACCESS)
def list_keys(ctx: Context) -> list[Key]:
    ctx.require_every_pool()
    with ctx.read() as conn:
        return keys.every(conn)


@requires(Permission.ACCESS)
def revoke_key(ctx: Context, key_id: str) -> None:
    ctx.require_every_pool()
    with ctx.write() as conn:
        if (key := next((key for key in keys.every(conn) if key.id == key_id), None)) is None:
            raise NotFoundError("There is no key with that id. The list of keys shows the ids.")
        if key.revoked_at is None:
            keys.revoke(conn, key.id)
            ctx.log(conn, "key.revoked", key=key.id)
