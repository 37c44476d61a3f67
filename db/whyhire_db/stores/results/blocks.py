"""How results are stored: packed into blocks, since a row for each is slower than their SHAP.

A block holds results that one transaction stored under one model. In `results`, its part is a run
of 64 keys, so one result is found by reading one part. In `ranks`, its part is a narrow band of
scores, so a page of the ranking is sorted from a few parts. Only erasure ever rewrites a block.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import ArrayLike

from whyhire_db.bulk import Ids, Row, among, by_column, compact, fetch, insert_rows
from whyhire_db.tables.candidates import ranks, results

ENTRY = np.dtype([("key", "<i8"), ("version", "<i4"), ("score", "<f8")])
_KEYS_IN_A_PART = 64
_BAND_BITS = 47  # of a float64, leaving its exponent and five more
_HALF = np.float64(0.5).view(np.int64)
_WIDEST = 64  # bands read at once
_R, _K = results.c, ranks.c


def _band(scores: np.ndarray) -> np.ndarray:
    """A number that rises with the score: 32 for each halving of its distance from 0 or from 1.

    It is read from the float's bits, because a logarithm may round otherwise on another machine.
    """
    nearness = np.abs(np.minimum(scores, 1 - scores)).view(np.int64) >> _BAND_BITS
    steps = (_HALF >> _BAND_BITS) - nearness
    return np.where(scores < 0.5, -steps, steps).astype(np.int16)


def _overlapping(table: sa.Table, model_id: int, parts: Ids, keys: Ids) -> sa.ColumnElement[bool]:
    c, (lowest, highest) = table.c, (keys[0], keys[-1]) if keys else (0, -1)
    spans = (c.last_key >= lowest, c.first_key <= highest)
    return sa.and_(c.model_id == model_id, among(c.part, parts), *spans)


def _read(conn: sa.Connection, model_id: int, keys: Ids, *columns: sa.Column) -> list[Row]:
    """The blocks of `results` that may hold these ordered keys."""
    if keys and isinstance(keys, range):
        parts: Ids = range(keys[0] // _KEYS_IN_A_PART, keys[-1] // _KEYS_IN_A_PART + 1)
    else:
        parts = compact(key // _KEYS_IN_A_PART for key in keys)
    return fetch(conn, sa.select(*columns).where(_overlapping(results, model_id, parts, keys)))


def unpack(packed: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(packed), ENTRY)


def add(
    conn: sa.Connection,
    model_id: int,
    entries: np.ndarray,
    contributions: np.ndarray,
    errors: np.ndarray | None,
) -> None:
    """Store new results, given in key order. The other two have shape (results, features)."""
    now, values = time.time(), contributions.astype("<f4", copy=False)
    rows = [
        (*head, now, values[run].tobytes(), _bytes(errors, run))
        for head, run in _split(model_id, entries["key"] // _KEYS_IN_A_PART, entries)
    ]
    insert_rows(conn, results, rows)
    order = (bands := _band(entries["score"])).argsort(kind="stable")
    insert_rows(conn, ranks, [head for head, _ in _split(model_id, bands[order], entries[order])])


def _bytes(values: np.ndarray | None, run: slice) -> bytes | None:
    return None if values is None else values[run].astype("<f4").tobytes()


def _split(model_id: int, parts: np.ndarray, entries: np.ndarray) -> Iterator[tuple[Row, slice]]:
    """For each run of entries in one part, the columns that both tables have, and the run."""
    starts = (parts[1:] != parts[:-1]).nonzero()[0] + 1
    for start, stop in pairwise([0, *starts.tolist(), len(parts)]):
        yield _head(model_id, parts.item(start), entries[start:stop]), slice(start, stop)


def _head(model_id: int, part: int, entries: np.ndarray) -> Row:
    return model_id, part, *entries.item(-1)[:2], entries.item(0)[0], entries.tobytes()


def contents(conn: sa.Connection, model_id: int, keys: Ids) -> list[Row]:
    """Entries, contributions, errors and time of each block that may hold these ordered keys."""
    return _read(conn, model_id, keys, _R.entries, _R.contributions, _R.errors, _R.created_at)


def find(entries: np.ndarray, keys: ArrayLike, versions: ArrayLike) -> np.ndarray:
    """Where each of these ordered keys is among the entries with its version, or -1."""
    keys, versions = np.asarray(keys, np.int64), np.asarray(versions)
    found = np.full(len(keys), -1)
    if len(keys):
        places = np.minimum(keys.searchsorted(entries["key"]), len(keys) - 1)
        same = (keys[places] == entries["key"]) & (versions[places] == entries["version"])
        found[places[same]] = same.nonzero()[0]
    return found


def scores(conn: sa.Connection, model_id: int, keys: Ids, versions: Sequence[int]) -> np.ndarray:
    """The score of each of these ordered keys with its version, or NaN where none is stored."""
    span = range(keys[0], keys[-1] + 1) if keys else keys
    rows = _read(conn, model_id, span if len(span) < 8 * len(keys) else keys, _R.entries)
    entries = unpack(packed for (packed,) in rows)
    return np.append(entries["score"], np.nan)[find(entries, keys, versions)]


def by_score(
    conn: sa.Connection, model_id: int, min_score: float, max_score: float, wanted: int
) -> Iterator[np.ndarray]:
    """A model's results within these scores, current or not, a few bands at a time from the top.

    It reads more bands at once where they hold fewer results than are `wanted`.
    """
    (low, high), width = _band(np.clip([min_score, max_score], 0.0, 1.0)).tolist(), 1
    while high >= low and (rows := _top_bands(conn, model_id, high, width)):
        bands, packed = by_column(rows, 2)
        entries = unpack(packed)
        entries = entries[(entries["score"] >= min_score) & (entries["score"] <= max_score)]
        yield entries
        high, width = min(bands) - 1, width if len(entries) >= wanted else min(4 * width, _WIDEST)


def _top_bands(conn: sa.Connection, model_id: int, high: int, width: int) -> list[Row]:
    up_to = sa.select(_K.part).where(_K.model_id == model_id, _K.part <= high)
    top = up_to.order_by(_K.part.desc()).limit(1).correlate(None).scalar_subquery()
    return fetch(conn, up_to.add_columns(_K.entries).where(_K.part > top - width))


def erase(conn: sa.Connection, model_id: int, keys: Ids) -> None:
    """Take these ordered keys' results out of their blocks."""
    theirs = _rewrite(conn, results, _read(conn, model_id, keys, *_R), keys)
    if len(theirs):
        bands = compact(_band(theirs["score"]).tolist())
        ranked = fetch(conn, ranks.select().where(_overlapping(ranks, model_id, bands, keys)))
        _rewrite(conn, ranks, ranked, keys)


def _rewrite(conn: sa.Connection, table: sa.Table, rows: list[Row], keys: Ids) -> np.ndarray:
    """Replace each block that holds any of the keys, and return the entries that went."""
    everyone = unpack(row[5] for row in rows)
    goes, start = np.isin(everyone["key"], keys), 0
    stale: list[dict[str, Any]] = []
    fresh = []
    for row in rows:
        run = slice(start, start := start + len(row[5]) // ENTRY.itemsize)
        if (stays := ~goes[run]).all():
            continue
        stale.append(dict(zip(table.primary_key.columns.keys(), row, strict=False)))
        if stays.any():
            rest = (_keep(cell, stays) if isinstance(cell, bytes) else cell for cell in row[6:])
            fresh.append((*_head(row[0], row[1], everyone[run][stays]), *rest))
    if stale:
        named = (column == sa.bindparam(column.name) for column in table.primary_key)
        conn.execute(table.delete().where(*named), stale)
        insert_rows(conn, table, fresh)
    return everyone[goes]


def _keep(packed: bytes, stays: np.ndarray) -> bytes:
    return np.frombuffer(packed, np.uint8).reshape(len(stays), -1)[stays].tobytes()


def erase_model(conn: sa.Connection, model_id: int) -> None:
    for table in (results, ranks):
        conn.execute(table.delete().where(table.c.model_id == model_id))
