import click

from whyhire_cli.service import admin
from whyhire_service import accounts
from whyhire_service.context import Context

command = click.Group()


@command.command()
@click.argument("email")
@click.option("--role", required=True, type=click.Choice(accounts.ROLES))
def invite(email: str, role: str) -> None:
    """Add an account, and print the one-time link that sets its password."""
    ctx = admin()
    _print_link(ctx, accounts.invite(ctx, email, role))


@command.command("list")
def list_() -> None:
    """Print each account's email, role and status."""
    for user in accounts.list_users(admin()):
        click.echo(f"{user.email}\t{user.role}\t{user.status}")


@command.command()
@click.argument("email")
def reset(email: str) -> None:
    """End an account's password and sessions, and print a new link."""
    ctx = admin()
    _print_link(ctx, accounts.reset(ctx, email))


@command.command()
@click.argument("email")
def disable(email: str) -> None:
    """Sign a person out and keep them out, until the account is reset."""
    accounts.disable(admin(), email)
    click.echo(f"{email} is disabled.", err=True)


def _print_link(ctx: Context, token: str) -> None:
    address = ctx.service.settings.public_url or "http://127.0.0.1:8000"
    click.echo(f"{address.rstrip('/')}/join/{token}")
    days = accounts.LINK_DAYS
    click.echo(f"Send this link to its owner. It works once, within {days} days.", err=True)
