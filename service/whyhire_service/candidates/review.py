"""A person's review of one candidate: what they are shown, and their decision or correction.

A form sends back the `revision` that it showed, and is refused if anything has changed since.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import sqlalchemy as sa

from whyhire.advice.records import Advice
from whyhire.errors import ConflictError, RequestError
from whyhire.explain.reasons import Reasons
from whyhire.intake.conversion import Value
from whyhire.spec import Spec
from whyhire_db.stores.candidates import appeals, candidates, letters, outcomes, profiles
from whyhire_db.stores.candidates.appeals import Appeal
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.candidates.letters import Letter
from whyhire_db.stores.candidates.outcomes import Outcome
from whyhire_db.stores.candidates.profiles import Profile
from whyhire_db.stores.jobs import workers
from whyhire_db.stores.jobs.jobs import Job
from whyhire_db.stores.pools import models
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results import advice, results
from whyhire_db.stores.results.advice import Options
from whyhire_db.stores.results.results import Result
from whyhire_service.candidates.decisions import Origin
from whyhire_service.candidates.reading import visible_values
from whyhire_service.candidates.storing import Submission, store_submissions
from whyhire_service.context import Context, Permission, requires
from whyhire_service.pools.pools import revision
from whyhire_service.results import current_result

ALTERNATIVES = 2


@dataclass(frozen=True)
class Scored:
    model: Version
    result: Result
    why: Reasons
    advice: Advice | None  # with its alternatives, once they have been looked for
    lacks_advice: bool  # or its alternatives
    current: bool  # of the newest profile, under the live model
    blanks_warning: str | None  # that a missing value could change the recommendation


@dataclass(frozen=True)
class CandidateState:
    pool: Pool
    candidate: Candidate
    profile: Profile
    scored: Scored | None
    decisions: list[Outcome]  # with withdrawals, oldest first

    @property
    def decision(self) -> Outcome | None:
        """None if there is none, or it was withdrawn."""
        return next((last for last in self.decisions[-1:] if last.positive is not None), None)

    def values(self, spec: Spec) -> dict[str, Value]:
        return visible_values(self.pool, self.profile, spec)

    @property
    def revision(self) -> str:
        who, values = self.candidate, self.values(self.pool.intake_spec)
        versions = who.version, who.result_model_id, who.result_version
        return revision(repr((versions, values, self.decisions)))


@dataclass(frozen=True)
class ProfileChange:
    version: int
    created_at: float
    changes: dict[str, tuple[Value, Value]]  # before and after


@dataclass(frozen=True)
class Review:
    state: CandidateState
    history: list[ProfileChange | Outcome | Result | Appeal]  # newest first
    letters: list[Letter]  # these two are empty for a role that may not write letters
    appeals: list[Appeal]
    worker_ready: bool  # whether advice that is asked for now would start at once


def full_advice(model: Version) -> Options:
    return Options(alternatives=ALTERNATIVES if model.card.advice_method == "exact" else 0)


@requires(Permission.READ)
def get_state(ctx: Context, pool_name: str, key: int) -> CandidateState:
    with ctx.read_pool(pool_name) as (conn, pool):
        return read_state(conn, ctx, pool, key)


@requires(Permission.READ)
def get_review(ctx: Context, pool_name: str, key: int) -> Review:
    with ctx.read_pool(pool_name) as (conn, pool):
        state = read_state(conn, ctx, pool, key)
        staff = ctx.can(Permission.STORE)
        sent, asked = (letters.of(conn, key), appeals.of(conn, key)) if staff else ([], [])
        history: list[ProfileChange | Outcome | Result | Appeal] = [*asked, *state.decisions]
        history += _profile_changes(conn, pool, key)
        history += results.history(conn, pool, state.candidate)
        history.sort(key=lambda event: -event.created_at)
        ready = not pool.paused and "single" in workers.by_queue(conn)
    return Review(state, history, sent, asked, ready)


@requires(Permission.STORE)
def decide(
    ctx: Context, pool_name: str, key: int, positive: bool, reason: str | None, seen: str
) -> None:
    with ctx.write() as conn:
        state = lock_as_seen(conn, ctx, pool_name, key, seen)
        if state.scored and state.scored.result.recommended != positive and not reason:
            raise RequestError("Your decision differs from the recommendation. Give your reason.")
        origin = Origin("page", score_shown=state.scored is not None, reason=reason or None)
        decision = Submission(state.candidate.id, outcome=positive)
        store_submissions(conn, ctx, state.pool, [decision], origin)


@requires(Permission.STORE)
def correct(
    ctx: Context, pool_name: str, key: int, edits: Mapping[str, object], seen: str
) -> Job | None:
    """Replace some wrong values. Returns the job that scores the new profile, if there is one."""
    with ctx.write() as conn:
        state = lock_as_seen(conn, ctx, pool_name, key, seen)
        edited, origin = Submission(state.candidate.id, edits), Origin("page", correction=True)
        [stored], job = store_submissions(conn, ctx, state.pool, [edited], origin)
        if not stored.changed:
            raise RequestError("Nothing was changed. Edit the values that are wrong.")
        return job


def read_state(conn: sa.Connection, ctx: Context, pool: Pool, key: int) -> CandidateState:
    candidate = candidates.by_key(conn, pool, key)
    profile, decisions = profiles.get(conn, key, candidate.version), outcomes.history(conn, key)
    return CandidateState(pool, candidate, profile, _scored(conn, ctx, pool, candidate), decisions)


def lock_as_seen(
    conn: sa.Connection, ctx: Context, pool_name: str, key: int, seen: str
) -> CandidateState:
    """Take the pool's intake lock, and refuse unless the candidate is as the form showed them."""
    pool = ctx.lock_shared(conn, pool_name, intake=True)
    if (state := read_state(conn, ctx, pool, key)).revision != seen:
        raise ConflictError(
            "This candidate's profile, score or decision changed while the page was open, so "
            "nothing was saved. This page is up to date: check it and try again."
        )
    return state


def _scored(conn: sa.Connection, ctx: Context, pool: Pool, who: Candidate) -> Scored | None:
    if who.result_model_id is None:
        return None
    model = models.by_id(conn, who.result_model_id)
    if model.protected_inputs(pool) and not ctx.can(Permission.PROTECTED):
        return None
    found = current_result(conn, pool, who)
    result = found.result
    full = advice.read(conn, model, [who.key], full_advice(model)).get((who.key, result.profile))
    lacking = full is None and not result.recommended
    shown, current = full or result.advice, not found.pending
    return Scored(model, result, found.reasons, shown, lacking, current, found.blanks_warning)


def _profile_changes(conn: sa.Connection, pool: Pool, key: int) -> list[ProfileChange]:
    spec, versions = pool.intake_spec, profiles.history(conn, key)
    values = [visible_values(pool, profile, spec) for profile in versions]
    found = []
    for profile, (old, new) in zip(versions, pairwise([values[0], *values]), strict=True):
        pairs = {name: (old.get(name), new.get(name)) for name in (*spec.features, *spec.context)}
        changes = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
        found.append(ProfileChange(profile.version, profile.created_at, changes))
    return found
