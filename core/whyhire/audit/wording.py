"""How groups, tables and ratios are named, in findings and in reports alike."""

from collections.abc import Sequence

from whyhire import values
from whyhire.audit.sections import Within


def group_name(group: Sequence[str]) -> str:
    return " / ".join(group)


def scope(attributes: Sequence[str], within: Within | None = None) -> str:
    """For example "sex and race" or "gender, where company is B"."""
    text = " and ".join(attributes) + (f", where {within.column}" if within else "")
    return text.replace("_", " ") + (f" is {within.value}" if within else "")


def ratio(value: float, digits: int = 2) -> str:
    """The ratio with enough digits that one under four fifths never reads as 0.80."""
    while value < 0.8 <= round(value, digits):
        digits += 1
    return f"{value:.{digits}f}"


def listed(words: Sequence[str], most: int = 4) -> str:
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return values.listed(words)
