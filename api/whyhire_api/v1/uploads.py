"""Files as request bodies: candidates to import, and models trained elsewhere."""

import io
from hashlib import sha256
from typing import IO

import sqlalchemy as sa
from flask import Response, request
from pydantic import Field
from werkzeug.exceptions import BadRequest

from whyhire.errors import RequestError
from whyhire.intake.formats import MAX_BYTES
from whyhire.records import Record
from whyhire_api.bodies import Query
from whyhire_api.context import dispatcher
from whyhire_api.roles import Permission
from whyhire_api.routing import POOL, Routes
from whyhire_api.v1.job_replies import QUEUES_A_JOB, Job, queue
from whyhire_db.stores.jobs import files, jobs
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import intake
from whyhire_service.queue.requests import Importing, Training

MAX_MODEL_BYTES = 256 * 2**20
routes = Routes("uploads")
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_TAKES_A_FILE = QUEUES_A_JOB | {"requestBody": {"required": True, "content": _FILE}}


class ImportOptions(Query):
    automatic: bool = Field(False, description="The outcomes came from a rule, so never train")
    score_shown: bool | None = Field(None, description="Whether those who decided saw the scores")
    advice: bool | None = Field(None, description="By default, the pool's `bulk_advice`")
    train: bool = Field(False, description="Queue a training afterwards: the result's `next_job`")


@routes.serve(f"POST {POOL}/imports", Permission.STORE, Job, 202, extras=_TAKES_A_FILE)
def import_file(key: Key, pool: Pool, query: ImportOptions) -> Response:
    """Import candidates from a file, which is the body, under any content type"""
    return _upload(key, pool, "import", Importing(**dict(query)), MAX_BYTES)


@routes.serve(f"POST {POOL}/models", Permission.CONFIGURE, Job, 202, extras=_TAKES_A_FILE)
def import_model(key: Key, pool: Pool) -> Response:
    """Import and audit a CatBoost .cbm model, which is the body"""
    return _upload(key, pool, "import_model", Training(), MAX_MODEL_BYTES)


def _upload(key: Key, pool: Pool, kind: str, asked: Record, limit: int) -> Response:
    request.max_content_length = limit
    if request.mimetype != "multipart/form-data":
        stream = _Measured(request.stream, request.content_length)
    elif len(attached := [file for _, file in request.files.items(multi=True)]) == 1:
        stream = _Measured(attached[0].stream, None)
    else:
        raise RequestError("Attach one file, or send the file itself as the body.")
    file = intake.receive(dispatcher(), pool, io.BufferedReader(stream))
    submitted = False

    def add(conn: sa.Connection) -> jobs.Job:
        nonlocal submitted
        if kind == "import":
            intake.refuse_second_import(pool)
        job, submitted = intake.submit_upload(conn, pool, kind, file, asked, key.actor), True
        return job

    try:
        return queue(key, pool, add, stream.hash.digest())
    finally:
        if not submitted:  # a repeat or a refusal
            with dispatcher().write() as conn:
                files.delete(conn, file.job_id)


class _Measured(io.RawIOBase):
    """A body that is hashed as it is read, and that refuses to end early."""

    def __init__(self, source: IO[bytes], length: int | None) -> None:
        self.hash = sha256()
        self._source = source
        self._left = length or 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._source.read(len(buffer))
        if not data and self._left > 0:
            raise BadRequest("The body is shorter than its Content-Length.")
        self._left -= len(data)
        self.hash.update(data)
        buffer[: len(data)] = data
        return len(data)
