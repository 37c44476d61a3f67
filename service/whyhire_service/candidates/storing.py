"""Taking in specs, files and candidates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import sqlalchemy as sa

from whyhire.errors import ConflictError, IntakeError, RequestError
from whyhire.intake.record import read_id, read_record
from whyhire.records import Record
from whyhire.spec import Spec
from whyhire_db import arrivals
from whyhire_db.stores.jobs import files, jobs
from whyhire_db.stores.pools import log, models, pools
from whyhire_db.stores.results.advice import Options
from whyhire_db.arrivals import Arrival, Stored
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.candidates.profiles import Layout
from whyhire_db.stores.candidates.outcomes import Origin
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch.dispatcher import Dispatcher, submit
from whyhire_service.queue.requests import Importing, Scoring


@dataclass(frozen=True)
class Submission:
    """What a caller says of one candidate. Without `features`, the profile stays as it is."""

    id: str
    features: dict[str, object] | None = None
    protected: dict[str, object] | None = None
    contact: dict[str, object] | None = None
    outcome: object = None


@dataclass(frozen=True)
class Received:
    """A stored upload, under the id that its job will have."""

    job_id: str
    size: int


def put_spec(conn: sa.Connection, name: str, spec: Spec, actor: str) -> tuple[Pool, bool]:
    """The pool, and whether it is new. A changed spec takes effect through the next model."""
    if created := pools.create(conn, name, spec, actor):
        return created, True
    pool = pools.lock_exclusive(conn, pools.get(conn, name).id)
    if spec.model_dump_json() != pool.spec.model_dump_json():
        live = models.live(conn, pool)
        intake = pools.intake_spec(spec, live.card.spec if live else None)
        pools.update(
            conn, pool.id, spec=spec.model_dump_json(), intake_spec=intake.model_dump_json()
        )
        log.record(conn, actor, "pool.spec_changed", pool.id, spec=spec.dumps())
    return pools.by_id(conn, pool.id), False


def put_candidates(
    conn: sa.Connection, pool_id: int, submissions: Sequence[Submission], origin: Origin
) -> tuple[list[Stored], Job | None]:
    """Store all of them or none. New profiles get one job, if the pool has a live model."""
    pool, before = arrivals.hold(conn, pool_id, [read_id(given.id) for given in submissions])
    layout = Layout.of(pool.intake_spec)
    arrived = [_arrival(pool.intake_spec, layout, submission) for submission in submissions]
    if repeated := [id_ for id_, count in Counter(a.id for a in arrived).items() if count > 1]:
        raise RequestError(f"The id {repeated[0]!r} is given more than once. Send each once.")
    stored = arrivals.store(conn, pool, before, arrived, origin)
    about = stored[0].key if len(stored) == 1 else None
    changed = tuple(candidate.key for candidate in stored if candidate.changed)
    decisions = sum(arrival.outcome is not None for arrival in arrived)
    detail = {"profiles": len(changed), "outcomes": decisions}
    log.record(conn, origin.actor, "candidates.stored", pool.id, about, **detail)
    if not changed or pool.live_model_id is None:
        return stored, None
    request = Scoring(keys=changed, advice=Options())
    return stored, submit(conn, pool, "score", request, origin.actor, about=about)


def _arrival(spec: Spec, layout: Layout, given: Submission) -> Arrival:
    id_ = read_id(given.id)
    try:
        row = read_record(spec, given.features or {}, given.protected, given.contact, given.outcome)
    except IntakeError as error:
        raise IntakeError(f"Candidate {id_!r}: {error}") from None
    profile = None if given.features is None else layout.pack_one(row.features | row.context)
    return Arrival(id_, profile, row.protected, row.contact, row.outcome)


def start_import(
    dispatcher: Dispatcher, pool: Pool, stream: IO[bytes], request: Importing, actor: str
) -> Job:
    refuse_second_import(pool)
    return upload(dispatcher, pool, "import", stream, request, actor)


def upload(
    dispatcher: Dispatcher, pool: Pool, kind: str, stream: IO[bytes], request: Record, actor: str
) -> Job:
    """Store a file, then the job that reads it."""
    received = receive(dispatcher, pool, stream)
    with dispatcher.write() as conn:
        return submit_upload(conn, pool, kind, received, request, actor)


def receive(dispatcher: Dispatcher, pool: Pool, stream: IO[bytes]) -> Received:
    job_id = jobs.new_id()
    if not (size := files.receive(dispatcher.db, pool.id, job_id, files.UPLOAD, stream)):
        raise IntakeError("The file is empty.")
    return Received(job_id, size)


def submit_upload(
    conn: sa.Connection, pool: Pool, kind: str, file: Received, request: Record, actor: str
) -> Job:
    log.record(conn, actor, f"{kind}.requested", pool.id, job=file.job_id, bytes=file.size)
    return submit(conn, pool, kind, request, actor, job_id=file.job_id)


def refuse_second_import(pool: Pool) -> None:
    if pool.spec.id is None and pool.keys_issued:
        raise ConflictError(
            f"The pool {pool.name!r} has no id column, so its ids are row numbers, and a second "
            'file would overwrite other people. Set id = "COLUMN" in the spec of a new pool, and '
            "import both files there."
        )
