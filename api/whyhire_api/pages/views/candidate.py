"""One candidate's page, and the decision that a recruiter records on it."""

from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

import sqlalchemy as sa
from flask import Response, render_template, request

from whyhire.errors import RequestError
from whyhire.explain.reasons import shown
from whyhire.spec import Spec
from whyhire_api.context import dispatcher
from whyhire_api.pages import charts
from whyhire_api.pages.forms import typed
from whyhire_api.pages.guard import actor, can, get, post
from whyhire_api.pages.site import done, go
from whyhire_api.pages.standing import held_as_seen, standing
from whyhire_api.pages.waiting import job_in
from whyhire_api.roles import Permission
from whyhire_db.stores.candidates import appeals, letters, outcomes, profiles, ranking
from whyhire_db.stores.pools import audits, log
from whyhire_db.stores.results import results
from whyhire_db.stores.jobs import workers
from whyhire_db.stores.candidates.candidates import Candidate
from whyhire_db.stores.candidates.outcomes import Decision, Origin
from whyhire_db.stores.pools.pools import Pool
from whyhire_worker.dispatch import control

CANDIDATE = "/pools/<pool>/candidates/<int:key>"


@dataclass(frozen=True)
class ProfileChange:
    version: int
    created_at: float
    changes: list[tuple[str, str, str]]  # label, before, after


@get(CANDIDATE, Permission.READ)
def candidate(pool: Pool, candidate: Candidate) -> str:
    spec, key, staff = pool.intake_spec, candidate.key, can(Permission.STORE)
    with dispatcher().read() as conn:
        now, audit = standing(conn, pool, candidate), audits.latest(conn, pool)
        scored, asked = now.scored, appeals.of(conn, key) if staff else []
        scores = results.history(conn, pool, candidate)
        events = [*_profile_changes(conn, spec, key), *now.decisions, *scores, *asked]
        job_id = request.args.get("advising")
        job = job_in(conn, pool, job_id, kind="advise", about=key) if job_id else None
        return render_template(
            "candidate.html",
            now=now,
            scored=scored,
            fall=scored and charts.waterfall(scored.why, scored.result.threshold),
            proxies=[spec.label(name) for name in audit.audit.flagged_proxies] if audit else [],
            details=[
                (spec.label(name), shown(spec, name, now.profile.values.get(name)))
                for name in (*spec.features, *spec.context)
            ],
            events=sorted(events, key=attrgetter("created_at"))[::-1],
            letters=letters.of(conn, key) if staff else [],
            appeals=asked,
            job=job,
            hindrance=job and control.waiting_for(conn, job),
            can_advise_now=not pool.paused and "single" in workers.by_queue(conn),
        )


def _profile_changes(conn: sa.Connection, spec: Spec, key: int) -> list[ProfileChange]:
    versions = profiles.history(conn, key)
    return [
        ProfileChange(
            new.version,
            new.created_at,
            [
                (
                    spec.label(n),
                    shown(spec, n, old.values.get(n)),
                    shown(spec, n, new.values.get(n)),
                )
                for n in (*spec.features, *spec.context)
                if old.values.get(n) != new.values.get(n)
            ],
        )
        for old, new in pairwise([versions[0], *versions])
    ]


@get(f"{CANDIDATE}/next", Permission.READ)
def next_candidate(pool: Pool, candidate: Candidate) -> Response:
    with dispatcher().read() as conn:
        after = (results.current(conn, candidate).score, candidate.key)
        for row in ranking.ranked(conn, pool, limit=1, after=after):
            return go(".candidate", key=row.key)
    return done("That was the last candidate in the ranking.", ".pool")


@post(f"{CANDIDATE}/decision", Permission.STORE, candidate)
def decide(pool: Pool, candidate: Candidate) -> Response:
    if (positive := {"yes": True, "no": False}.get(typed("decision"))) is None:
        raise RequestError("Choose whether to advance this candidate.")
    reason = typed("reason") or None
    with dispatcher().write() as conn:
        _, now = held_as_seen(conn, pool, candidate)
        overrides = now.scored is not None and now.scored.result.recommended != positive
        if overrides and reason is None:
            raise RequestError("Your decision differs from the recommendation. Give your reason.")
        seen = now.scored is not None
        decision = {candidate.key: Decision(positive, now.profile.version, seen)}
        origin = Origin(actor(), "page", score_shown=seen, reason=reason)
        outcomes.record(conn, pool.id, decision, origin)
        log.record(conn, actor(), "decision.recorded", pool.id, candidate.key)
    return done("Your decision is recorded.", ".candidate")
