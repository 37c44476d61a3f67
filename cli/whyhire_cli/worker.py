import os

import click

from whyhire_cli.logs import start_logging
from whyhire_cli.service import connect


@click.command()
@click.option(
    "--queue",
    "queues",
    type=click.Choice(["single", "bulk", "train", "gpu"]),
    multiple=True,
    default=["single", "bulk", "train"],
    show_default=True,
    help="A queue to take jobs from. Repeat it for several.",
)
@click.option(
    "--processes", type=click.IntRange(1), default=1, show_default=True, help="Jobs at a time."
)
@click.option("--nice", is_flag=True, help="Let the machine's other processes go first.")
def command(queues: tuple[str, ...], processes: int, nice: bool) -> None:
    """Run a worker."""
    from whyhire_worker.app import run_worker

    start_logging()
    if nice:
        os.nice(15)
    dispatcher = connect()
    dispatcher.db.engine.dispose()  # a connection must not be shared with the forked children
    raise SystemExit(run_worker(dispatcher.settings, queues, processes))
