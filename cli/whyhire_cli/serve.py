import socket
import time
from contextlib import suppress
from importlib.util import find_spec

import click

from whyhire.errors import RequestError
from whyhire_cli.service import connect
from whyhire_cli.supervisor import Supervisor


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option(
    "--bulk-workers",
    type=click.IntRange(1),
    help="Processes for bulk work [default: up to 4 cores].",
)
def command(host: str, port: int, bulk_workers: int | None) -> None:
    """Run the API, the pages, the workers and the scheduler here."""
    from whyhire.threads import thread_count
    from whyhire_db.accounts import first_admin_token

    _refuse_busy_port(host, port)
    with connect().write() as conn:
        token = first_admin_token(conn)
    roles = [
        ["api", f"--host={host}", f"--port={port}"],
        ["worker", "--queue=single"],
        [
            "worker",
            "--queue=bulk",
            "--nice",
            f"--processes={bulk_workers or min(thread_count(), 4)}",
        ],
        ["worker", "--queue=train", "--nice"],
        ["scheduler"],
        *([["worker", "--queue=gpu"]] if find_spec("torch") else []),
    ]
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    with suppress(KeyboardInterrupt), Supervisor(roles) as supervisor:
        while not _answers(host, port):
            supervisor.check()
            time.sleep(0.1)
        click.echo(f"whyhire is at {address}. Press Ctrl-C to stop.")
        if token:
            click.echo(f"Create the admin account with this one-time link: {address}/join/{token}")
        while True:
            supervisor.check()
            time.sleep(0.5)


def _refuse_busy_port(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise RequestError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port."
        ) from None


def _answers(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False
