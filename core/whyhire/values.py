"""What one cell means, whichever way it was typed."""

import math
import re
import unicodedata

_YES = {"1", "true", "t", "yes", "y"}
_NO = {"0", "false", "f", "no", "n"}
_WHOLE = re.compile(r"(-?\d+)\.0+")


def to_text(value: object) -> str:
    """The cell as tidy text, empty when blank. 2, 2.0 and " 2.0" all give "2"."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def fold(value: object) -> str:
    """The key under which two spellings of one word are the same."""
    return to_text(value).casefold()


def to_boolean(value: object) -> bool | None:
    """Yes or no, and None for a blank. Any other word raises ValueError."""
    word = fold(value)
    if word and word not in _YES and word not in _NO:
        raise ValueError("is neither yes nor no")
    return word in _YES if word else None


def to_tags(value: object, separator: str) -> list[str]:
    """The distinct tags in a cell, which is text or a list, in the order given."""
    parts = value if isinstance(value, list | tuple) else to_text(value).split(separator)
    tags: dict[str, str] = {}
    for part in parts:
        if text := to_text(part):
            tags.setdefault(fold(text), text)
    return list(tags.values())
