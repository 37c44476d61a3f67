"""What an operator does to an installation, done in this process."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from click.testing import CliRunner

from tests.service import Service
from whyhire_cli.main import main
from whyhire_service.settings import Settings
from whyhire_worker import scheduler
from whyhire_worker.outbound.chores import send_callbacks, send_webhooks


@contextmanager
def opened(home, database_url, broker_url=None):
    """The installation at this URL, migrated."""
    service = Service(Settings(home=home, database_url=database_url, broker_url=broker_url))
    try:
        yield service
    finally:
        service.app.db.engine.dispose()


def scheduler_pass(service):
    """Each of the scheduler's chores once, except those that send something out."""
    for chore in scheduler.CHORES:
        if chore not in (send_webhooks, send_callbacks):
            scheduler.run_chore(service.app, chore)


def invoke(environment, *arguments):
    """Run `whyhire` with these variables, and insist that it succeeds."""
    line = list(map(str, arguments))
    result = CliRunner().invoke(main, line, env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def cli(service, *arguments):
    return invoke(service.environment, *arguments)


def with_worker(service, action, *arguments):
    """Do something that waits for a job, while this thread runs the jobs."""
    with ThreadPoolExecutor(1) as threads:
        doing = threads.submit(action, *arguments)
        while wait([doing], timeout=0.05).not_done:
            service.drain()
    return doing.result()


def restore(home, database_url, backup, *options):
    """`whyhire restore`, into a database that nothing has opened."""
    where = {"WHYHIRE_HOME": str(home), "WHYHIRE_DATABASE_URL": database_url}
    return invoke(where | {"WHYHIRE_BROKER_URL": ""}, "restore", backup, *options)
