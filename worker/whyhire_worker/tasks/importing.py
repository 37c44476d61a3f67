"""Reading an uploaded file into a pool, a batch at a time.

Each batch is committed with a checkpoint and with the chunks that score it, so the workers share
the scoring while the file is still being read, and a crash loses one batch at most. The checkpoint
counts rows, because another release, or another spec, may cut the file into other batches.
"""

from collections import Counter

from whyhire.errors import IntakeError
from whyhire.intake.batches import Batch, read_batches
from whyhire.spec import Spec
from whyhire_db import arrivals, ledger
from whyhire_db.stores.jobs import files, jobs
from whyhire_db.stores.pools import models, pools
from whyhire_db.stores.results.advice import in_bulk
from whyhire_db.stores.jobs.files import Rejection
from whyhire_db.stores.candidates.outcomes import Origin
from whyhire_worker.dispatch.dispatcher import submit
from whyhire_worker.dispatch.intake import refuse_second_import
from whyhire_service.queue.requests import Importing, Scoring, Training
from whyhire_worker.runner import Run, StartOverError

BATCH = 10_000
_READING = 0.7  # of the progress bar, when there is a model to score with
_COUNTS = ("created", "updated", "unchanged", "outcomes", "rejected")


def work(run: Run, request: Importing) -> None:
    with run.dispatcher.read() as conn:
        spec = pools.by_id(conn, run.pool_id).intake_spec
        counts = Counter(jobs.get(conn, run.job.id).checkpoint or {})
    with run.upload() as file:
        for batch in read_batches(file, spec, BATCH, skip=counts["rows"]):
            counts = _store(run, request, spec, batch, counts)
    result: dict[str, object] = {name: counts[name] for name in _COUNTS}
    with run.dispatcher.write() as conn:
        if counts["rejected"] and not counts["created"] + counts["updated"] + counts["unchanged"]:
            first = files.rejections(conn, run.job.id, limit=1)[0]
            raise IntakeError(
                f"None of the file's {counts['rejected']:,} rows could be read. "
                f"The first is row {first.row}, column {first.column!r}: {first.reason}"
            )
        files.delete(conn, run.job.id)
        if request.train:
            pool, training = pools.by_id(conn, run.pool_id), Training(advice=request.advice)
            result["next_job"] = submit(conn, pool, "train", training, run.job.actor).id
        run.finish(conn, result)


def _store(
    run: Run, request: Importing, spec: Spec, batch: Batch, before: Counter[str]
) -> Counter[str]:
    arrived, share = arrivals.from_table(batch.table, spec), len(batch.rows) / batch.total
    origin = Origin(run.job.actor, "import", request.automatic, request.score_shown)
    with run.dispatcher.write() as conn:
        pool, known = arrivals.hold(conn, run.pool_id, [arrival.id for arrival in arrived])
        if pool.intake_spec != spec:
            raise StartOverError
        if not before["rows"]:
            refuse_second_import(pool)
        stored = arrivals.store(conn, pool, known, arrived, origin)
        rejections = [Rejection(p.row, p.column, p.reason, p.id) for p in batch.problems]
        files.reject(conn, run.job.id, rejections)
        counts = before + Counter(
            "created" if s.created else "updated" if s.changed else "unchanged" for s in stored
        )
        counts.update(
            rows=len(batch.rows),
            rejected=len({rejection.row for rejection in rejections}),
            outcomes=sum(arrival.outcome is not None for arrival in arrived),
        )
        changed = sorted(candidate.key for candidate in stored if candidate.changed)
        if changed and (model := models.live(conn, pool)):
            scoring = Scoring(advice=in_bulk(pool, request.advice))
            run.share_out(conn, pool, model, changed, scoring, share * (1 - _READING))
            share *= _READING
        ledger.advance(conn, run.job, share, stage="Importing", checkpoint=dict(counts))
    return counts
