import json

import click

from whyhire_cli.listing import moment, print_rows
from whyhire_cli.service import connect


@click.command()
@click.option("--pool", help="Only this pool's entries.")
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1))
def command(pool: str | None, limit: int) -> None:
    """Show who did what, newest first."""
    from whyhire_db.stores.pools import log, pools

    with connect().read() as conn:
        entries = log.entries(conn, pools.get(conn, pool).id if pool else None, limit=limit)
    rows = ((moment(e.at), e.actor, e.action, e.about, json.dumps(e.detail)) for e in entries)
    print_rows(("When", "Who", "What", "Candidate's key", "Detail"), rows)
