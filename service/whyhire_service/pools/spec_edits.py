"""Changing a pool's spec. Each edit is applied to the stored data, or refused with a reason."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

from whyhire.errors import ConflictError
from whyhire.intake.columns import Column, columns_of, feature_column
from whyhire.intake.conversion import ValueFormat, profile_columns, reader, strict_reader
from whyhire.intake.headers import header_key
from whyhire.intake.words import decide
from whyhire.spec import Feature, Outcome, Spec
from whyhire.values import fold
from whyhire_db.stores.candidates.candidates import Upserts
from whyhire_db.stores.index import candidates, models, outcomes, pools, profiles
from whyhire_service.pools.specs import intake_spec
from whyhire_service.records import Pool

_CHUNK = 20_000
_RENAME = "To collect it afresh, give the column a new name in the spec and in your files."
_UNLISTED = object()
_NOT_NEGATIVE = ("positive", "undecided")


def apply_spec(conn: sa.Connection, pool: Pool, spec: Spec) -> int:
    """Returns how many outcomes were relabelled. The caller has the pool's exclusive lock."""
    if pool.keys_issued and header_key(spec.id or "") != header_key(pool.spec.id or ""):
        ids = "row numbers" if pool.spec.id is None else f"from the column {pool.spec.id!r}"
        raise ConflictError(
            f"This pool's ids are {ids}, and other ids would name other people's records. Keep "
            "`id` as it is, or import your files into a new pool."
        )
    if pool.settings.left_out and spec.features.keys() <= set(pool.settings.left_out):
        raise ConflictError(
            "Every feature of this spec is left out of training. Keep another feature, or put one "
            "back with the setting left_out."
        )
    intake = intake_spec(conn, pool, spec)
    before = profile_columns(pool.intake_spec)
    for name, feature in profile_columns(intake).items():
        if feature != before.get(name):
            check_feature(conn, pool, name, feature)
    _regroup(conn, pool, spec)
    relabelled = _relabel(conn, pool, spec.outcome) if spec.outcome != pool.spec.outcome else 0
    outcomes.count_news(conn, pool.id, relabelled)
    pools.update(conn, pool.id, spec=spec.model_dump_json(), intake_spec=intake.model_dump_json())
    return relabelled


def _attempt(read: Callable[[Any], Any], value: Any) -> Any:
    with suppress(ValueError, KeyError):
        return read(value)
    return _UNLISTED


def check_feature(conn: sa.Connection, pool: Pool, name: str, feature: Feature) -> None:
    """Every stored value must keep its meaning, under the new spec and for the live model."""
    wanted, live = ValueFormat.of(feature), models.live(conn, pool)
    scored_as = live.card.spec.features.get(name) if live else None
    old = pool.intake_spec.features.get(name)
    for layout_id, layout in profiles.layouts_of(conn, pool.id).items():
        if (stored := layout.formats.get(name)) is None:
            continue
        rescaled = old is not None and _percentages_differ(name, old, feature)
        retyped = not stored.fits(feature) and (old is None or wanted != ValueFormat.of(old))
        if not rescaled and (not retyped or stored.kind == wanted.kind == "tags"):
            continue
        read = strict_reader(name, stored, feature)
        for value in profiles.stored_values(conn, pool.keys, layout_id, name):
            if rescaled:
                raise ConflictError(
                    f"With this `max`, a percentage in {name!r} would be read on another scale "
                    f"than the stored values. Keep `max` as it was. {_RENAME}"
                )
            new = _attempt(read, value)
            if new is _UNLISTED and feature.levels:
                raise ConflictError(
                    f"Stored profiles have {value!r} for {name!r}, so keep it among the levels. "
                    "To rename a level, add the new name just above the old one."
                )
            lost = new is _UNLISTED or (stored.is_number and not wanted.is_number)
            if not lost and scored_as and new is not None:
                seen = reader(name, stored, scored_as)(value)
                lost = fold(seen) != fold(reader(name, wanted, scored_as)(new))
            if lost:
                raise ConflictError(
                    f"The stored values of {name!r} cannot all be read as {feature.kind} and keep "
                    f"their meaning. Keep its kind. {_RENAME}"
                )


def _percentages_differ(name: str, old: Feature, new: Feature) -> bool:
    readings = {_attempt(feature_column(name, f).read, "50%") for f in (old, new) if f.is_numeric}
    return len(readings - {_UNLISTED}) > 1


def _regroup(conn: sa.Connection, pool: Pool, spec: Spec) -> None:
    """Follow a protected attribute's codes to their new labels, and check that ages are ages."""
    columns = {column.name: column for column in columns_of(spec) if column.role == "protected"}
    edited = {n: c for n, c in columns.items() if spec.protected[n] != pool.spec.protected.get(n)}
    labels = {name: _new_labels(pool.spec, spec, name) for name in edited}
    for start in range(0, len(pool.keys) if edited else 0, _CHUNK):
        upserts, keys = Upserts(pool.id, 0), pool.keys[start:][:_CHUNK]
        for key, filed in candidates.file_values_of(conn, keys).items():
            for name in edited:
                if len(renamed := labels[name].get(fold(filed.get(f"protected:{name}")), ())) == 1:
                    filed[f"protected:{name}"] = min(renamed)
                    upserts.set_file_values(key, filed)
        for key, groups in candidates.protected_attributes(conn, keys).items():
            new = {
                n: _regrouped(c, labels[n], groups[n]) for n, c in edited.items() if groups.get(n)
            }
            if groups | new != groups:
                upserts.set_protected(key, groups | new)
        upserts.write(conn)


def _new_labels(old: Spec, new: Spec, name: str) -> dict[str, set[str]]:
    """By folded label, what its codes are called now. A code that had none was stored as it is."""
    renamed = {fold(code): label for code, label in new.protected[name].labels.items()}
    found: dict[str, set[str]] = {}
    for code, label in old.protected[name].labels.items() if name in old.protected else ():
        found.setdefault(fold(label), set()).add(renamed.get(fold(code), label))
    return {code: {label} for code, label in renamed.items()} | found


def _regrouped(column: Column, labels: dict[str, set[str]], value: Any) -> Any:
    new, *others = labels.get(fold(value), [value])
    if others:
        raise ConflictError(
            f"The codes of {column.name!r} that are labelled {value!r} were stored as one group. "
            "To part them, remove its labels, import the file again, then set the new labels."
        )
    if _attempt(column.read, new) is _UNLISTED:
        raise ConflictError(f"The stored values of {column.name!r} are not ages. {_RENAME}")
    return new or None


def _relabel(conn: sa.Connection, pool: Pool, new: Outcome) -> int:
    """Give each stored word the meaning that the new mapping gives it."""
    labels = {}
    for word, label in outcomes.words(conn, pool.keys):
        if word is None:
            meaning = _meaning_of_label(bool(label), pool.spec.outcome, new)
        else:
            meaning = _meaning_of_word(word, label, pool.spec.outcome, new)
        if meaning != label:
            labels[word, label] = meaning
    return outcomes.relabel(conn, pool.keys, labels) if labels else 0


def _meaning(word: str, outcome: Outcome) -> Any:
    return _attempt(partial(decide, outcome=outcome), fold(word))


def _meaning_of_word(word: str, label: bool | None, old: Outcome, new: Outcome) -> bool | None:
    if (meaning := _meaning(word, new)) is not _UNLISTED:
        return meaning
    if _meaning(word, old) is _UNLISTED and set(old.positive) == set(new.positive):
        return label  # it was the other value of a file that had only two
    raise ConflictError(
        f"Stored outcomes say {word!r}. So that nothing becomes a rejection by accident, list it "
        "under [outcome] as positive, negative or undecided."
    )


def _meaning_of_label(label: bool, old: Outcome, new: Outcome) -> bool | None:
    """For an outcome that was stored without its word, which may be any with that label."""
    meanings = {_meaning(word, new) for word in (old.positive if label else old.negative)}
    if len(meanings) == 1 and _UNLISTED not in meanings:
        return meanings.pop()
    same = all(set(getattr(old, side)) == set(getattr(new, side)) for side in _NOT_NEGATIVE)
    if not meanings and same:
        return label
    raise ConflictError(
        "Some outcomes were stored without their own words, so this mapping cannot be applied to "
        "them. Import their file again, which stores the words, then save the spec."
    )
