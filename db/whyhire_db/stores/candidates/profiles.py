"""Profile versions, packed: numbers as float64 bytes, and words joined by a control character.

Reading a chunk is then one `frombuffer` and one split, several times faster than parsing JSON.
Each profile names its layout, which lists the columns that were collected and the format of each,
so that any later or earlier spec can read it.
"""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from whyhire.intake.conversion import Value, ValueFormat, convert_column, profile_columns, reader
from whyhire.records import Record, derived
from whyhire.spec import Spec
from whyhire_db.bulk import Ids, among, by_column, fetch, split_rows
from whyhire_db.engine import cached_query
from whyhire_db.tables.candidates import candidates, profiles
from whyhire_db.tables.pools import layouts

JOINT = "\x1f"  # intake turns it into a space, so no word contains it
_FEW = 50  # rows; up to here plain Python beats the set-up cost of Arrow
_CHUNK = 20_000

Columns = dict[str, Any]  # float64 arrays with NaN, and object or categorical arrays of words
Packed = tuple[bytes, str]


class Layout(Record):
    columns: tuple[tuple[str, ValueFormat], ...]  # in the order in which they are packed

    @staticmethod
    def of(spec: Spec, names: Collection[str]) -> "Layout":
        """For those of the spec's columns that are among the names."""
        return _layout(tuple(column for column in _formats(spec) if column[0] in names))

    @cached_property
    def formats(self) -> dict[str, ValueFormat]:
        return dict(self.columns)

    @cached_property
    def numbers(self) -> list[str]:
        return [name for name, stored in self.columns if stored.is_number]

    @cached_property
    def words(self) -> list[str]:
        return [name for name, stored in self.columns if not stored.is_number]

    def pack_one(self, values: Mapping[str, Value]) -> Packed:
        numbers = np.array([values.get(name) for name in self.numbers], "<f8")
        words = JOINT.join(str(values.get(name) or "") for name in self.words)
        return _canonical(numbers).tobytes(), words

    def pack(self, table: pd.DataFrame) -> list[Packed]:
        numbers = split_rows(_canonical(table[self.numbers].to_numpy("<f8", na_value=np.nan)))
        if not self.words:
            return [(row, "") for row in numbers]
        texts = [pa.array(table[name].astype("str"), pa.string()) for name in self.words]
        words = pc.binary_join_element_wise(*texts, JOINT, null_handling="replace")
        return list(zip(numbers, words.to_pylist(), strict=True))

    def unpack_one(self, numbers: bytes, words: str) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for name, number in zip(self.numbers, np.frombuffer(numbers, "<f8").tolist(), strict=True):
            boolean = self.formats[name].kind == "boolean"
            values[name] = (bool(number) if boolean else number) if number == number else None
        return values | {n: w or None for n, w in zip(self.words, words.split(JOINT), strict=False)}

    def unpack(self, numbers: Sequence[bytes], words: Sequence[str]) -> Columns:
        rows = len(numbers)
        block = np.frombuffer(b"".join(numbers), "<f8").reshape(rows, len(self.numbers))
        columns: Columns = dict(zip(self.numbers, block.T, strict=True))
        if not self.words:
            return columns
        if rows <= _FEW:
            cells = np.array([[w or None for w in row.split(JOINT)] for row in words], object)
            return columns | dict(zip(self.words, cells.T, strict=True))
        flat = pc.split_pattern(pa.array(words, pa.string()), JOINT).flatten()
        for position, name in enumerate(self.words):
            column = flat.take(np.arange(position, len(flat), len(self.words)))
            column = pc.if_else(pc.equal(column, ""), None, column)
            columns[name] = column.dictionary_encode().to_pandas().array
        return columns


@derived
def _formats(spec: Spec) -> list[tuple[str, ValueFormat]]:
    features = profile_columns(spec)
    return [(n, ValueFormat.of(features[n])) for n in (*sorted(spec.features), *spec.context)]


@lru_cache(256)
def _layout(columns: tuple[tuple[str, ValueFormat], ...]) -> Layout:
    return Layout(columns=columns)


def _canonical(numbers: np.ndarray) -> np.ndarray:
    """Equal profiles must have equal bytes, whatever the sign of a zero or a NaN."""
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0)


@dataclass(frozen=True)
class Profile:
    version: int
    layout: Layout
    values: dict[str, Value]  # as they were stored
    created_at: float

    def written_for(self, spec: Spec) -> dict[str, Value]:
        """The values in the spec's formats. They stay true: no level or number is rounded."""
        values = dict(self.values)
        for name, feature in profile_columns(spec).items():
            if values.get(name) is not None and not self.layout.formats[name].fits(feature):
                stored = self.layout.formats[name]
                if not (feature.levels or (feature.is_numeric and stored.kind == "number")):
                    values[name] = reader(name, stored, feature)(values[name])
        return values


@dataclass(frozen=True)
class Batch:
    """Profiles by column, as a model takes them."""

    keys: list[int]
    versions: list[int]
    columns: Columns

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Sequence[int]) -> Self:
        if len(rows) == len(self):
            return self
        columns = {name: column[np.asarray(rows, int)] for name, column in self.columns.items()}
        return type(self)([self.keys[r] for r in rows], [self.versions[r] for r in rows], columns)


_P, _C, _L = profiles.c, candidates.c, layouts.c
_PACKED = sa.select(_P.candidate_id, _P.version, _P.layout_id, _P.numbers, _P.words)
_NEWEST = _PACKED.join(candidates, (_C.id == _P.candidate_id) & (_C.version == _P.version))


@cached_query
def layout_by_id(conn: sa.Connection, layout_id: int) -> Layout:
    body = conn.execute(sa.select(_L.body).where(_L.id == layout_id)).scalar_one()
    return Layout.model_validate_json(body)


def layouts_of(conn: sa.Connection, pool_id: int) -> dict[int, Layout]:
    """By id, oldest first."""
    ids = conn.scalars(sa.select(_L.id).where(_L.pool_id == pool_id).order_by(_L.id)).all()
    return {id_: layout_by_id(conn, id_) for id_ in ids}


@cached_query
def layout_id(conn: sa.Connection, pool_id: int, layout: Layout) -> int:
    """The layout's id in this pool, where it is added if new. The caller has the intake lock."""
    for id_, known in layouts_of(conn, pool_id).items():
        if known.columns == layout.columns:
            return id_
    row = {"pool_id": pool_id, "body": layout.model_dump_json(), "created_at": time.time()}
    return conn.execute(layouts.insert().returning(_L.id), row).scalar_one()


def history(conn: sa.Connection, key: int) -> list[Profile]:
    """All of one candidate's profiles, oldest first."""
    return histories(conn, [key]).get(key, [])


def histories(conn: sa.Connection, keys: Ids) -> dict[int, list[Profile]]:
    query = profiles.select().where(among(_P.candidate_id, keys))
    found: dict[int, list[Profile]] = {}
    for row in conn.execute(query.order_by(_P.candidate_id, _P.version)).all():
        found.setdefault(row.candidate_id, []).append(_profile(conn, row))
    return found


def get(conn: sa.Connection, key: int, version: int) -> Profile:
    query = profiles.select().where(_P.candidate_id == key, _P.version == version)
    return _profile(conn, conn.execute(query).one())


def _profile(conn: sa.Connection, row: sa.Row) -> Profile:
    layout = layout_by_id(conn, row.layout_id)
    return Profile(row.version, layout, layout.unpack_one(row.numbers, row.words), row.created_at)


def select_newest(keys: Ids) -> sa.Select:
    """Naming the keys on both tables lets the database walk the two indexes side by side.

    The caller sorts the rows, which the database would do on disk.
    """
    return _NEWEST.where(among(_C.id, keys), among(_P.candidate_id, keys))


def newest(conn: sa.Connection, keys: Ids, spec: Spec) -> Batch:
    return unpack(conn, by_column(sorted(fetch(conn, select_newest(keys))), 5), spec)


def every_version(conn: sa.Connection, keys: Ids, spec: Spec) -> tuple[Batch, list[int]]:
    """In order of key and version, with each one's layout id."""
    packed = by_column(sorted(fetch(conn, _PACKED.where(among(_P.candidate_id, keys)))), 5)
    return unpack(conn, packed, spec), packed[2]


def unpack(conn: sa.Connection, packed: Sequence[list[Any]], spec: Spec) -> Batch:
    """From the columns of `_PACKED`, as the spec reads them. What was not collected is unknown."""
    keys, versions, layout_ids, numbers, words = packed

    def read(id_: int, numbers: list[bytes], words: list[str]) -> Columns:
        layout = layout_by_id(conn, id_)
        stored = layout.unpack(numbers, words)
        return {
            name: convert_column(name, stored[name], layout.formats[name], feature)
            for name, feature in profile_columns(spec).items()
            if name in stored
        }

    if len(distinct := set(layout_ids)) == 1:
        columns = read(layout_ids[0], numbers, words)
    else:
        parts = []
        for id_ in sorted(distinct):
            rows = np.flatnonzero(np.equal(layout_ids, id_))
            part = read(id_, [numbers[r] for r in rows], [words[r] for r in rows])
            parts.append(pd.DataFrame(part, index=rows))
        merged = pd.concat(parts).sort_index() if parts else {}
        columns = {name: merged[name].to_numpy() for name in merged}
    unknown = np.full(len(keys), np.nan)
    return Batch(keys, versions, {n: columns.get(n, unknown) for n in profile_columns(spec)})


def stored_values(conn: sa.Connection, keys: range, id_: int, name: str) -> Iterator[Any]:
    """The distinct values of a column in the profiles of one layout, a chunk at a time."""
    query = sa.select(_P.numbers, _P.words).where(_P.layout_id == id_)
    for start in range(0, len(keys), _CHUNK):
        if rows := fetch(conn, query.where(among(_P.candidate_id, keys[start : start + _CHUNK]))):
            cells = layout_by_id(conn, id_).unpack(*by_column(rows, 2))[name]
            yield from pd.factorize(cells)[1].tolist()


def count_newest(conn: sa.Connection, keys: range, layout_ids: Ids, since: float) -> int:
    """How many candidates' newest profiles were stored in these layouts after this time."""
    query = select_newest(keys).where(_P.layout_id.in_(layout_ids), _P.created_at > since)
    return conn.execute(query.with_only_columns(sa.func.count())).scalar_one()
