from pathlib import Path

import click

from whyhire_cli.service import actor, database_as_it_is


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Copy the whole database to a file, while the service runs."""
    from whyhire_db.backups import back_up

    file.parent.mkdir(parents=True, exist_ok=True)
    with database_as_it_is() as db:
        back_up(db, file, actor())
    click.echo(f"Wrote {file}. It holds candidates' personal data, and is not encrypted.")
