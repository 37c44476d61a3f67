import os

import click

from whyhire_cli.processes.logs import start_logging
from whyhire_cli.service import prepare_role
from whyhire_worker.app import run_worker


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
    start_logging()
    if nice:
        os.nice(15)
    raise SystemExit(run_worker(prepare_role(), queues, processes))
