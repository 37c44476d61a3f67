"""A pool's current results as tables, a chunk at a time."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from whyhire.reports.spreadsheet import to_csv
from whyhire_db.bulk import among, by_column
from whyhire_db.engine import Database
from whyhire_db.stores.pools.models import Version
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.stores.results import blocks
from whyhire_db.stores.results.advice import Options
from whyhire_db.tables.candidates import advice, candidates, identities

_CHUNK = 20_000
_C = candidates.c


def result_tables(
    db: Database, pool: Pool, model: Version, advised: Options | None = None
) -> Iterator[pd.DataFrame]:
    """One row for each candidate, in order of arrival. The row of a candidate whose newest
    profile the model has not scored yet holds only the id."""
    card = model.card
    wanted = {"model_id": model.id, "candidate_id": _C.id, "version": _C.version}
    wanted |= (advised or Options()).columns(model)
    query = (
        sa.select(identities.c.outside_id, _C.id, _C.version, advice.c.body)
        .add_columns(advice.c.decisive_blanks)
        .join_from(candidates, identities, identities.c.candidate_id == _C.id)
        .outerjoin(advice, sa.and_(*(advice.c[name] == value for name, value in wanted.items())))
        .order_by(_C.id)
    )
    blank = np.full(len(card.spec.features), np.nan, "<f4").tobytes()
    for start in range(0, max(pool.keys_issued, 1), _CHUNK):
        chunk = pool.keys[start : start + _CHUNK]
        with db.read() as conn:
            rows = conn.execute(query.where(among(_C.id, chunk))).all()
            packed, values = by_column(blocks.contents(conn, model.id, chunk), 2)
        ids, keys, versions, bodies, blanks = by_column(rows, 5)
        places = blocks.find(entries := blocks.unpack(packed), keys, versions)  # -1 is the blank
        table = np.frombuffer(b"".join([*values, blank]), "<f4")
        why = table.reshape(-1, len(card.spec.features))[places].T
        score = pd.arrays.FloatingArray(np.append(entries["score"], 0)[places], places < 0)
        given: list[dict] = [orjson.loads(body) if body else {} for body in bodies]
        yield pd.DataFrame(
            {
                "id": pd.array(ids, "str"),
                "score": score,
                "recommended": score >= card.threshold,
                "base_value": score * 0 + card.base_value,
                **{f"why:{name}": v for name, v in zip(card.spec.features, why, strict=True)},
                "advice_status": pd.array([a.get("status") for a in given], "str"),
                **_advice_columns("advice", given),
                "threshold": card.threshold,
                "model": model.version,
                "profile": np.array(versions, np.int64),
                **_advice_columns("least", [a.get("least", {}) for a in given]),
                "decisive_blanks": pd.array(list(blanks), "str"),
            }
        )


def _advice_columns(name: str, given: list[dict]) -> dict[str, object]:
    return {
        name: pd.array([_words(a) if a else None for a in given], "str"),
        f"{name}_changes": pd.array([_changes(a) for a in given], "str"),
        f"{name}_score": pd.array([a.get("changes") and a["score"] for a in given], "Float64"),
    }


def _words(given: dict) -> str | None:
    return " ".join([*given.get("sentences", ()), *given.get("notes", ())]) or None


def _changes(given: dict) -> str | None:
    return orjson.dumps(given["changes"]).decode() if "changes" in given else None


def encode(tables: Iterable[pd.DataFrame], format: Literal["csv", "parquet"]) -> Iterator[bytes]:
    """The tables as one file, in pieces that can be sent as they are made."""
    if format == "csv":
        yield from (to_csv(table, header=number == 0) for number, table in enumerate(tables))
        return
    parts = (pa.Table.from_pandas(table, preserve_index=False) for table in tables)
    first, sink = next(parts), _Pieces()
    with pq.ParquetWriter(sink, first.schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)
            yield sink.take()
    yield sink.take()


class _Pieces(io.BytesIO):
    def take(self) -> bytes:
        piece = self.getvalue()
        self.seek(0)
        self.truncate()
        return piece
