"""The refusals that only a running service has."""

from whyhire.errors import WhyhireError
from whyhire_db.engine import is_outage

__all__ = ["ClosedError", "ForbiddenError", "UnauthorizedError", "is_outage"]


class UnauthorizedError(WhyhireError):
    """The key or session is not in force."""


class ForbiddenError(WhyhireError):
    """The actor's role or pools do not allow this."""


class ClosedError(WhyhireError):
    """The installation was restored, and no admin has opened it yet."""
