from pathlib import Path

import click

from whyhire_cli.paths import FILE
from whyhire_cli.service import admin
from whyhire_cli.terminal.tables import format_time
from whyhire_service import backups

_CLOSED = """\
The service is closed, because what was done after that backup is not known. Every key, session,
invitation and letter link is revoked. Before `whyhire open`:
  - erase again the candidates and pools that were erased since (`candidates erase`, `pools delete`)
  - place or lift again the legal holds that changed since (`candidates hold`)
  - disable or reset the accounts whose access or password changed since (`users list`)
After it, create new keys, renew the letter links, and resume the webhooks that are still wanted."""


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--replay-from",
    metavar="SOURCE",
    help="The old database's URL or SQLite file, or a later backup. Its erasures, holds and "
    "revocations are applied. Without it, the service stays closed until `whyhire open`.",
)
def command(file: Path, replay_from: str | None) -> None:
    replay = backups.restore(admin(migrate=False), file, replay_from)
    click.echo(f"Restored {file}.")
    if replay is None:
        click.echo(_CLOSED)
    else:
        click.echo(f"The service is open. Replayed, up to {format_time(replay.until)}:")
        changes = [f"  {what}: {count:,}" for what, count in replay.counts.items() if count]
        click.echo("\n".join(changes) or "  no erasure, hold or revocation since the backup")
        if replay.holds_left:
            click.echo(
                f"Legal holds on candidates who came after the backup: {replay.holds_left:,}. "
                "Place them again when those candidates are back."
            )
    click.echo(
        "All other changes since the backup are undone. Check each pool's settings, and have each "
        "ATS send its changes again and read the results feed from its start."
    )
