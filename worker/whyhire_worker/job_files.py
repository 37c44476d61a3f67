"""A running job's upload and its output file."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from whyhire_db.stores.index import files, jobs, pools
from whyhire_service.records import Pool
from whyhire_worker.runner import Run, StartOverError


def open_upload(run: Run) -> AbstractContextManager[BinaryIO]:
    return files.spooled(files.pieces(run.service.db, run.job.id, files.UPLOAD))


def finish_with_file(
    run: Run, before: Pool, name: str, pieces: Iterable[bytes], **result: Any
) -> None:
    """End the job with an output that was made from the pool as it was `before`."""
    with run.service.write() as conn:
        jobs.update(conn, run.job, stage=None)
        files.delete(conn, run.job.id)
    with files.spooled(pieces) as file:
        files.receive(run.service.db, before.id, run.job.id, name, file)
    with run.service.write() as conn:
        if pools.lock_shared(conn, before.id).erasures != before.erasures:
            raise StartOverError
        run.finish(conn, result | {"files": [name]})
