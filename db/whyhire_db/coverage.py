"""Which profiles a model has already been run on, so that nothing is computed or stored twice."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from whyhire_db import profiles
from whyhire_db.bulk import Ids, among, compact, fetch_columns
from whyhire_db.profiles import Batch
from whyhire_db.tables.candidates import candidates, results

_C = candidates.c


def exists_under(model_id: int, table: sa.Table = results, **others: str) -> sa.Exists:
    """A condition on `candidates`: the table has a row for the newest profile under this model."""
    return sa.exists().where(
        table.c.model_id == model_id,
        table.c.candidate_id == _C.id,
        table.c.version == _C.version,
        *(table.c[name] == value for name, value in others.items()),
    )


def lacking(
    conn: sa.Connection, keys: Ids, names: Iterable[str], wanted: Sequence[sa.Exists]
) -> tuple[Batch, list[list[int]]]:
    """The newest profiles that lack any of the wanted rows, and the positions that lack each."""
    query = profiles.NEWEST.add_columns(*wanted).where(among(_C.id, keys), ~sa.and_(*wanted))
    columns = fetch_columns(conn, query.order_by(_C.id), 5 + len(wanted))
    positions = [[row for row, has in enumerate(flags) if not has] for flags in columns[5:]]
    return profiles.unpack(conn, columns[:5], names), positions


def new_rows(
    conn: sa.Connection, table: sa.Table, model_id: int, batch: Batch, **others: str
) -> list[int]:
    """The positions in the batch for which the table has no row yet."""
    query = sa.select(table.c.candidate_id, table.c.version).where(
        table.c.model_id == model_id,
        among(table.c.candidate_id, compact(batch.keys)),
        *(table.c[name] == value for name, value in others.items()),
    )
    present = set(conn.execute(query).all())
    names = enumerate(zip(batch.keys, batch.versions, strict=True))
    return [row for row, name in names if name not in present] if present else [*range(len(batch))]
