import click

from whyhire_cli.logs import start_logging
from whyhire_cli.service import connect


@click.command()
def command() -> None:
    """Run the scheduler, which also recovers lost jobs."""
    from whyhire_worker.scheduler import run_scheduler

    start_logging()
    run_scheduler(connect().settings)
