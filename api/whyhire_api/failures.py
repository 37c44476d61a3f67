"""The HTTP status of each kind of failure, for programs and for pages alike."""

from whyhire.errors import ConflictError, NotFoundError, WhyhireError
from whyhire_service.errors import ClosedError, ForbiddenError, UnauthorizedError

_STATUSES = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    ClosedError: 503,
}


def status_of(error: WhyhireError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
