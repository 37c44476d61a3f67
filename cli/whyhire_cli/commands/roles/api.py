import os
import shutil
import tempfile

import click

from whyhire_cli.processes.logs import start_logging
from whyhire_cli.service import prepare_role
from whyhire_service.context import Service


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option(
    "--processes", type=click.IntRange(1), default=2, show_default=True, help="Server processes."
)
def command(host: str, port: int, processes: int) -> None:
    start_logging()
    settings = prepare_role()
    # The processes add up their metrics in this folder. The library reads its name on import.
    folder = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="whyhire-metrics-")
    master = os.getpid()
    try:
        from whyhire_api.app import create_app
        from whyhire_api.server import Server

        create_app(Service(settings))  # so that a bad setting is reported here, once
        Server(lambda: create_app(Service(settings)), host, port, processes).run()
    finally:
        if os.getpid() == master:
            shutil.rmtree(folder)
