"""Storing, listing and reading candidates."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from flask import Response
from pydantic import BaseModel, Field, model_validator

from whyhire.errors import RequestError
from whyhire_api.bodies import Cell, Id, Input, Query, Text, reply
from whyhire_api.openapi import content
from whyhire_api.routing import CANDIDATE, POOL, Routes
from whyhire_api.v1.job_replies import QUEUES_A_JOB, Job, accepted
from whyhire_service import records
from whyhire_service.candidates import reading, storing
from whyhire_service.candidates.decisions import Origin
from whyhire_service.candidates.storing import Submission
from whyhire_service.context import Context
from whyhire_service.pools.pools import get_pool

MAX_BATCH = 5000
CORRECTION = "The stored values were wrong, so training must use these for earlier decisions too"
routes = Routes("candidates")


class OriginOptions(Input):
    """How the outcomes in this request were reached, and whether its values are corrections."""

    automatic: bool = Field(False, description="By a rule or a score, so they never train a model")
    score_shown: bool | None = Field(None, description="By default, true where there was a result")
    reason: Text | None = None
    correction: bool = Field(False, description=CORRECTION)


class Details(Input):
    features: dict[str, Cell] | None = Field(
        None, description="The whole profile. Leave it out to keep the stored one"
    )
    protected: dict[str, Cell] | None = None
    contact: dict[str, Cell] | None = Field(None, description="`name` and `email`")
    outcome: Cell = Field(None, description="True, false or one of the spec's words")

    def submission(self, id_: str) -> Submission:
        return Submission(id_, self.features, self.protected, self.contact, self.outcome)


class OneCandidate(Details, OriginOptions):
    id: Id | None = Field(None, description="If given, it must be the one in the path")


class BatchEntry(Details):
    id: Id


class Batch(OriginOptions):
    candidates: list[BatchEntry] = Field(min_length=1, max_length=MAX_BATCH)


class StoredCandidate(BaseModel):
    candidate: str
    key: int
    profile: int = Field(description="The newest profile's version")
    created: bool
    changed: bool = Field(description="Whether this request made that version")


class Stored(BaseModel):
    stored: list[StoredCandidate]


class StoredAndQueued(Stored, Job):
    pass


@routes.serve(
    f"PUT {CANDIDATE}",
    storing.put_candidates,
    StoredAndQueued,
    202,
    also=dict.fromkeys((200, 201), content("Stored")),
    extras=QUEUES_A_JOB,
)
def put_candidate(ctx: Context, pool: str, id: str, body: OneCandidate) -> Response:
    """Store a candidate

    If the pool has a live model, a new profile gets one job for its score, explanation and advice.
    """
    if body.id not in (None, id):
        raise RequestError("The body's id is not the one in the path. Leave it out.")
    return _store(ctx, pool, [body.submission(id)], body)


@routes.serve(
    f"POST {POOL}/candidates",
    storing.put_candidates,
    Stored,
    also={201: content("Stored"), 202: content("StoredAndQueued")},
    extras=QUEUES_A_JOB,
)
def put_candidates(ctx: Context, pool: str, body: Batch) -> Response:
    """Store many candidates, all or none. The new profiles share one job"""
    return _store(ctx, pool, [entry.submission(entry.id) for entry in body.candidates], body)


def _store(ctx: Context, pool: str, sent: Sequence[Submission], how: OriginOptions) -> Response:
    origin = Origin("api", how.automatic, how.score_shown, how.reason, how.correction)
    entries, job = storing.put_candidates(ctx, pool, sent, origin)
    stored = [StoredCandidate(**e._asdict(), candidate=e.id, profile=e.version) for e in entries]
    if job is None:
        return reply(Stored(stored=stored), 201 if any(s.created for s in stored) else 200)
    return accepted(ctx, pool, job, lambda shown: StoredAndQueued(**dict(shown), stored=stored))


class ResultVersions(BaseModel):
    model: int
    profile: int


class Outcome(BaseModel):
    positive: bool | None = Field(description="Null if it withdraws the decision before it")
    said: str | None = Field(description="The source's own word for it")
    version: int = Field(description="Of the profile that it was about")
    result: ResultVersions | None = Field(description="The result that was in view")
    source: str
    score_shown: bool
    automatic: bool
    reason: str | None
    actor: str
    created_at: float

    @classmethod
    def of(cls, outcome: records.Outcome) -> Self:
        shown = {"model": outcome.shown_model, "profile": outcome.shown_profile}
        result = None if outcome.shown_model is None else shown
        return cls.model_validate(outcome._asdict() | {"result": result})


class CandidateDetail(BaseModel):
    id: str
    key: int
    contact: dict[str, str | None]
    profile: int = Field(description="The newest profile's version")
    features: dict[str, Any]
    outcomes: list[Outcome] = Field(description="Oldest first. The last one counts")
    legal_hold: bool
    updated_at: float


@routes.serve(f"GET {CANDIDATE}", reading.get_candidate)
def get_candidate(ctx: Context, pool: str, id: str) -> CandidateDetail:
    """A candidate's newest profile, and the decisions about them"""
    record = reading.get_candidate(ctx, pool, id)
    candidate = record.candidate
    return CandidateDetail(
        **vars(candidate),
        contact={"name": candidate.name, "email": candidate.email},
        profile=candidate.version,
        features=record.features,
        outcomes=list(map(Outcome.of, record.outcomes)),
    )


class Listing(Query):
    order: Literal["score", "newest"] | None = Field(
        None, description="By default score, which lists those that the live model has scored"
    )
    search: str = Field("", max_length=200, description="Words in the id, name or email")
    recommended: bool | None = None
    min_score: float = Field(0, ge=0, le=1)
    max_score: float = Field(1, ge=0, le=1)
    after: str = Field("", pattern=r"^([0-9.e-]{0,30}_[0-9]{1,18})?$", description="A `next`")
    limit: int = Field(100, ge=1, le=1000)

    @property
    def filtered(self) -> bool:
        return (self.recommended, self.min_score, self.max_score) != (None, 0, 1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.search or self.order == "newest") and (self.filtered or self.order == "score"):
            raise ValueError("A search lists the newest first, and only order=score has filters")
        return self


class Candidates(BaseModel):
    candidates: list[records.Listed]
    next: str | None = Field(description="Null on the last page")


@routes.serve(f"GET {POOL}/candidates", reading.list_ranked)
def list_candidates(ctx: Context, pool: str, query: Listing) -> Candidates:
    """Candidates by score or by arrival, a page at a time"""
    if query.order or query.search or query.filtered:
        by_score = query.order != "newest" and not query.search
    else:
        by_score = get_pool(ctx, pool).live is not None
    score, _, last = query.after.partition("_")
    if by_score:
        filters = query.model_dump(include={"recommended", "min_score", "max_score", "limit"})
        after = (_cursor_score(score), int(last)) if last else None
        page = reading.list_ranked(ctx, pool, after=after, **filters)
    else:
        before = int(last) if last else None
        page = reading.list_newest(ctx, pool, limit=query.limit, before=before, search=query.search)
    full = len(page) == query.limit
    cursor = f"{page[-1].score if by_score else ''}_{page[-1].key}" if full else None
    return Candidates(candidates=page, next=cursor)


def _cursor_score(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise RequestError("That cursor is not from this listing. Start again.") from None
