"""Files as request bodies: candidates to import, and models trained elsewhere."""

from flask import Response
from pydantic import Field

from whyhire.intake.formats import MAX_BYTES
from whyhire_api.bodies import Query, request
from whyhire_api.routing import POOL, Routes
from whyhire_api.v1.candidates import CORRECTION
from whyhire_api.v1.job_replies import QUEUES_A_JOB, Job, accepted
from whyhire_service import imports
from whyhire_service.context import Context
from whyhire_service.queue.requests import Importing

MAX_MODEL_BYTES = 256 * 2**20
routes = Routes("uploads")
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_TAKES_A_FILE = QUEUES_A_JOB | {"requestBody": {"required": True, "content": _FILE}}


class ImportOptions(Query):
    automatic: bool = Field(False, description="The outcomes came from a rule, so never train")
    score_shown: bool | None = Field(None, description="Whether those who decided saw the scores")
    advice: bool | None = Field(None, description="By default, the pool's `bulk_advice`")
    train: bool = Field(False, description="Queue a training afterwards: the result's `next_job`")
    correction: bool = Field(False, description=CORRECTION)


@routes.serve(f"POST {POOL}/imports", imports.import_file, Job, 202, extras=_TAKES_A_FILE)
def import_file(ctx: Context, pool: str, query: ImportOptions) -> Response:
    """Import candidates from a file, which is the body, under any content type"""
    job = imports.import_file(ctx, pool, request.open_upload(MAX_BYTES), Importing(**dict(query)))
    return accepted(ctx, pool, job)


@routes.serve(f"POST {POOL}/models", imports.import_model, Job, 202, extras=_TAKES_A_FILE)
def import_model(ctx: Context, pool: str) -> Response:
    """Import and audit a CatBoost .cbm model, which is the body"""
    job = imports.import_model(ctx, pool, request.open_upload(MAX_MODEL_BYTES))
    return accepted(ctx, pool, job)
