from typing import get_args

import click

from whyhire_cli.service import admin
from whyhire_cli.terminal.tables import format_time, print_rows
from whyhire_service import keys
from whyhire_service.records import Role

command = click.Group()


@command.command()
@click.option("--role", required=True, type=click.Choice(get_args(Role)))
@click.option(
    "--pool", "pools", multiple=True, help="Limit it to this pool. Repeat it for several."
)
@click.option("--name", default="", help="What it is for. The log shows this.")
def create(role: Role, pools: tuple[str, ...], name: str) -> None:
    """Print a new key. It cannot be shown again."""
    _, secret = keys.create_key(admin(), role, pools or None, name)
    click.echo(secret)


@command.command("list")
def list_() -> None:
    """Print each key's id, role and pools."""
    rows = (
        (
            *(key.id, key.name, key.role, ", ".join(key.pools or ["(all)"])),
            *(format_time(key.created_at), key.revoked_at and format_time(key.revoked_at)),
        )
        for key in keys.list_keys(admin())
    )
    print_rows(["Id", "Name", "Role", "Pools", "Created", "Revoked"], rows)


@command.command()
@click.argument("key")
def revoke(key: str) -> None:
    """End a key at once. KEY is its id, or the key itself."""
    key_id = key.removeprefix("wh_").partition("_")[0]
    keys.revoke_key(admin(), key_id)
    click.echo(f"The key {key_id} is revoked.", err=True)
