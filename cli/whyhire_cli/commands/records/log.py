import json

import click

from whyhire_cli.service import admin
from whyhire_cli.terminal.tables import format_time, print_rows
from whyhire_service.log import read_log


@click.command()
@click.option("--pool", help="Only this pool's entries.")
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1))
def command(pool: str | None, limit: int) -> None:
    rows = (
        (format_time(entry.at), entry.actor, entry.action, entry.about, json.dumps(entry.detail))
        for entry, _ in read_log(admin(), pool, limit=limit)
    )
    print_rows(("When", "Who", "What", "Candidate's key", "Detail"), rows)
