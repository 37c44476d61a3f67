"""What kind of failure an exception is, for programs and for pages alike."""

import sqlalchemy as sa

from whyhire.errors import ConflictError, NotFoundError, WhyhireError

_STATUSES: dict[type, int] = {NotFoundError: 404, ConflictError: 409}
_OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)


def status_of(error: WhyhireError) -> int:
    return _STATUSES.get(type(error), 422)


def is_outage(error: Exception) -> bool:
    """Whether the database did not answer."""
    return isinstance(error, _OUTAGES) or getattr(error, "connection_invalidated", False)
