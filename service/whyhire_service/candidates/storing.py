"""Storing what a file, a program or a person says of candidates. Only changes are written."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from whyhire.errors import IntakeError, RequestError
from whyhire.intake.conversion import profile_columns
from whyhire.intake.record import read_id, read_record
from whyhire_db.stores.candidates.candidates import Held, Upserts
from whyhire_db.stores.candidates.profiles import Layout, Packed
from whyhire_db.stores.index import candidates, jobs, models, outcomes, pools, profiles
from whyhire_service.candidates.decisions import Decisions, Origin
from whyhire_service.candidates.merging import Merge
from whyhire_service.context import Context, Permission, Receipt, requires
from whyhire_service.queue.requests import Scoring
from whyhire_service.queue.submit import submit
from whyhire_service.records import Job, Options, Pool, Profile


@dataclass(frozen=True)
class Submission:
    """What a caller says of one candidate. Without `features`, the profile stays as it is.

    From a page, `features` has only the values to change. Otherwise it is the whole profile.
    """

    id: str
    features: Mapping[str, object] | None = None
    protected: Mapping[str, object] | None = None
    contact: Mapping[str, object] | None = None
    outcome: object = None


class Facts(NamedTuple):
    """A submission or a file's row, once it has been read by the spec."""

    id: str
    layout: Layout
    profile: Packed | None
    protected: dict[str, Any]
    contact: dict[str, str | None]  # "name" and "email"
    positive: bool | None
    outcome_word: str | None
    declined: Collection[str] = ()  # protected attributes that a file says they decline to state


class Stored(NamedTuple):
    id: str
    key: int
    version: int
    created: bool
    changed: bool  # whether this is a new profile version


@requires(Permission.STORE)
def put_candidates(
    ctx: Context, pool_name: str, submissions: Sequence[Submission], origin: Origin
) -> tuple[list[Stored], Job | None]:
    """Store all of them or none. New profiles get one job, if the pool has a live model."""
    added: Job | None = None

    def effect(conn: sa.Connection) -> Receipt:
        nonlocal added
        pool = ctx.lock_shared(conn, pool_name, intake=True)
        stored, added = store_submissions(conn, ctx, pool, submissions, origin)
        # Without the ids, which a repeat brings with it.
        return {"job": added and added.id, "stored": [entry[1:] for entry in stored]}

    receipt = ctx.once(effect)
    if receipt["job"] and not added:
        with ctx.read() as conn:
            added = jobs.get(conn, receipt["job"])
    pairs = zip(submissions, receipt["stored"], strict=True)
    return [Stored(read_id(given.id), *entry) for given, entry in pairs], added


def store_submissions(
    conn: sa.Connection, ctx: Context, pool: Pool, submissions: Sequence[Submission], origin: Origin
) -> tuple[list[Stored], Job | None]:
    """`put_candidates` for a use case that has taken the pool's intake lock."""
    whole = () if origin.source == "page" else required_features(conn, pool)
    facts = [_read(pool, given, whole, origin.source == "page") for given in submissions]
    if repeated := [id_ for id_, count in Counter(f.id for f in facts).items() if count > 1]:
        raise RequestError(f"The id {repeated[0]!r} is given more than once. Send each once.")
    stored = Writer(conn, pool, origin, ctx.actor.name).store(facts)
    if created := [entry.id for entry in stored if entry.created]:
        candidates.unmark_erased(conn, pool, created)  # they have applied again
    about = stored[0].key if len(stored) == 1 else None
    changed = tuple(entry.key for entry in stored if entry.changed)
    detail = {"profiles": len(changed), "outcomes": sum(f.positive is not None for f in facts)}
    ctx.log(conn, "candidates.stored", pool.id, about, **detail)
    if not changed or pool.live_model_id is None:
        return stored, None
    request = Scoring(keys=changed, advice=Options())
    return stored, submit(conn, pool, "score", request, ctx.actor.name, about=about)


def required_features(conn: sa.Connection, pool: Pool) -> Collection[str]:
    """What a file must have: what the live model needs or, until then, the first spec's."""
    if pool.live_model_id is not None:
        return models.by_id(conn, pool.live_model_id).card.needs
    first = next(iter(profiles.layouts_of(conn, pool.id).values()), None)
    return [name for name in pool.spec.features if first is None or name in first.formats]


def _read(pool: Pool, given: Submission, whole: Collection[str], partial: bool) -> Facts:
    id_, spec = read_id(given.id), pool.intake_spec
    try:
        row = read_record(spec, given.features or {}, given.protected, given.contact, given.outcome)
    except IntakeError as error:
        raise IntakeError(f"Candidate {id_!r}: {error}") from None
    values = row.features | row.context
    known = (name for name, value in values.items() if value is not None)
    layout = Layout.of(
        spec, {*(given.features or ()), *known, *whole, *(() if partial else spec.context)}
    )
    profile = None if given.features is None else layout.pack_one(values)
    return Facts(id_, layout, profile, row.protected, row.contact, row.outcome, row.outcome_word)


@dataclass
class Writer:
    """Stores one batch, in a transaction that has the pool's intake lock."""

    conn: sa.Connection
    pool: Pool
    origin: Origin
    actor: str
    counts: Counter[str] = field(default_factory=Counter)
    conflicts: list[tuple[int, str]] = field(default_factory=list)  # a key and a column

    def store(self, batch: Sequence[Facts]) -> list[Stored]:
        """The ids must be distinct."""
        conn, pool = self.conn, self.pool
        held = candidates.held(conn, pool, [facts.id for facts in batch])
        said = outcomes.statements(conn, [old.key for old in held.values()]) if held else {}
        corrected = list(said) if self.origin.correction else []
        self._histories = profiles.histories(conn, corrected) if corrected else {}
        self._upserts = Upserts(pool.id, time.time())
        self._layout_ids: dict[int, tuple[Layout, int]] = {}
        self._decisions = Decisions(self.origin, self.actor, said)
        stored, next_key = [], pool.keys.stop
        for facts in batch:
            if (old := held.get(facts.id)) is None:
                stored.append(self._add(facts, next_key))
                next_key += 1
            else:
                stored.append(self._update(facts, old))
        self._upserts.write(conn)
        if next_key > pool.keys.stop:
            pools.update(conn, pool.id, keys_issued=next_key - pool.keys.start)
            self.counts["created"] = next_key - pool.keys.stop
        decisions = self._decisions
        if decisions.added or decisions.amended:
            outcomes.save(conn, decisions.added, decisions.amended.values())
        if decisions.news:
            outcomes.count_news(conn, pool.id, decisions.news)
        self.counts += decisions.counts
        return stored

    def _layout_id(self, layout: Layout) -> int:
        if id(layout) not in self._layout_ids:  # hashing a layout for each row would be slow
            self._layout_ids[id(layout)] = (
                layout,
                profiles.layout_id(self.conn, self.pool.id, layout),
            )
        return self._layout_ids[id(layout)][1]

    def _add(self, facts: Facts, key: int) -> Stored:
        if facts.profile is None:
            raise RequestError(f"The candidate {facts.id!r} is new, so send their features too.")
        self._upserts.add(key, facts.id, facts.contact, facts.protected)
        self._upserts.add_profile(key, 1, self._layout_id(facts.layout), facts.profile)
        if facts.positive is not None or facts.outcome_word:
            self._decisions.record(key, 1, facts.positive, facts.outcome_word, None)
        return Stored(facts.id, key, 1, created=True, changed=True)

    def _update(self, facts: Facts, old: Held) -> Stored:
        key = old.key
        merge = Merge.start(self.origin.source == "import", old.file_values, self.pool.intake_spec)
        before = dict(merge.file_values)
        contact = {"name": old.name, "email": old.email}
        if new_contact := merge.changes("contact", contact, facts.contact):
            self._upserts.set_contact(key, old.id, contact | new_contact)
        groups = orjson.loads(old.protected or "{}")
        if new_groups := merge.changes("protected", groups, facts.protected, facts.declined):
            self._upserts.set_protected(key, groups | new_groups)
        new_values = self._update_profile(facts, old, merge)
        version = old.version + bool(new_values)
        mended = key in self._histories and self._correct(facts, old, merge, new_values)
        decision = self._decide(facts, old, version)
        if merge.file_values != before:
            self._upserts.set_file_values(key, merge.file_values)
        for section, name in merge.conflicts:
            column = getattr(self.pool.spec.contact, name) if section == "contact" else name
            self.conflicts.append((key, column))
        updated = new_contact or new_groups or new_values or mended or decision == "changed"
        self.counts["updated" if updated else "unchanged"] += 1
        return Stored(old.id, key, version, created=False, changed=bool(new_values))

    def _update_profile(self, facts: Facts, old: Held, merge: Merge) -> dict[str, Any]:
        """Store a new version if any value changes, and return those that do."""
        if facts.profile is None or (
            not merge.file_values
            and facts.profile == (old.numbers, old.words)
            and old.layout_id == self._layout_id(facts.layout)
        ):
            return {}
        spec, layout = self.pool.intake_spec, profiles.layout_by_id(self.conn, old.layout_id)
        values = Profile(0, layout, layout.unpack_one(old.numbers, old.words), 0).written_for(spec)
        held = {name: values[name] for name in profile_columns(spec) if name in values}
        said = facts.layout.unpack_one(*facts.profile)
        if self.origin.source == "api":  # what only a rollback would need is kept
            said = {name: None for name in held if name in self.pool.spec.features} | said
        if not (changes := merge.changes("profile", held, said)):
            return {}
        values = dict.fromkeys(said) | held | changes
        merge.forget("profile", layout.formats.keys() - values.keys())
        merged = Layout.of(spec, values)
        packed = merged.pack_one(values)
        self._upserts.add_profile(old.key, old.version + 1, self._layout_id(merged), packed)
        if any(held.get(name) is None for name in changes):  # it may fill a gap for training
            self._decisions.news += old.key in self._decisions.statements
        decided = self._decisions.standing(old.key)
        if decided and decided.positive is not None and not self.origin.correction:
            same = facts.positive in (None, decided.positive)
            self.counts["changed_after_decision"] += same and not changes.keys().isdisjoint(held)
        return changes

    def _correct(self, facts: Facts, old: Held, merge: Merge, changes: dict[str, Any]) -> bool:
        """A page corrects the values that it changes, and a file or a program all that it gives."""
        if facts.profile is None:
            return False
        always, right = self.origin.source != "page", dict(changes)
        for name, value in facts.layout.unpack_one(*facts.profile).items() if always else ():
            if value is not None and not merge.overruled("profile", name):
                right[name] = value
        history = [p.written_for(self.pool.intake_spec) for p in self._histories[old.key]]
        version = old.version + bool(changes)
        return self._decisions.correct(old.key, history, version, right, always=always)

    def _decide(self, facts: Facts, old: Held, version: int) -> str:
        if facts.positive is None and not facts.outcome_word:
            return "unchanged"
        result = None
        if old.result_model_id and old.result_version:
            result = models.by_id(self.conn, old.result_model_id).version, old.result_version
        effect = self._decisions.record(
            old.key, version, facts.positive, facts.outcome_word, result
        )
        if effect == "conflict":
            self.conflicts.append((old.key, self.pool.spec.outcome.column))
        return effect
