import click

from whyhire_cli.service import admin
from whyhire_service import installation

_NEEDED = ("single", "bulk", "train", "scheduler")


@click.command()
@click.argument("roles", nargs=-1, type=click.Choice([*_NEEDED, "gpu"]))
@click.option("--here", is_flag=True, help="Count only this machine's or container's processes.")
def command(roles: tuple[str, ...], here: bool) -> None:
    """Fail unless each queue's workers and the scheduler are running.

    By default it checks all but the gpu queue.
    """
    ctx = admin(migrate=False)
    live = installation.live_workers(ctx, here=here)
    if closed := installation.closed_reason(ctx):
        click.echo(closed, err=True)
    for role in roles or _NEEDED:
        click.echo(f"{role}\t{live.get(role, 0)} running")
    if missing := [role for role in roles or _NEEDED if role not in live]:
        raise click.ClickException(
            f"No sign of life for {installation.SILENCE} seconds from: {', '.join(missing)}."
        )
