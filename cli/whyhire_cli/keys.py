from typing import TYPE_CHECKING

import click

from whyhire_cli.listing import moment, print_rows
from whyhire_cli.service import actor, connect

if TYPE_CHECKING:
    from whyhire_db.stores.access.keys import Role


@click.group()
def command() -> None:
    """Create, list and revoke API keys."""


@command.command()
@click.option(
    "--role", required=True, type=click.Choice(["admin", "integration", "recruiter", "auditor"])
)
@click.option(
    "--pool", "pools", multiple=True, help="Limit it to this pool. Repeat it for several."
)
@click.option("--name", default="", help="What it is for. The log shows this.")
def create(role: "Role", pools: tuple[str, ...], name: str) -> None:
    """Print a new key. It cannot be shown again."""
    from whyhire_db.stores.access import keys

    with connect().write() as conn:
        _, secret = keys.create(conn, role, pools or None, name, actor())
    click.echo(secret)


@command.command("list")
def list_() -> None:
    """Print each key's id, role and pools."""
    from whyhire_db.stores.access import keys

    with connect().read() as conn:
        rows = [
            (
                *(key.id, key.name, key.role, ", ".join(key.pools or ["(all)"])),
                *(moment(key.created_at), key.revoked_at and moment(key.revoked_at)),
            )
            for key in keys.every(conn)
        ]
    print_rows(["Id", "Name", "Role", "Pools", "Created", "Revoked"], rows)


@command.command()
@click.argument("key")
def revoke(key: str) -> None:
    """End a key at once. KEY is its id, or the key itself."""
    from whyhire_db.stores.access import keys

    key_id = key.removeprefix("wh_").partition("_")[0]
    with connect().write() as conn:
        keys.revoke(conn, key_id, actor())
    click.echo(f"The key {key_id} is revoked.", err=True)
