import os

import click

from whyhire_cli.service import actor, connect


@click.group()
def command() -> None:
    """Invite, list, reset and disable the people who can sign in."""


@command.command()
@click.argument("email")
@click.option("--role", required=True, type=click.Choice(["admin", "recruiter", "auditor"]))
def invite(email: str, role: str) -> None:
    """Add an account, and print the one-time link that sets its password."""
    from whyhire_db.stores.access import accounts

    with connect().write() as conn:
        token = accounts.invite(conn, email, role, actor())
    _print_link(token)


@command.command("list")
def list_() -> None:
    """Print each account's email, role and status."""
    from whyhire_db.stores.access import accounts

    with connect().read() as conn:
        for user in accounts.every(conn):
            click.echo(f"{user.email}\t{user.role}\t{user.status}")


@command.command()
@click.argument("email")
def reset(email: str) -> None:
    """End an account's password and sessions, and print a new link."""
    from whyhire_db.stores.access import accounts

    with connect().write() as conn:
        token = accounts.reset(conn, accounts.get(conn, email), actor())
    _print_link(token)


@command.command()
@click.argument("email")
def disable(email: str) -> None:
    """Sign a person out and keep them out, until the account is reset."""
    from whyhire_db.stores.access import accounts

    with connect().write() as conn:
        accounts.disable(conn, accounts.get(conn, email), actor())
    click.echo(f"{email} is disabled.", err=True)


def _print_link(token: str) -> None:
    from whyhire_db.stores.access.accounts import LINK_DAYS

    address = os.environ.get("WHYHIRE_PUBLIC_URL") or "http://127.0.0.1:8000"
    click.echo(f"{address.rstrip('/')}/join/{token}")
    click.echo(f"Send this link to its owner. It works once, within {LINK_DAYS} days.", err=True)
