"""Stored audits. They hold counts and findings, and no candidate's row."""

import re
import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson
import sqlalchemy as sa

from whyhire.audit.records import Audit
from whyhire.errors import NotFoundError
from whyhire.values import fold
from whyhire_db.bulk import Ids, among
from whyhire_db.stores.candidates.profiles import JOINT
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.tables.candidates import profiles, protected
from whyhire_db.tables.pools import audits, models

_A = audits.c
_RARE = 5
_ERASED = "(erased)"
_LABEL_KEYS = ("group", "reference", "compared_with", "value")
_parse = lru_cache(64)(Audit.model_validate_json)


@dataclass(frozen=True)
class StoredAudit:
    id: int
    model: int | None  # the version audited; None for recorded decisions alone
    created_at: float
    audit: Audit


def add(conn: sa.Connection, pool_id: int, model_id: int | None, audit: Audit) -> int:
    row = {"pool_id": pool_id, "model_id": model_id, "created_at": time.time()}
    insert = audits.insert().returning(_A.id)
    return conn.execute(insert, row | {"body": audit.model_dump_json()}).scalar_one()


def _find(
    conn: sa.Connection, pool: Pool, limit: int, *where: sa.ColumnElement
) -> list[StoredAudit]:
    query = sa.select(_A.id, models.c.version, _A.created_at, _A.body).outerjoin_from(
        audits, models
    )
    query = query.where(_A.pool_id == pool.id, *where).order_by(_A.id.desc()).limit(limit)
    return [StoredAudit(*row[:3], _parse(row.body)) for row in conn.execute(query)]


def recent(conn: sa.Connection, pool: Pool, limit: int = 50) -> list[StoredAudit]:
    """The newest first, those of models that never went live included."""
    return _find(conn, pool, limit)


def get(conn: sa.Connection, pool: Pool, audit_id: int) -> StoredAudit:
    if not 0 < audit_id < 2**31 or not (found := _find(conn, pool, 1, _A.id == audit_id)):
        raise NotFoundError(f"The pool {pool.name!r} has no audit {audit_id}.")
    return found[0]


def latest(conn: sa.Connection, pool: Pool) -> StoredAudit | None:
    """The newest audit of the live model or, while there is none, of the recorded decisions."""
    return next(iter(_find(conn, pool, 1, _A.model_id == pool.live_model_id)), None)


def labels_of(conn: sa.Connection, keys: Ids) -> set[str]:
    """The folded words under which an audit may have grouped these candidates."""
    stored = sa.select(protected.c.attributes).where(among(protected.c.candidate_id, keys))
    words = {word for text in conn.scalars(stored) for word in orjson.loads(text).values()}
    for text in conn.scalars(
        sa.select(profiles.c.words).where(among(profiles.c.candidate_id, keys))
    ):
        words.update(text.split(JOINT))
    return set(map(fold, words))


def forget_labels(conn: sa.Connection, pool: Pool, labels: set[str]) -> None:
    """Rename each tiny group whose label was the erased candidates' alone. Its counts stay."""
    for id_, body in conn.execute(sa.select(_A.id, _A.body).where(_A.pool_id == pool.id)).all():
        sizes: Counter[str] = Counter()
        for table in _parse(body).tables:
            for group in table.groups:
                sizes |= Counter(dict.fromkeys(group.group, group.applicants or 0))
            if table.within:
                rows = sum(group.applicants or 0 for group in table.groups) + (table.unknown or 0)
                sizes |= {table.within.value: rows}
        rare = (word for word, size in sizes.items() if size < _RARE and fold(word) in labels)
        if gone := {word for word in rare if not _in_use(conn, pool, word)}:
            renamed = orjson.dumps(_rename(orjson.loads(body), gone)).decode()
            conn.execute(audits.update().where(_A.id == id_).values(body=renamed))


def _in_use(conn: sa.Connection, pool: Pool, word: str) -> bool:
    spellings = {protected.c.attributes: orjson.dumps(word).decode(), profiles.c.words: word}
    return any(
        conn.scalar(
            sa.select(column)
            .where(among(column.table.c.candidate_id, pool.keys))
            .where(column.icontains(text, autoescape=True))
            .limit(1)
        )
        for column, text in spellings.items()
    )


def _rename(node: Any, gone: set[str], key: str = "") -> Any:
    if isinstance(node, dict):
        return {name: _rename(value, gone, name) for name, value in node.items()}
    if isinstance(node, list):
        return [_rename(item, gone, key) for item in node]
    if key in ("title", "text"):
        return re.sub(rf"(?<!\w)({'|'.join(map(re.escape, gone))})(?!\w)", _ERASED, node)
    return _ERASED if key in _LABEL_KEYS and node in gone else node
