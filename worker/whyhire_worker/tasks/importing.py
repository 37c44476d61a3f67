"""Reading an uploaded file into a pool, a batch at a time.

Each batch is committed with a checkpoint and with the chunks that score it, so the workers share
the scoring while the file is still being read, and a crash loses one batch at most. The checkpoint
counts rows, because another release, or another spec, may cut the file into other batches.
"""

from collections import Counter

import sqlalchemy as sa

from whyhire.errors import IntakeError
from whyhire.intake.batches import Batch, read_batches
from whyhire.spec import Spec
from whyhire_db.stores.index import files, jobs, models, pools
from whyhire_service import imports
from whyhire_service.candidates.storing import required_features
from whyhire_service.queue.backfill import bulk_scoring, ensure_scored_within
from whyhire_service.queue.requests import Importing, Training
from whyhire_service.queue.submit import enqueue_chunks, submit
from whyhire_worker.job_files import open_upload
from whyhire_worker.runner import Run, StartOverError

BATCH = 10_000
_READING = 0.7  # of the progress bar, when there is a model to score with
_READ = ("created", "updated", "unchanged", "erased")
_COUNTS = (
    *_READ,
    *("outcomes", "rejected", "conflicts", "withdrawn", "marked_automatic"),
    "changed_after_decision",
)


def work(run: Run, request: Importing) -> None:
    with run.service.read() as conn:
        pool = pools.by_id(conn, run.pool_id)
        spec, required = pool.intake_spec, required_features(conn, pool)
        counts = Counter(jobs.get(conn, run.job.id).checkpoint or {})
    with open_upload(run) as file:
        for batch in read_batches(file, spec, BATCH, skip=counts["rows"], required=required):
            counts = _store(run, request, spec, batch, counts)
    result: dict[str, object] = {name: counts[name] for name in _COUNTS}
    with run.service.write() as conn:
        pool = pools.lock_shared(conn, run.pool_id)
        if not any(counts[name] for name in _READ):
            raise IntakeError(_nothing_read(conn, run.job.id, counts["rejected"]))
        files.delete(conn, run.job.id)
        ensure_scored_within(conn, run.job, pool, bulk_scoring(pool, request.advice))
        if request.train:
            training = Training(advice=request.advice)
            result["next_job"] = submit(conn, pool, "train", training, run.job.actor).id
        run.finish(conn, result)


def _nothing_read(conn: sa.Connection, job_id: str, rows: int) -> str:
    text = f"None of the file's {rows:,} rows could be read."
    for first in files.rejections(conn, job_id, limit=1):
        column = f", column {first.column!r}" if first.column else ""
        text += f" The first is row {first.row}{column}: {first.reason}"
    return text


def _store(
    run: Run, request: Importing, spec: Spec, batch: Batch, before: Counter[str]
) -> Counter[str]:
    rows, share = imports.read_facts(batch, spec), len(batch.rows) / batch.total
    with run.service.write() as conn:
        pool = pools.lock_shared(conn, run.pool_id, intake=True)
        if pool.intake_spec != spec:
            raise StartOverError
        if not before["rows"]:
            imports.refuse_second_import(pool)
        counts, changed = imports.store_batch(conn, run.job, pool, request, batch, rows)
        if changed and (model := models.live(conn, pool)):
            scoring = bulk_scoring(pool, request.advice)
            enqueue_chunks(conn, run.job, pool, model, changed, scoring, share * (1 - _READING))
            share *= _READING
        jobs.advance(conn, run.job, share, stage="Importing", checkpoint=dict(before + counts))
    return before + counts
