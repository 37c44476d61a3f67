"""Taking in files: of candidates, and of models that were trained elsewhere."""

from collections import Counter
from collections.abc import Iterable
from itertools import repeat
from typing import IO, Any

import sqlalchemy as sa

from whyhire.errors import ConflictError, IntakeError
from whyhire.intake.batches import Batch
from whyhire.records import Record
from whyhire.spec import Spec
from whyhire_db.stores.candidates.profiles import Layout
from whyhire_db.stores.index import candidates, files, jobs, pools
from whyhire_service.candidates.decisions import Origin
from whyhire_service.candidates.storing import Facts, Writer
from whyhire_service.context import Context, Permission, requires
from whyhire_service.jobs import queue_once
from whyhire_service.queue.requests import Importing, Training
from whyhire_service.queue.submit import submit
from whyhire_service.records import Job, Pool, Rejection


@requires(Permission.STORE)
def import_file(ctx: Context, pool_name: str, stream: IO[bytes], request: Importing) -> Job:
    return _upload(ctx, pool_name, "import", stream, request)


@requires(Permission.CONFIGURE)
def import_model(ctx: Context, pool_name: str, stream: IO[bytes]) -> Job:
    return _upload(ctx, pool_name, "import_model", stream, Training())


def _upload(ctx: Context, pool_name: str, kind: str, stream: IO[bytes], request: Record) -> Job:
    """Store a file, then the job that reads it."""
    with ctx.read() as conn:
        pool = ctx.pool(conn, pool_name)
    job_id, size = receive(ctx, pool.id, stream)

    def effect(conn: sa.Connection) -> Job:
        if kind == "import":
            refuse_second_import(pools.by_id(conn, pool.id))
        return submit_upload(conn, ctx, pool, kind, job_id, size, request)

    job = None
    try:
        return (job := queue_once(ctx, effect))
    finally:
        if job is None or job.id != job_id:  # a refusal or a repeat
            with ctx.write() as conn:
                files.delete_orphan(conn, job_id)


def receive(ctx: Context, pool_id: int | None, stream: IO[bytes]) -> tuple[str, int]:
    """Store an upload. Returns the id that its job will have, and its size."""
    job_id = jobs.new_id()
    if not (size := files.receive(ctx.service.db, pool_id, job_id, files.UPLOAD, stream)):
        raise IntakeError("The file is empty.")
    return job_id, size


def submit_upload(
    conn: sa.Connection,
    ctx: Context,
    pool: Pool,
    kind: str,
    job_id: str,
    size: int,
    request: Record,
) -> Job:
    options = request.model_dump(exclude_defaults=True)
    ctx.log(conn, f"{kind}.requested", pool.id, job=job_id, bytes=size, **options)
    return submit(conn, pool, kind, request, ctx.actor.name, job_id=job_id)


def refuse_second_import(pool: Pool) -> None:
    if pool.spec.id is None and pool.keys_issued:
        raise ConflictError(
            f"The pool {pool.name!r} has no id column, so its ids are row numbers, and a second "
            'file would overwrite other people. Set id = "COLUMN" in the spec of a new pool, and '
            "import both files there."
        )


def read_facts(batch: Batch, spec: Spec) -> list[Facts]:
    table = batch.table

    def cells(name: str | None) -> list[Any]:
        return table[name].to_numpy(object, na_value=None).tolist()

    def records(names: dict[str, str | None]) -> Iterable[dict[str, Any]]:
        present = {key: cells(name) for key, name in names.items() if name in table}
        rows = zip(*present.values(), strict=True) if present else repeat((), len(table))
        return (dict(zip(present, row, strict=True)) for row in rows)

    ids = table.index.tolist()
    layout, column = Layout.of(spec, set(table.columns)), spec.outcome.column
    return list(
        map(
            Facts,
            ids,
            repeat(layout),
            layout.pack(table),
            records({name: name for name in spec.protected}),
            records(dict(spec.contact)),
            cells(column) if column in table else repeat(None),
            batch.outcome_words,
            map(batch.declined.get, ids, repeat(())),
        )
    )


def store_batch(
    conn: sa.Connection, job: Job, pool: Pool, request: Importing, batch: Batch, rows: list[Facts]
) -> tuple[Counter[str], list[int]]:
    """Store part of a file, less anyone who has been erased. The caller has the intake lock.

    Returns its counts, and the keys of the new profiles.
    """
    ids = [*(facts.id for facts in rows), *(p.id for p in batch.problems if p.id)]
    erased = candidates.erased_among(conn, pool, ids)
    rows = [facts for facts in rows if facts.id not in erased]
    origin = Origin("import", request.automatic, request.score_shown, None, request.correction)
    writer = Writer(conn, pool, origin, job.actor)
    stored = writer.store(rows)
    bad = [
        Rejection(p.row, p.column, p.redacted, p.id) for p in batch.problems if p.id not in erased
    ]
    files.reject(conn, job.id, bad)
    files.add_conflicts(conn, job.id, writer.conflicts)
    rejected = len({rejection.row for rejection in bad})
    writer.counts.update(
        rows=len(batch.rows),
        rejected=rejected,
        erased=len(batch.rows) - len(rows) - rejected,
        conflicts=len(writer.conflicts),
        outcomes=sum(facts.positive is not None for facts in rows),
    )
    return writer.counts, sorted(entry.key for entry in stored if entry.changed)
