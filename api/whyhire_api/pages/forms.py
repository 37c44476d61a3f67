"""Reading what was typed into a form or an address."""

import math
from typing import BinaryIO, cast

from flask import request

from whyhire.errors import RequestError

MAX_NOTE = 4000


def typed(name: str, most: int = MAX_NOTE) -> str:
    text = request.form.get(name, "").replace("\r\n", "\n").replace("\x00", "").strip()
    if len(text) > most:
        raise RequestError(f"That is {len(text):,} characters long. Keep it within {most:,}.")
    return text


def lines(name: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in typed(name).splitlines() if line.strip())


def number(name: str, label: str) -> float | None:
    """A browser sends a number field with a decimal point, whatever its language."""
    try:
        if not (text := typed(name)):
            return None
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise RequestError(f"{label} must be a number, not {text[:40]!r}.")


def out_of_100(name: str, label: str) -> float | None:
    """A score or a percentage, as a fraction."""
    if (value := number(name, label)) is not None and not 0 < value < 100:
        raise RequestError(f"{label} must be above 0 and under 100.")
    return value and value / 100


def position(name: str) -> int | None:
    """A place in a list, from the address. Nonsense means the start of the list."""
    value = request.args.get(name, type=int)
    return value if value is not None and 0 < value < 2**63 else None


def uploaded() -> tuple[BinaryIO, str]:
    """The form's file, and its name."""
    if not (file := request.files.get("file")):
        raise RequestError("Choose a file to upload.")
    return cast(BinaryIO, file.stream), file.filename or ""
