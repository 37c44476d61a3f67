"""`whyhire`, with jobs that kill their own process at the worst moments."""

import os
import signal
import time
from functools import partial
from pathlib import Path

from pydantic import BaseModel


class Sabotage(BaseModel):
    poison: int  # an "explain" job about this candidate's key kills every process that takes it
    one_in: int  # first attempts die on each side of their commit
    chunk: int  # candidates
    dawdle: float  # seconds added to a chunk, so that the re-score lasts through every fault
    storming: Path  # the last two happen while this file exists


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def arrange(plan):
    from whyhire_db.engine import after_commit
    from whyhire_service.queue import submit
    from whyhire_worker.runner import Run
    from whyhire_worker.tasks import importing, scoring

    work, finish, store = scoring.work, Run.finish, importing._store

    def sabotaged_work(attempt, request):
        if attempt.job.kind == "explain" and attempt.job.about == plan.poison:
            die()
        if attempt.job.kind == "chunk" and plan.storming.exists():
            time.sleep(plan.dawdle)
        work(attempt, request)

    def sabotaged_finish(attempt, conn, *arguments):
        finish(attempt, conn, *arguments)
        if attempt.job.attempt == 1 and plan.storming.exists():
            fates = {0: die, 1: partial(after_commit, conn, die)}
            fates.get(int(attempt.job.id, 16) % plan.one_in, lambda: None)()

    def sabotaged_store(attempt, *arguments):
        counts = store(attempt, *arguments)
        if attempt.job.attempt == 1 and counts["rows"] > plan.chunk:
            die()
        return counts

    scoring.work, Run.finish = sabotaged_work, sabotaged_finish
    importing._store = sabotaged_store
    submit.CHUNK = submit.SLOW_CHUNK = importing.BATCH = plan.chunk


if __name__ == "__main__":
    from whyhire_cli.main import main

    os.environ["OMP_NUM_THREADS"] = "1"
    arrange(Sabotage.model_validate_json(os.environ["SABOTAGE"]))
    main()
