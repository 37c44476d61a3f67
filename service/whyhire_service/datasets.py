"""A pool as one table. Training, the gate and the audit each load their own."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from whyhire.intake.columns import Column, columns_of
from whyhire.intake.table import conform
from whyhire.spec import Spec
from whyhire_db.bulk import Ids
from whyhire_db.stores.candidates.profiles import Batch
from whyhire_db.stores.index import candidates, outcomes, profiles
from whyhire_service.pools.specs import audit_spec
from whyhire_service.records import Outcome, Pool

_CHUNK = 20_000


@dataclass(frozen=True)
class Dataset:
    """Each candidate once, with the profile that their decision was about, or else their newest."""

    table: pd.DataFrame
    decided_with_score: int
    automatic: int


def for_training(conn: sa.Connection, pool: Pool, spec: Spec) -> Dataset:
    """Only the decisions that people made."""
    return _load(conn, pool.keys, audit_spec(pool, spec), by_people=True)


def for_gate(conn: sa.Connection, pool: Pool, challenger: Spec, earlier: Sequence[Spec]) -> Dataset:
    """As for training, with the earlier models' features and groups too. Give the oldest first."""
    features = {name: f for spec in (*earlier, challenger) for name, f in spec.features.items()}
    protected = {
        name: attribute
        for spec in (*earlier, challenger)
        for name, attribute in spec.protected.items()
        if name not in challenger.features
    }
    spec = challenger.model_copy(update={"features": features, "protected": protected})
    return _load(conn, pool.keys, spec, by_people=True)


def for_audit(
    conn: sa.Connection, pool: Pool, model: Spec | None, keys: Ids | None = None
) -> Dataset:
    """Every decision, automatic ones too."""
    return _load(
        conn, pool.keys if keys is None else keys, audit_spec(pool, model), by_people=False
    )


def _load(conn: sa.Connection, wanted: Ids, spec: Spec, *, by_people: bool) -> Dataset:
    features = {name: f for name, f in spec.features.items() if name not in spec.protected}
    audit_by = tuple(name for name in spec.audit_by if name not in spec.protected)
    spec = spec.model_copy(update={"features": features, "audit_by": audit_by})
    groups = [column for column in columns_of(spec) if column.role == "protected"]
    parts, with_score, automatic = [], 0, 0
    for start in range(0, max(len(wanted), 1), _CHUNK):
        keys = wanted[start : start + _CHUNK]
        decided = outcomes.latest(conn, keys, by_people=by_people)
        with_score += sum(outcome.score_shown for outcome in decided.values())
        automatic += sum(outcome.automatic for outcome in decided.values())
        batch = _as_decided(conn, keys, decided, spec)
        held, ids = candidates.protected_attributes(conn, keys), candidates.outside_ids(conn, keys)
        batch = batch.take([row for row, key in enumerate(batch.keys) if key in ids])
        positive = [decided[key].positive if key in decided else None for key in batch.keys]
        columns = batch.columns | {spec.outcome.column: pd.array(positive, "boolean")}
        for column in groups:
            values = [held.get(key, {}).get(column.name) for key in batch.keys]
            columns[column.name] = _readable(column, values)
        index = pd.Index([ids[key] for key in batch.keys], dtype="str", name=spec.id)
        parts.append(conform(pd.DataFrame(columns, index=index), spec))
    return Dataset(pd.concat(parts), with_score, automatic)


def _readable(column: Column, values: list[Any]) -> Any:
    """An earlier model may have had the attribute as another kind."""

    @cache
    def read(value: Any) -> Any:
        with suppress(ValueError):
            return column.read(value)
        return None

    return pd.Series(list(map(read, values)), dtype=column.dtype).array


def _as_decided(conn: sa.Connection, keys: Ids, decided: dict[int, Outcome], spec: Spec) -> Batch:
    """The profile that each decision was about, with its corrections.

    A feature that it never collected comes from the first later profile that has it.
    """
    every, layout_ids = profiles.every_version(conn, keys, spec)
    chosen = {
        key: row
        for row, (key, version) in enumerate(zip(every.keys, every.versions, strict=True))
        if key not in decided or version <= decided[key].version
    }
    last = {key: row for row, key in enumerate(every.keys)}
    rows = np.array(list(chosen.values()), int)
    sources = {name: rows.copy() for name in every.columns}
    known = {name: ~pd.isna(column) for name, column in every.columns.items()}
    for at, (key, row) in enumerate(chosen.items()):
        if row == last[key]:
            continue
        collected, corrected = (
            profiles.layout_by_id(conn, layout_ids[row]).formats,
            decided[key].corrected,
        )
        for name, source in sources.items():
            if name in corrected:
                source[at] = min(row + corrected[name] - every.versions[row], last[key])
            elif name not in collected:
                source[at] = next((r for r in range(row, last[key] + 1) if known[name][r]), row)
    columns = {name: column[sources[name]] for name, column in every.columns.items()}
    return Batch(list(chosen), [every.versions[row] for row in rows], columns)
