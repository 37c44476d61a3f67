"""Model versions: their cards and files, promotion and rollback."""

import io
import zipfile

from flask import Response
from pydantic import BaseModel, Field

from whyhire.errors import ConflictError
from whyhire_api.bodies import Input, Text
from whyhire_api.context import dispatcher
from whyhire_api.replies import MEDIA_TYPES, download, reply
from whyhire_api.roles import Permission
from whyhire_api.routing import POOL, Routes
from whyhire_api.v1.job_replies import QUEUES_A_JOB, Job, queue
from whyhire_db.stores.pools import log, models
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.models import Card, Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control

MODEL = f"{POOL}/models/<int:version>"
routes = Routes("models")


class Model(Card):
    version: int
    live: bool
    created_at: float


class Promotion(BaseModel):
    version: int
    manual: bool
    actor: str
    reason: str
    created_at: float


class Models(BaseModel):
    models: list[Model] = Field(description="Newest first")
    promotions: list[Promotion] = Field(description="Each time that one went live, oldest first")


def _model(pool: Pool, model: Version) -> Model:
    live = model.id == pool.live_model_id
    return Model(**dict(model.card), version=model.version, live=live, created_at=model.created_at)


@routes.serve(f"GET {POOL}/models", Permission.READ, Models)
def list_models(key: Key, pool: Pool) -> Response:
    """Every version, with its evaluation and the gate's verdict"""
    with dispatcher().read() as conn:
        versions = [_model(pool, model) for model in models.every(conn, pool)]
        promotions = [Promotion(**vars(promotion)) for promotion in models.history(conn, pool)]
    return reply(Models(models=versions, promotions=promotions))


@routes.serve(f"GET {MODEL}", Permission.READ, Model)
def get_model(key: Key, pool: Pool, version: int) -> Response:
    """One version"""
    with dispatcher().read() as conn:
        return reply(_model(pool, models.get(conn, pool, version)))


@routes.serve(f"GET {MODEL}/model.whyhire", Permission.PROTECTED, (MEDIA_TYPES[".whyhire"],))
def export_bundle(key: Key, pool: Pool, version: int) -> Response:
    """The bundle that `whyhire.Model.load` reads"""
    return download(f"{pool.name}-{version}.whyhire", _bundle(key, pool, version)[1])


@routes.serve(f"GET {MODEL}/model.cbm", Permission.PROTECTED, (MEDIA_TYPES[".cbm"],))
def export_catboost(key: Key, pool: Pool, version: int) -> Response:
    """The trees, in CatBoost's own format"""
    model, bundle = _bundle(key, pool, version)
    if model.card.kind != "catboost":
        raise ConflictError(f"This is a {model.card.kind} model. Export it as model.whyhire.")
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        return download(f"{pool.name}-{version}.cbm", archive.read("classifier"))


def _bundle(key: Key, pool: Pool, version: int) -> tuple[Version, bytes]:
    with dispatcher().write() as conn:
        model = models.get(conn, pool, version)
        log.record(conn, key.actor, "model.exported", pool.id, version=version)
        return model, models.bundle(conn, model.id)


class Why(Input):
    reason: Text = Field(min_length=1, description="Kept in the log, with the key's name")


@routes.serve(f"POST {MODEL}/promote", Permission.CONFIGURE, Job, 202, extras=QUEUES_A_JOB)
def promote_model(key: Key, pool: Pool, version: int, body: Why) -> Response:
    """Put a version live now. The job is the pool's re-score"""
    return _promote(key, pool, version, body)


@routes.serve(f"POST {POOL}/rollback", Permission.CONFIGURE, Job, 202, extras=QUEUES_A_JOB)
def roll_back(key: Key, pool: Pool, body: Why) -> Response:
    """Go back to the version that was live before. The job is the pool's re-score"""
    return _promote(key, pool, None, body)


def _promote(key: Key, pool: Pool, version: int | None, why: Why) -> Response:
    return queue(
        key, pool, lambda conn: control.promote(conn, pool.id, version, key.actor, why.reason)
    )
