"""Waiting for a job in the terminal, with a progress bar."""

import time
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from whyhire.errors import WhyhireError
from whyhire_service import jobs
from whyhire_service.context import Context
from whyhire_service.records import Job

_POLL_SECONDS = 0.05


def follow(
    ctx: Context, job: Job, title: str, each_second: Callable[[], None] = lambda: None
) -> Job:
    """The job once it is done. Raises with its reason if it fails or is cancelled."""
    columns = (
        TextColumn("{task.description:<22}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[stage]}", style="dim", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar, chore_due = progress.add_task(title, total=1, stage=""), time.monotonic() + 1
        while not job.finished:
            time.sleep(_POLL_SECONDS)
            status = jobs.get_job(ctx, job.id)
            job = status.job
            stage = "" if job.finished else status.blocked_reason or job.stage or ""
            progress.update(bar, completed=job.progress, stage=stage)
            if time.monotonic() > chore_due:
                each_second()
                chore_due = time.monotonic() + 1
    if job.state != "done":
        raise WhyhireError(job.error or f"The job {job.id} was cancelled.")
    return job
