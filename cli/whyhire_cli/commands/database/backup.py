from pathlib import Path

import click

from whyhire_cli.paths import OUT_FILE
from whyhire_cli.service import admin
from whyhire_service import backups


@click.command()
@click.argument("file", type=OUT_FILE)
def command(file: Path) -> None:
    backups.back_up(admin(migrate=False), file)
    click.echo(f"Wrote {file}. It holds candidates' personal data, and is not encrypted.")
