"""Model versions: their cards and files, promotion and rollback."""

from flask import Response
from pydantic import BaseModel, Field

from whyhire_api.bodies import MEDIA_TYPES, Input, Text, download
from whyhire_api.routing import POOL, Routes
from whyhire_api.v1.job_replies import QUEUES_A_JOB, Job, accepted
from whyhire_service import models
from whyhire_service.context import Context
from whyhire_service.records import Card, Pool, Version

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


@routes.serve(f"GET {POOL}/models", models.list_models)
def list_models(ctx: Context, pool: str) -> Models:
    """Every version, with its evaluation and the gate's verdict"""
    found = models.list_models(ctx, pool)
    versions = [_model(found.pool, model) for model in found.versions]
    promotions = [Promotion(**vars(promotion)) for promotion in found.promotions]
    return Models(models=versions, promotions=promotions)


@routes.serve(f"GET {MODEL}", models.get_model)
def get_model(ctx: Context, pool: str, version: int) -> Model:
    """One version"""
    return _model(*models.get_model(ctx, pool, version))


@routes.serve(f"GET {MODEL}/model.whyhire", models.export_model, (MEDIA_TYPES[".whyhire"],))
def export_bundle(ctx: Context, pool: str, version: int) -> Response:
    """The bundle that `whyhire.Model.load` reads"""
    return download(f"{pool}-{version}.whyhire", models.export_model(ctx, pool, version))


@routes.serve(f"GET {MODEL}/model.cbm", models.export_model, (MEDIA_TYPES[".cbm"],))
def export_catboost(ctx: Context, pool: str, version: int) -> Response:
    """The trees, in CatBoost's own format"""
    trees = models.export_model(ctx, pool, version, trees_only=True)
    return download(f"{pool}-{version}.cbm", trees)


class Why(Input):
    reason: Text = Field(min_length=1, description="Kept in the log, with the key's name")


@routes.serve(f"POST {MODEL}/promote", models.promote, Job, 202, extras=QUEUES_A_JOB)
def promote_model(ctx: Context, pool: str, version: int, body: Why) -> Response:
    """Put a version live now. The job is the pool's re-score"""
    return accepted(ctx, pool, models.promote(ctx, pool, version, body.reason))


@routes.serve(f"POST {POOL}/rollback", models.promote, Job, 202, extras=QUEUES_A_JOB)
def roll_back(ctx: Context, pool: str, body: Why) -> Response:
    """Go back to the version that was live before. The job is the pool's re-score"""
    return accepted(ctx, pool, models.promote(ctx, pool, None, body.reason))


class Threshold(Why):
    threshold: float | None = Field(None, description="The score that is needed, between 0 and 1")
    recommend: float | None = Field(None, description="Or the share of the pool to recommend")


@routes.serve(f"POST {POOL}/threshold", models.set_threshold, Job, 202, extras=QUEUES_A_JOB)
def set_threshold(ctx: Context, pool: str, body: Threshold) -> Response:
    """Change the live model's threshold, with no refit. The job stores it as a new version"""
    return accepted(ctx, pool, models.set_threshold(ctx, pool, **body.model_dump()))
