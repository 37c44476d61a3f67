"""The mistakes that a user can fix. Each message names the cause and, where it can, the fix."""


class WhyhireError(Exception):
    """Base of every error whose message is meant for a user.

    The message may quote the user's file. `redacted` names the same cause with no cell, id or
    header text, so it is the form to store or log.
    """

    def __init__(self, message: str, *, redacted: str | None = None) -> None:
        super().__init__(message)
        self.redacted = message if redacted is None else redacted


class SpecError(WhyhireError):
    """The spec is not valid."""


class IntakeError(WhyhireError):
    """A file, record or table does not fit the spec."""


class TrainingError(WhyhireError):
    """No sound model can be trained on these outcomes."""


class ModelError(WhyhireError):
    """The model cannot be read, or cannot do what was asked of it."""


class RequestError(WhyhireError):
    """An option or argument is not valid."""


class NotFoundError(WhyhireError):
    """The record that was asked for does not exist."""


class ConflictError(WhyhireError):
    """The request is valid, but not in the record's present state."""
