"""A whole pool as one table, for training and audits."""

from dataclasses import dataclass

import orjson
import pandas as pd
import sqlalchemy as sa

from whyhire.intake.table import conform
from whyhire.spec import Spec
from whyhire_db.stores.candidates import outcomes, profiles
from whyhire_db.bulk import Ids, among
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.tables.candidates import identities, protected

_CHUNK = 20_000


@dataclass(frozen=True)
class History:
    table: pd.DataFrame
    decided_with_score: int


def load(conn: sa.Connection, pool: Pool, *also: Spec, keys: Ids | None = None) -> History:
    """Each candidate once, with the latest decision that a person made and the profile that it
    was about. Undecided candidates have their newest profile.

    The table has the columns that the pool collects today, and the features of the other specs.
    """
    spec = pool.intake_spec
    taken = {*spec.features, *spec.protected}
    extra = {name: f for other in also for name, f in other.features.items() if name not in taken}
    spec = spec.model_copy(update={"features": spec.features | extra})
    parts, with_score = [], 0
    wanted = pool.keys if keys is None else keys
    for start in range(0, max(len(wanted), 1), _CHUNK):
        keys = wanted[start : start + _CHUNK]
        decided = outcomes.latest(conn, keys, by_people=True)
        with_score += sum(outcome.score_shown for outcome in decided.values())
        versions = {key: outcome.version for key, outcome in decided.items()}
        batch = profiles.pinned(conn, keys, versions, [*spec.features, *spec.context])
        ids = _by_key(conn, identities.c.outside_id, keys)
        batch = batch.take([row for row, key in enumerate(batch.keys) if key in ids])
        stored = _by_key(conn, protected.c.attributes, keys)
        attributes = [orjson.loads(stored.get(key, "{}")) for key in batch.keys]
        positive = [decided[key].positive if key in decided else None for key in batch.keys]
        columns = batch.columns | {spec.outcome.column: pd.array(positive, "boolean")}
        for name, attribute in spec.protected.items():
            kind = "float64" if attribute.kind == "age" else "str"
            columns[name] = pd.Series([a.get(name) for a in attributes], dtype=kind).array
        index = pd.Index([ids[key] for key in batch.keys], dtype="str", name=spec.id)
        parts.append(conform(pd.DataFrame(columns, index=index), spec))
    return History(pd.concat(parts), with_score)


def _by_key(conn: sa.Connection, column: sa.Column, keys: Ids) -> dict[int, str]:
    key = column.table.c.candidate_id
    return dict(conn.execute(sa.select(key, column).where(among(key, keys))).all())
