"""Storing, listing and reading candidates."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import sqlalchemy as sa
from flask import Response
from pydantic import BaseModel, Field, model_validator

from whyhire.errors import RequestError
from whyhire.intake.record import read_id
from whyhire_api import idempotency, withholding
from whyhire_api.bodies import Cell, Id, Input, Query, Text
from whyhire_api.context import dispatcher
from whyhire_api.openapi import content
from whyhire_api.replies import reply
from whyhire_api.roles import Permission
from whyhire_api.routing import CANDIDATE, POOL, Routes
from whyhire_api.v1.job_replies import QUEUES_A_JOB, Job, accepted
from whyhire_db.stores.jobs import jobs
from whyhire_db.stores.candidates import outcomes, profiles, ranking
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.access.keys import Key
from whyhire_db.stores.candidates.outcomes import Origin
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import intake

MAX_BATCH = 5000
routes = Routes("candidates")


class Decided(Input):
    """How the outcomes in this request were reached."""

    automatic: bool = Field(False, description="By a rule or a score, so they never train a model")
    score_shown: bool | None = Field(None, description="By default, true where there was a result")
    reason: Text | None = None


class Details(Input):
    features: dict[str, Cell] | None = Field(
        None, description="The whole profile. Leave it out to keep the stored one"
    )
    protected: dict[str, Cell] | None = None
    contact: dict[str, Cell] | None = Field(None, description="`name` and `email`")
    outcome: Cell = Field(None, description="True, false or one of the spec's words")

    def submission(self, id_: str) -> intake.Submission:
        return intake.Submission(id_, self.features, self.protected, self.contact, self.outcome)


class OneCandidate(Details, Decided):
    id: Id | None = Field(None, description="If given, it must be the one in the path")


class BatchEntry(Details):
    id: Id


class Batch(Decided):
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
    Permission.STORE,
    StoredAndQueued,
    202,
    also=dict.fromkeys((200, 201), content("Stored")),
    extras=QUEUES_A_JOB,
)
def put_candidate(key: Key, pool: Pool, id: str, body: OneCandidate) -> Response:
    """Store a candidate

    If the pool has a live model, a new profile gets one job for its score, explanation and advice.
    """
    if body.id not in (None, id):
        raise RequestError("The body's id is not the one in the path. Leave it out.")
    return _store(key, pool, [body.submission(id)], body)


@routes.serve(
    f"POST {POOL}/candidates",
    Permission.STORE,
    Stored,
    also={201: content("Stored"), 202: content("StoredAndQueued")},
    extras=QUEUES_A_JOB,
)
def put_candidates(key: Key, pool: Pool, body: Batch) -> Response:
    """Store many candidates, all or none. The new profiles share one job"""
    return _store(key, pool, [entry.submission(entry.id) for entry in body.candidates], body)


def _store(key: Key, pool: Pool, sent: Sequence[intake.Submission], how: Decided) -> Response:
    origin = Origin(key.actor, "api", how.automatic, how.score_shown, how.reason)
    added: jobs.Job | None = None

    def effect(conn: sa.Connection) -> idempotency.Receipt:
        nonlocal added
        stored, added = intake.put_candidates(conn, pool.id, sent, origin)
        # Without the ids, which a repeat brings with it.
        return {"job": added and added.id, "stored": [entry[1:] for entry in stored]}

    receipt = idempotency.once(effect)
    stored = [
        StoredCandidate(candidate=read_id(given.id), key=k, profile=p, created=new, changed=changed)
        for given, (k, p, new, changed) in zip(sent, receipt["stored"], strict=True)
    ]
    if (job := added or receipt["job"]) is None:
        return reply(Stored(stored=stored), 201 if any(s.created for s in stored) else 200)
    return accepted(key, pool, job, lambda shown: StoredAndQueued(**dict(shown), stored=stored))


class Outcome(BaseModel):
    positive: bool
    version: int = Field(description="Of the profile that it was about")
    source: str
    score_shown: bool
    automatic: bool
    reason: str | None
    actor: str
    created_at: float


class CandidateDetail(BaseModel):
    id: str
    key: int
    contact: dict[str, str | None]
    profile: int = Field(description="The newest profile's version")
    features: dict[str, Any]
    outcomes: list[Outcome] = Field(description="Oldest first. The last one counts")
    legal_hold: bool
    updated_at: float


@routes.serve(f"GET {CANDIDATE}", Permission.READ, CandidateDetail)
def get_candidate(key: Key, pool: Pool, candidate: Candidate) -> Response:
    """A candidate's newest profile, and the decisions about them"""
    with dispatcher().read() as conn:
        values = profiles.get(conn, candidate.key, candidate.version).values
        decisions = outcomes.history(conn, [candidate.key])
    detail = CandidateDetail(
        **vars(candidate),
        contact={"name": candidate.name, "email": candidate.email},
        profile=candidate.version,
        features=withholding.features(pool, values),
        outcomes=[Outcome(**decision._asdict()) for decision in decisions],
    )
    return reply(detail)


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
    candidates: list[ranking.Listed]
    next: str | None = Field(description="Null on the last page")


@routes.serve(f"GET {POOL}/candidates", Permission.READ, Candidates)
def list_candidates(key: Key, pool: Pool, query: Listing) -> Response:
    """Candidates by score or by arrival, a page at a time"""
    unranked = query.search or (pool.live_model_id is None and not query.filtered)
    by_score = query.order == "score" if query.order else not unranked
    score, _, last = query.after.partition("_")
    with dispatcher().read() as conn:
        if by_score:
            filters = query.model_dump(include={"recommended", "min_score", "max_score", "limit"})
            after = (_cursor_score(score), int(last)) if last else None
            page = ranking.ranked(conn, pool, after=after, **filters)
        else:
            before = int(last) if last else None
            page = ranking.newest(conn, pool, limit=query.limit, before=before, search=query.search)
    full = len(page) == query.limit
    cursor = f"{page[-1].score if by_score else ''}_{page[-1].key}" if full else None
    return reply(Candidates(candidates=page, next=cursor))


def _cursor_score(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise RequestError("That cursor is not from this listing. Start again.") from None
