"""Asking for work: scores, advice, training, audits, what-if answers and plots."""

from typing import Literal, Self

from flask import Response
from pydantic import Field, model_validator

from whyhire.advice.records import Limit
from whyhire.explain.methods import METHODS
from whyhire.reports import plots
from whyhire_api.bodies import Cell, Id, Input
from whyhire_api.routing import CANDIDATE, POOL, Routes
from whyhire_api.v1.job_replies import QUEUES_A_JOB, Job, accepted
from whyhire_service import orders, records
from whyhire_service.context import Context
from whyhire_service.queue.requests import Training
from whyhire_service.records import Options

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
    advice: bool | None = Field(
        None, description="Whether a rescore or a training also advises. By default, `bulk_advice`"
    )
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


@routes.serve(f"POST {POOL}/jobs", orders.on_model, Job, 202, extras=QUEUES_A_JOB)
def create_job(ctx: Context, pool: str, body: Order) -> Response:
    """Queue a job

    Any role may ask for an audit. An audit_export is for admins and auditors, and the other kinds
    are for every role but the auditor.
    """
    return accepted(ctx, pool, _submit(ctx, pool, body))


def _submit(ctx: Context, pool: str, order: Order) -> records.Job:
    if order.kind == "train":
        return orders.train(ctx, pool, Training(**order.model_dump(include=_OPTIONS["train"])))
    if order.kind == "audit":
        return orders.audit(ctx, pool, order.model)
    if "model" in _OPTIONS[order.kind]:
        return orders.on_model(ctx, pool, order.kind, order.model)
    options = order.advice_options()
    method = None if options and options.method else order.method
    advice = options or order.advice
    return orders.score(ctx, pool, order.kind, order.candidates, method=method, advice=advice)


class WhatIf(Input):
    features: dict[str, Cell] = Field(description="Only those that change")


@routes.serve(f"POST {CANDIDATE}/what-if", orders.what_if, Job, 202, extras=QUEUES_A_JOB)
def what_if(ctx: Context, pool: str, id: str, body: WhatIf) -> Response:
    """Score and explain a profile with some values changed, and leave it as it is"""
    return accepted(ctx, pool, orders.what_if(ctx, pool, id, body.features))


class Plot(Input):
    kind: Literal[*plots.KINDS]  # type: ignore[valid-type]
    format: Literal["svg", "png"] = "svg"
    candidate: Id | None = Field(None, description="For a waterfall or a local_bar")
    feature: str | None = Field(None, description="For dependence. By default, the strongest")
    model: int | None = Field(None, description="A version. By default, the live one")


@routes.serve(f"POST {POOL}/plots", orders.plot, Job, 202, extras=QUEUES_A_JOB)
def create_plot(ctx: Context, pool: str, body: Plot) -> Response:
    """Have a worker draw a plot. The job's result names the file"""
    options = body.model_dump(exclude={"model"})
    return accepted(ctx, pool, orders.plot(ctx, pool, **options, version=body.model))
