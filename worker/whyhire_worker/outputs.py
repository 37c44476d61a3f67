"""One attempt at one job, as the code of its kind sees it."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, BinaryIO

import sqlalchemy as sa

from whyhire_db.stores.jobs import files, jobs
from whyhire_db import ledger
from whyhire_db.stores.pools import pools
from whyhire_db.bulk import Ids, compact
from whyhire_db.engine import after_commit
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.jobs.jobs import Claim
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.statements import Reply
from whyhire_worker.dispatch.dispatcher import Dispatcher, add, draft
from whyhire_service.queue.requests import Scoring

# Candidates in a chunk: under a tenth of a second of writing, which is how long others may wait.
CHUNK = 25_000
SLOW_CHUNK = 1_000


class StartOverError(Exception):
    """The pool changed under this attempt, so the job goes back in its queue, or to another."""

    def __init__(self, queue: str | None = None) -> None:
        self.queue = queue


@dataclass(frozen=True)
class Run:
    dispatcher: Dispatcher
    claim: Claim

    @property
    def job(self) -> Job:
        return self.claim.job

    @property
    def pool_id(self) -> int:
        assert self.job.pool_id is not None
        return self.job.pool_id

    def pool(self) -> Pool:
        with self.dispatcher.read() as conn:
            return pools.by_id(conn, self.pool_id)

    def report(self, stage: str, progress: float) -> None:
        """Say how far the job is. This is also where a cancelled job stops."""
        with self.dispatcher.write() as conn:
            ledger.update(conn, self.job, stage=stage, progress=progress)

    def finish(self, conn: sa.Connection, result: dict[str, Any], computed: int = 0) -> None:
        """Call this once, last, in the transaction that stores the job's work."""
        after_commit(conn, partial(self._tell, ledger.finish(conn, self.job, result, computed)))

    def _tell(self, steps: list[Reply]) -> None:
        for job_id, state in (row for step in steps for row in step.rows):
            if state == "done":
                self.dispatcher.endings.tell(job_id)

    def share_out(
        self,
        conn: sa.Connection,
        pool: Pool,
        model: Version,
        keys: Ids,
        request: Scoring,
        weight: float,
    ) -> None:
        """Queue chunks that score these candidates. The job is done when they all are."""
        quick = model.card.exact and request.method in (None, "exact") and request.advice is None
        size = CHUNK if quick else SLOW_CHUNK
        pinned = request.model_copy(update={"keys": None, "span": None, "model_id": model.id})
        first, chunks = draft(conn, pool, "chunk", pinned, self.job.actor), []
        for start in range(0, len(keys), size):
            part = keys[start : start + size]
            chunk = replace(
                first,
                id=jobs.new_id(),
                parent_id=self.job.id,
                request=(first.request or {}) | _selection(part),
                weight=weight * len(part) / len(keys),
            )
            chunks.append(chunk)
        ledger.expect_children(conn, self.job, len(chunks))
        add(conn, chunks)

    @contextmanager
    def upload(self) -> Iterator[BinaryIO]:
        """The job's upload, in a file that has no name, so that a crash leaves no copy."""
        with _spooled(files.pieces(self.dispatcher.db, self.job.id, files.UPLOAD)) as file:
            yield file

    def finish_with_file(
        self, before: Pool, name: str, pieces: Iterable[bytes], **result: Any
    ) -> None:
        """End the job with an output that was made from the pool as it was `before`."""
        with self.dispatcher.write() as conn:
            ledger.update(conn, self.job, stage=None)
            files.delete(conn, self.job.id)
        with _spooled(pieces) as file:
            files.receive(self.dispatcher.db, before.id, self.job.id, name, file)
        with self.dispatcher.write() as conn:
            if pools.lock_shared(conn, before.id).erasures != before.erasures:
                raise StartOverError
            self.finish(conn, result | {"files": [name]})


@contextmanager
def _spooled(pieces: Iterable[bytes]) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as file:
        file.writelines(pieces)
        file.seek(0)
        yield file


def _selection(keys: Sequence[int]) -> dict[str, object]:
    keys = keys if isinstance(keys, range) else compact(keys)
    if isinstance(keys, range):
        return {"span": (keys.start, keys.stop)}
    return {"keys": keys}
