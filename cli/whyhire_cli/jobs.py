import json

import click

from whyhire_cli.listing import moment, print_rows
from whyhire_cli.service import actor, connect, reading, writing


@click.group()
def command() -> None:
    """Start, list, cancel and retry jobs."""


@command.command()
@click.argument("pool")
@click.argument("kind", type=click.Choice(["train", "audit", "rescore", "explain", "advise"]))
@click.option("--method", help="Of the explanations or the advice.")
@click.option("--wait/--no-wait", default=True, help="Whether to follow it and print its result.")
def start(pool: str, kind: str, method: str | None, wait: bool) -> None:
    """Queue a job on a whole pool. Needs a running worker."""
    from whyhire_cli.following import follow
    from whyhire_db.stores.results.advice import Options
    from whyhire_worker.dispatch import orders
    from whyhire_service.queue.requests import Training

    with writing(pool) as (conn, found):
        if kind == "train":
            job = orders.train(conn, found, actor(), Training(method=method))
        elif kind == "audit":
            job = orders.audit(conn, found, actor())
        elif kind == "advise":
            job = orders.score(conn, found, kind, actor(), advice=Options(method=method))
        else:
            job = orders.score(conn, found, kind, actor(), method=method)
    click.echo(json.dumps(follow(connect(), job, kind).result, indent=2) if wait else job.id)


@command.command("list")
@click.argument("pool")
@click.option("--state", type=click.Choice(["queued", "running", "done", "failed", "cancelled"]))
@click.option("--limit", default=30, show_default=True, type=click.IntRange(1))
def list_(pool: str, state: str | None, limit: int) -> None:
    """List a pool's jobs, newest first."""
    from whyhire_db.stores.jobs import jobs
    from whyhire_worker.dispatch.control import waiting_for

    with reading(pool) as (conn, found):
        rows = [
            (j.id, j.kind, j.state, f"{j.progress:.0%}", moment(j.created_at), note)
            for j in jobs.recent(conn, found.id, states=[state] if state else (), limit=limit)
            for note in [j.error or waiting_for(conn, j)]
        ]
    print_rows(("Job", "Kind", "State", "Progress", "Created", "Note"), rows)


@command.command()
@click.argument("job")
def cancel(job: str) -> None:
    """Stop a job. What it has stored so far stays."""
    from whyhire_db.stores.jobs import jobs
    from whyhire_worker.dispatch import control

    with connect().write() as conn:
        click.echo(control.cancel(conn, jobs.get(conn, job), actor()).state)


@command.command()
@click.argument("job")
def retry(job: str) -> None:
    """Queue a failed or cancelled job again."""
    from whyhire_db.stores.jobs import jobs
    from whyhire_worker.dispatch import control

    with connect().write() as conn:
        click.echo(control.retry(conn, jobs.get(conn, job), actor()).state)
