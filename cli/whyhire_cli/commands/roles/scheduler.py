import click

from whyhire_cli.processes.logs import start_logging
from whyhire_cli.service import prepare_role
from whyhire_worker.scheduler import run_scheduler


@click.command()
def command() -> None:
    start_logging()
    run_scheduler(prepare_role())
