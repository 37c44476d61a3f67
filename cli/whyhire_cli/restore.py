from pathlib import Path

import click

from whyhire_cli.service import actor, database_as_it_is


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Fill a new, empty database from a backup."""
    from whyhire_db.backups import restore

    with database_as_it_is() as db:
        restore(db, file, actor())
    click.echo(
        f"Restored {file}. Whatever was done after that backup is undone, so before you serve it:\n"
        "  - erase again the candidates who were erased since, and place again any legal hold\n"
        "  - revoke again the keys, accounts and letters that were revoked since\n"
        "  - have each ATS send its changes again, and read the results feed from its start"
    )
