import json
from typing import Literal, get_args

import click

from whyhire_cli.service import admin
from whyhire_cli.terminal.progress import follow
from whyhire_cli.terminal.tables import format_time, print_rows
from whyhire_service import jobs, orders
from whyhire_service.queue.requests import Training
from whyhire_service.records import Options, State

Kind = Literal["train", "audit", "rescore", "explain", "advise"]

command = click.Group()


@command.command()
@click.argument("pool")
@click.argument("kind", type=click.Choice(get_args(Kind)))
@click.option("--method", help="Of the explanations or the advice.")
@click.option("--wait/--no-wait", default=True, help="Whether to follow it and print its result.")
def start(pool: str, kind: Kind, method: str | None, wait: bool) -> None:
    """Queue a job on a whole pool. Needs a running worker."""
    ctx = admin()
    if kind == "train":
        job = orders.train(ctx, pool, Training(method=method))
    elif kind == "audit":
        job = orders.audit(ctx, pool)
    elif kind == "advise":
        job = orders.score(ctx, pool, kind, advice=Options(method=method))
    else:
        job = orders.score(ctx, pool, kind, method=method)
    click.echo(json.dumps(follow(ctx, job, kind).result, indent=2) if wait else job.id)


@command.command("list")
@click.argument("pool")
@click.option("--state", type=click.Choice(get_args(State)))
@click.option("--limit", default=30, show_default=True, type=click.IntRange(1))
def list_(pool: str, state: str | None, limit: int) -> None:
    """List a pool's jobs, newest first."""
    rows = (
        (job.id, job.kind, job.state, f"{job.progress:.0%}", format_time(job.created_at), note)
        for status in jobs.list_jobs(admin(), pool, states=[state] if state else (), limit=limit)
        for job, note in [(status.job, status.job.error or status.blocked_reason)]
    )
    print_rows(("Job", "Kind", "State", "Progress", "Created", "Note"), rows)


@command.command()
@click.argument("job")
def cancel(job: str) -> None:
    """Stop a job. What it has stored so far stays."""
    click.echo(jobs.cancel_job(admin(), job).job.state)


@command.command()
@click.argument("job")
def retry(job: str) -> None:
    """Queue a failed or cancelled job again."""
    click.echo(jobs.retry_job(admin(), job).state)
