"""Asking for work: scores, advice, training, audits, what-if answers and plots."""

from typing import Literal, Self

import sqlalchemy as sa
from flask import Response
from pydantic import Field, model_validator

from whyhire.advice.records import Limit
from whyhire.explain.methods import METHODS
from whyhire.intake.record import read_id
from whyhire.reports import plots
from whyhire_api import guard, withholding
from whyhire_api.bodies import Cell, Id, Input
from whyhire_api.roles import Permission, permission_for
from whyhire_api.routing import CANDIDATE, POOL, Routes
from whyhire_api.v1.job_replies import QUEUES_A_JOB, Job, queue
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.pools import models
from whyhire_db.stores.results.advice import Options
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import orders
from whyhire_service.queue.requests import Training

routes = Routes("orders")
_ADVICE = {"durable", "alternatives", "limits"}
_OPTIONS = {
    "explain": {"candidates", "method"},
    "advise": {"candidates", "method", *_ADVICE},
    "rescore": {"candidates", "method", "advice", *_ADVICE},
    "train": {"method", "advice", "force", "seed"},
    **{kind: {"model"} for kind in ("audit", "audit_export", "gan", "compare")},
}


class OwnLimit(Limit, Input):
    pass


class Order(Input):
    kind: Literal[*_OPTIONS]  # type: ignore[valid-type]
    candidates: list[Id] | None = Field(
        None, max_length=orders.MAX_LISTED, description="Their ids. Leave it out for everyone"
    )
    method: str | None = Field(
        None,
        max_length=40,
        description="To explain: exact, kernel or sampling. To advise: exact, countergan, rgd or "
        "csgp. A rescore takes either kind, and a training the second",
    )
    advice: bool | None = Field(None, description="Whether a rescore or a training also advises")
    durable: bool = Field(True, description="False gives the cheapest advice that just passes")
    alternatives: int = Field(0, ge=0, le=3)
    limits: dict[str, OwnLimit] = Field({}, description="By feature. They only tighten the spec's")
    force: bool = Field(False, description="Train even if no outcome is new")
    seed: int = Field(0, ge=0, lt=2**31)
    model: int | None = Field(None, description="A version. By default, the live one")

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = {name for name in self._given() if getattr(self, name) != []}
        if stray := given - _OPTIONS[self.kind] - {"kind"}:
            raise ValueError(f"{min(stray)} does not apply to the kind {self.kind}. Leave it out")
        needing = given & _ADVICE | (set() if self.method in (None, *METHODS) else {"method"})
        if self.advice is False and needing:
            raise ValueError(f"{min(needing)} needs advice. Leave one of the two out")
        return self

    def _given(self) -> set[str]:
        return set(self.model_dump(exclude_defaults=True))

    def advice_options(self) -> Options | None:
        explains = self.kind != "advise" and self.method in (None, *METHODS)
        if self.kind == "explain" or (explains and not self.advice and not self._given() & _ADVICE):
            return None
        method = None if explains else self.method
        return Options(method=method, **{name: getattr(self, name) for name in _ADVICE})


@routes.serve(f"POST {POOL}/jobs", Permission.READ, Job, 202, extras=QUEUES_A_JOB)
def create_job(key: Key, pool: Pool, body: Order) -> Response:
    """Queue a job

    Any role may ask for an audit. An audit_export is for admins and auditors, and the other kinds
    are for every role but the auditor.
    """
    guard.require(key, permission_for(body.kind))
    return queue(key, pool, lambda conn: _place(conn, pool, body, key.actor))


def _place(conn: sa.Connection, pool: Pool, order: Order, actor: str) -> jobs.Job:
    if order.kind == "train":
        training = Training(**order.model_dump(include=_OPTIONS["train"]))
        return orders.train(conn, pool, actor, training)
    if order.kind == "audit":
        return orders.audit(conn, pool, actor, order.model)
    if "model" in _OPTIONS[order.kind]:
        return orders.on_model(conn, pool, order.kind, actor, order.model)
    ids, advice = order.candidates and list(map(read_id, order.candidates)), order.advice_options()
    method = None if advice and advice.method else order.method
    return orders.score(conn, pool, order.kind, actor, ids, method=method, advice=advice)


class WhatIf(Input):
    features: dict[str, Cell] = Field(description="Only those that change")


@routes.serve(f"POST {CANDIDATE}/what-if", Permission.SCORE, Job, 202, extras=QUEUES_A_JOB)
def what_if(key: Key, pool: Pool, id: str, body: WhatIf) -> Response:
    """Score and explain a profile with some values changed, and leave it as it is"""
    return queue(
        key, pool, lambda conn: orders.what_if(conn, pool, key.actor, read_id(id), body.features)
    )


class Plot(Input):
    kind: Literal[*plots.KINDS]  # type: ignore[valid-type]
    format: Literal["svg", "png"] = "svg"
    candidate: Id | None = Field(None, description="For a waterfall or a local_bar")
    feature: str | None = Field(None, description="For dependence. By default, the strongest")
    model: int | None = Field(None, description="A version. By default, the live one")


@routes.serve(f"POST {POOL}/plots", Permission.AUDIT, Job, 202, extras=QUEUES_A_JOB)
def create_plot(key: Key, pool: Pool, body: Plot) -> Response:
    """Have a worker draw a plot. The job's result names the file"""

    def add(conn: sa.Connection) -> jobs.Job:
        if body.model is None:
            model = models.require_live(conn, pool)
        else:
            model = models.get(conn, pool, body.model)
        if withholding.takes_protected(pool, model):
            guard.require(key, Permission.PROTECTED)
        return orders.plot(
            conn,
            pool,
            key.actor,
            body.kind,
            format=body.format,
            candidate=None if body.candidate is None else read_id(body.candidate),
            feature=body.feature,
            version=model.version,
        )

    return queue(key, pool, add)
