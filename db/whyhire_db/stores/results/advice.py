"""Stored advice, by result, method and the request's own options."""

from collections.abc import Sequence
from hashlib import sha256

import orjson
import sqlalchemy as sa
from pydantic import Field

from whyhire.advice.records import Advice, Limit
from whyhire.records import Record
from whyhire_db.bulk import Ids, among, insert_columns
from whyhire_db.stores.candidates.profiles import Batch
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.tables.candidates import advice, candidates

_A = advice.c
Name = tuple[int, int]  # a candidate's key and a profile version


class Options(Record):
    """What was asked for. Advice under any other options never replaces the default advice."""

    method: str | None = None
    durable: bool = True
    alternatives: int = Field(default=0, ge=0, le=3)
    limits: dict[str, Limit] = {}

    def overrides(self) -> str | None:
        """As JSON, the options that differ from the defaults, the method aside."""
        ordered = self.model_copy(update={"limits": dict(sorted(self.limits.items()))})
        text = ordered.model_dump_json(exclude={"method"}, exclude_defaults=True)
        return None if text == "{}" else text

    def columns(self, model: Version) -> dict[str, str]:
        digest = sha256(text.encode()).hexdigest()[:32] if (text := self.overrides()) else ""
        return {"method": self.method or model.card.advice_method, "limits": digest}


def add(
    conn: sa.Connection,
    model: Version,
    batch: Batch,
    given: Sequence[Advice],
    options: Options,
    blanks: Sequence[tuple[str, ...]],
) -> None:
    """`blanks` are each row's decisive ones, which are found and kept with its advice."""
    columns = {
        "model_id": model.id,
        "candidate_id": batch.keys,
        "version": batch.versions,
        **options.columns(model),
        "options": options.overrides(),
        "target": [item.target for item in given],
        "body": [item.model_dump_json(exclude_defaults=True) for item in given],
        "decisive_blanks": [orjson.dumps(names).decode() for names in blanks],
    }
    insert_columns(conn, advice, columns, if_new=True)


def read(conn: sa.Connection, model: Version, keys: Ids, options: Options) -> dict[Name, Advice]:
    return read_with_blanks(conn, model, keys, options)[0]


def read_with_blanks(
    conn: sa.Connection, model: Version, keys: Ids, options: Options
) -> tuple[dict[Name, Advice], dict[Name, tuple[str, ...]]]:
    """The advice under these options, and the decisive blanks that any advice was stored with."""
    query = sa.select(_A.candidate_id, _A.version, _A.method, _A.limits, _A.body)
    query = query.add_columns(_A.decisive_blanks).where(among(_A.candidate_id, keys))
    wanted, given, blanks = options.columns(model), {}, {}
    for row in conn.execute(query.filter_by(model_id=model.id)):
        name = row.candidate_id, row.version
        if {"method": row.method, "limits": row.limits} == wanted:
            given[name] = Advice.model_validate_json(row.body)
        if row.decisive_blanks is not None:
            blanks[name] = tuple(orjson.loads(row.decisive_blanks))
    return given, blanks


def with_changes(conn: sa.Connection, pool: Pool, model: Version, most: int) -> dict[int, Advice]:
    """The default advice on the newest candidates' newest profiles, where it names a change."""
    query = sa.select(_A.candidate_id, _A.body).filter_by(**Options().columns(model))
    newest = (candidates.c.id == _A.candidate_id) & (candidates.c.version == _A.version)
    query = query.join(candidates, newest).where(_A.model_id == model.id)
    query = query.where(among(_A.candidate_id, pool.keys), _A.body.contains('"changes":{'))
    rows = conn.execute(query.order_by(_A.candidate_id.desc()).limit(most)).all()
    return {key: Advice.model_validate_json(body) for key, body in rows}
