"""Model versions, their GANs, and which one is live."""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import sqlalchemy as sa

from whyhire.advice.records import Durability
from whyhire.audit.verdict import Verdict
from whyhire.errors import ConflictError, NotFoundError
from whyhire.explain.reasons import ReasonGuide
from whyhire.model.evaluation import Evaluation
from whyhire.records import Record
from whyhire.spec import Spec
from whyhire_db.bulk import upsert
from whyhire_db.engine import cached_query
from whyhire_db.stores.pools import pools
from whyhire_db.stores.pools.pools import Pool
from whyhire_db.tables.pools import gans, models, promotions


class Card(Record):
    """What is known about a model without loading it."""

    spec: Spec
    kind: str
    origin: Literal["trained", "alternative", "imported"]
    threshold: float
    base_value: float
    method: str  # how its results are explained
    exact: bool
    advice_method: str  # "greedy" for an imported model that exact search cannot read
    evaluation: Evaluation | None
    durability: Durability | None
    protected_inputs: tuple[str, ...] = ()
    outcomes_seen: int  # the pool's `outcomes_recorded` when training began
    decided_with_score: int  # training outcomes that were decided with the score in view
    verdict: Verdict | None = None
    note: str | None = None
    left_out: tuple[str, ...] = ()  # the spec's features that it does without, for fairness
    never_known: tuple[str, ...] = ()  # its features that were blank for every decision
    reason_guide: ReasonGuide | None = None  # None if the first release stored it
    threshold_of: int | None = None  # the version that it is, with a threshold that a person chose

    @property
    def needs(self) -> list[str]:
        """The features that profiles must be collected with while it is live."""
        return [name for name in self.spec.features if name not in self.never_known]


@dataclass(frozen=True)
class Version:
    id: int
    pool_id: int
    version: int
    card: Card
    created_at: float

    def protected_inputs(self, pool: Pool) -> list[str]:
        """Those that it was imported with, and its features that have become protected since."""
        since = (name for name in self.card.spec.features if pool.is_protected(name))
        return [*self.card.protected_inputs, *since]


@dataclass(frozen=True)
class Promotion:
    model_id: int
    version: int
    manual: bool
    actor: str
    reason: str
    created_at: float


_parse_card = lru_cache(256)(Card.model_validate_json)
_VERSIONS = sa.select(*(column for column in models.c if column.name != "bundle"))
_BY_ID = _VERSIONS.where(models.c.id == sa.bindparam("id"))


def _version(row: sa.Row) -> Version:
    return Version(row.id, row.pool_id, row.version, _parse_card(row.card), row.created_at)


@cached_query
def by_id(conn: sa.Connection, model_id: int) -> Version:
    return _version(conn.execute(_BY_ID, {"id": model_id}).one())


def get(conn: sa.Connection, pool: Pool, version: int) -> Version:
    query = _VERSIONS.where(models.c.pool_id == pool.id, models.c.version == version)
    if not 0 < version < 2**31 or (row := conn.execute(query).first()) is None:
        raise NotFoundError(f"The pool {pool.name!r} has no model version {version}.")
    return _version(row)


def every(conn: sa.Connection, pool: Pool) -> list[Version]:
    """The newest first."""
    query = _VERSIONS.where(models.c.pool_id == pool.id).order_by(models.c.version.desc())
    return [_version(row) for row in conn.execute(query)]


def live(conn: sa.Connection, pool: Pool) -> Version | None:
    return None if pool.live_model_id is None else by_id(conn, pool.live_model_id)


def require_live(conn: sa.Connection, pool: Pool) -> Version:
    if (version := live(conn, pool)) is None:
        way = (
            "None of its versions has been promoted, and each one's verdict says why."
            if every(conn, pool)
            else "Import past decisions, then train one."
        )
        raise ConflictError(f"The pool {pool.name!r} has no live model. {way}")
    return version


def add(conn: sa.Connection, pool: Pool, card: Card, bundle: bytes) -> Version:
    """Store the pool's next version. The caller has the pool's exclusive lock."""
    last = conn.scalar(sa.select(sa.func.max(models.c.version)).where(models.c.pool_id == pool.id))
    number, now = (last or 0) + 1, time.time()
    row = {"pool_id": pool.id, "version": number, "card": card.model_dump_json(), "created_at": now}
    row |= {"bundle": bundle, "threshold": card.threshold}
    model_id = conn.execute(models.insert().returning(models.c.id), row).scalar_one()
    return Version(model_id, pool.id, number, card, now)


def bundle(conn: sa.Connection, model_id: int) -> bytes:
    return conn.execute(sa.select(models.c.bundle).where(models.c.id == model_id)).scalar_one()


def gan(conn: sa.Connection, model_id: int) -> str | None:
    return conn.scalar(sa.select(gans.c.weights).where(gans.c.model_id == model_id))


def has_gan(conn: sa.Connection, model_id: int | None) -> bool:
    return bool(conn.scalar(sa.select(sa.exists().where(gans.c.model_id == model_id))))


def add_gan(conn: sa.Connection, model_id: int, weights: str) -> None:
    row = {"model_id": model_id, "weights": weights, "created_at": time.time()}
    conn.execute(upsert(conn, gans).values(row).on_conflict_do_nothing())


def history(conn: sa.Connection, pool: Pool) -> list[Promotion]:
    """Each time that a model went live, oldest first."""
    p = promotions.c
    query = sa.select(p.model_id, models.c.version, p.manual, p.actor, p.reason, p.created_at)
    query = query.join_from(promotions, models).where(p.pool_id == pool.id).order_by(p.id)
    return [Promotion(*row) for row in conn.execute(query)]


def make_live(
    conn: sa.Connection, pool: Pool, version: Version, actor: str, reason: str, *, manual: bool
) -> None:
    """The caller has the pool's exclusive lock."""
    pools.update(conn, pool.id, live_model_id=version.id, promotions=pool.promotions + 1)
    row = {"pool_id": pool.id, "model_id": version.id, "manual": manual, "actor": actor}
    conn.execute(promotions.insert(), row | {"reason": reason, "created_at": time.time()})
