"""What every use case is given: the installation, who is acting, and what they may do."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from enum import Enum
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import sqlalchemy as sa

from whyhire_db.engine import Database
from whyhire_db.stores.access import keys, receipts
from whyhire_db.stores.pools import log, pools
from whyhire_db.stores.pools.pools import Pool
from whyhire_service.errors import ClosedError, ForbiddenError, UnauthorizedError
from whyhire_service.queue.broker import Broker
from whyhire_service.queue.waiting import Watcher
from whyhire_service.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")
Receipt = dict[str, Any]
_ALL = ("admin", "integration", "recruiter", "auditor")
_STAFF = ("admin", "integration", "recruiter")
_OVERSEERS = ("admin", "auditor")
# Writers to a pool take turns in the database anyway. Queued here, a burst of them leaves the
# process's other connections to those who read.
_WRITERS = threading.Semaphore(4)


class Permission(Enum):
    """Each is what a refusal calls it, and the roles that have it."""

    READ = "read pools, candidates, results, models and jobs", _ALL
    AUDIT = "ask for an audit or a plot", _ALL
    STORE = "store candidates and decisions", _STAFF
    SCORE = "score, explain, advise or train", _STAFF
    ERASE = "erase a candidate", ("admin", "integration")
    PROTECTED = "read protected attributes or the counts of small groups", _OVERSEERS
    LOG = "read the log", _OVERSEERS
    CONFIGURE = "change a pool's spec, settings, models, legal holds or webhooks", ("admin",)
    ACCESS = "grant or revoke access", ("admin",)

    def __init__(self, action: str, roles: tuple[str, ...]) -> None:
        self.action = action
        self.roles = roles


@dataclass(frozen=True)
class Actor:
    """A key, a signed-in person, the command line or the service itself."""

    name: str  # as the log shows it
    role: str
    pools: tuple[str, ...] | None = None  # None for every pool
    key_id: str | None = None

    def reaches(self, pool_name: str) -> bool:
        return self.pools is None or pool_name in self.pools


class IdempotencyKey(NamedTuple):
    """With a fingerprint of the request that it came with."""

    id: str
    fingerprint: Callable[[], str]  # called late, once an upload has been read


class Service:
    """One process's way to the database and the broker. Make it after forking."""

    def __init__(self, settings: Settings) -> None:
        if settings.database_url.startswith(f"sqlite:///{settings.home}"):
            settings.make_home()
        self.settings = settings
        self.db = Database(settings.database_url)
        self.broker = Broker(settings)
        self.watcher = Watcher(self.db, self.broker)
        self._open = False

    def read(self) -> sa.Connection:
        return self.db.read()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction in which jobs can be added."""
        with self.db.write() as conn:
            yield conn.execution_options(broker=self.broker)

    def is_open(self) -> bool:
        """Only a restore closes it, and nothing runs during one, so open is for good."""
        if not self._open:
            with self.read() as conn:
                self._open = not keys.is_closed(conn)
        return self._open

    def forget_open(self) -> None:
        """For a restore in this process."""
        self._open = False

    def require_open(self) -> None:
        if not self.is_open():
            raise ClosedError(
                "This service was restored from a backup, and is closed until an admin has checked "
                "it and run `whyhire open`."
            )

    def as_admin(self, name: str) -> "Context":
        """For whoever can reach the database anyway: the command line, and the service itself."""
        return Context(self, Actor(name, "admin"))

    def with_key(self, secret: str, idempotency: IdempotencyKey | None = None) -> "Context":
        self.require_open()
        with self.read() as conn:
            key = keys.find(conn, secret)
        if key is None:
            raise UnauthorizedError(
                "Send a key that is in force, as 'Authorization: Bearer KEY'. "
                "`whyhire keys create` makes one."
            )
        name = f"key:{key.id} ({key.name})" if key.name else f"key:{key.id}"
        limited = None if key.pools is None else tuple(key.pools)
        return Context(self, Actor(name, key.role, limited, key.id), idempotency)


@dataclass(frozen=True)
class Context:
    service: Service
    actor: Actor
    idempotency: IdempotencyKey | None = None

    def read(self) -> sa.Connection:
        return self.service.read()

    def write(self) -> AbstractContextManager[sa.Connection]:
        return self.service.write()

    def can(self, permission: Permission) -> bool:
        return self.actor.role in permission.roles

    def require(self, permission: Permission) -> None:
        if not self.can(permission):
            raise ForbiddenError(
                f"The role {self.actor.role} may not {permission.action}. "
                f"That needs {' or '.join(permission.roles)}."
            )

    def require_pool(self, name: str) -> None:
        """The refusal is the same whether or not the pool exists."""
        if not self.actor.reaches(name):
            limited = ", ".join(self.actor.pools or ())
            raise ForbiddenError(f"This key is limited to the pools {limited}.")

    def require_every_pool(self) -> None:
        if self.actor.pools is not None:
            raise ForbiddenError("This needs a key that is not limited to some pools.")

    def pool(self, conn: sa.Connection, name: str) -> Pool:
        self.require_pool(name)
        return pools.get(conn, name)

    @contextmanager
    def read_pool(self, name: str) -> Iterator[tuple[sa.Connection, Pool]]:
        with self.read() as conn:
            yield conn, self.pool(conn, name)

    def lock_shared(self, conn: sa.Connection, name: str, *, intake: bool = False) -> Pool:
        return pools.lock_shared(conn, self.pool(conn, name).id, intake=intake)

    def lock_exclusive(self, conn: sa.Connection, name: str) -> Pool:
        return pools.lock_exclusive(conn, self.pool(conn, name).id)

    def log(
        self,
        conn: sa.Connection,
        action: str,
        pool_id: int | None = None,
        about: int | None = None,
        **detail: object,
    ) -> None:
        log.record(conn, self.actor.name, action, pool_id, about, **detail)

    def once(self, effect: Callable[[sa.Connection], Receipt]) -> Receipt:
        """Run the effect in a transaction or, for a repeated idempotency key, return what it did.

        A receipt is JSON with no personal data.
        """
        fingerprint = self.idempotency.fingerprint() if self.idempotency else ""
        with _WRITERS, self.write() as conn:
            if self.idempotency is None:
                return effect(conn)
            if (receipt := receipts.reserve(conn, self.idempotency.id, fingerprint)) is None:
                receipts.keep(conn, self.idempotency.id, receipt := effect(conn))
            return receipt


UseCase = Callable[Concatenate[Context, P], T]


def requires(permission: Permission) -> Callable[[UseCase[P, T]], UseCase[P, T]]:
    """Make a function a use case, which only these roles may call."""

    def decorate(use_case: UseCase[P, T]) -> UseCase[P, T]:
        @wraps(use_case)
        def checked(ctx: Context, /, *arguments: P.args, **options: P.kwargs) -> T:
            ctx.require(permission)
            return use_case(ctx, *arguments, **options)

        vars(checked)["permission"] = permission
        return checked

    return decorate


def permission_of(use_case: Callable[..., object]) -> Permission:
    """For a route that documents it, or refuses before it reads a large body."""
    return vars(use_case)["permission"]
