"""Where one candidate stands now: their profile, result and decision, read together."""

from dataclasses import dataclass

import sqlalchemy as sa

from whyhire.advice.records import Advice
from whyhire.errors import ConflictError
from whyhire.explain.reasons import Reasons, reasons
from whyhire_api import withholding
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import can
from whyhire_api.roles import Permission
from whyhire_db.stores.results import advice, results
from whyhire_db.stores.candidates import candidates, outcomes, profiles
from whyhire_db.stores.pools import models, pools
from whyhire_db.stores.results.advice import Options
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.candidates.outcomes import Outcome
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.candidates.profiles import Profile
from whyhire_db.stores.results.results import Result

ALTERNATIVES = 2


@dataclass(frozen=True)
class Scored:
    model: Version
    result: Result
    why: Reasons
    advice: Advice | None  # with its alternatives, once they have been looked for
    lacks_advice: bool  # or its alternatives
    current: bool  # of the newest profile, under the live model


@dataclass(frozen=True)
class Standing:
    candidate: Candidate
    profile: Profile
    scored: Scored | None
    decisions: list[Outcome]

    @property
    def decision(self) -> Outcome | None:
        return self.decisions[-1] if self.decisions else None

    @property
    def stamp(self) -> str:
        """What a form was filled in about. It changes whenever any of that does."""
        c = self.candidate
        return f"{c.version}.{c.result_model_id}.{c.result_version}.{len(self.decisions)}"


def full_advice(model: Version) -> Options:
    return Options(alternatives=ALTERNATIVES if model.card.advice_method == "exact" else 0)


def standing(conn: sa.Connection, pool: Pool, candidate: Candidate) -> Standing:
    profile = profiles.get(conn, candidate.key, candidate.version)
    scored = _scored(conn, pool, candidate, profile)
    return Standing(candidate, profile, scored, outcomes.history(conn, [candidate.key]))


def held_as_seen(conn: sa.Connection, pool: Pool, candidate: Candidate) -> tuple[Pool, Standing]:
    """Hold the pool's intake, and refuse if anything has changed since the form was shown."""
    pool = pools.lock_shared(conn, pool.id, intake=True)
    now = standing(conn, pool, candidates.by_key(conn, pool, candidate.key))
    if typed("seen") != now.stamp:
        raise ConflictError(
            "This candidate's profile, score or decision changed while the page was open, so "
            "nothing was saved. This page is up to date: check it and try again."
        )
    return pool, now


def _scored(conn: sa.Connection, pool: Pool, who: Candidate, newest: Profile) -> Scored | None:
    if who.result_model_id is None:
        return None
    model, result = models.by_id(conn, who.result_model_id), results.current(conn, who)
    if withholding.takes_protected(pool, model) and not can(Permission.PROTECTED):
        return None
    same = result.profile == newest.version
    values = (newest if same else profiles.get(conn, who.key, result.profile)).values
    why = reasons(model.card.spec, values, result.contributions, result.base_value)
    full = advice.read(conn, model, [who.key], full_advice(model)).get((who.key, result.profile))
    lacking = full is None and not result.recommended
    current = same and model.id == pool.live_model_id
    return Scored(model, result, why, full or result.advice, lacking, current)
