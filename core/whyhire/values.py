"""What one cell means, whichever way it was typed."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

_YES = (
    "1 true t yes y x ✓ ✔ ✅ checked ja j oui si sí sì sim ya iya tak ano evet да 是 はい "
    "wahr waar vrai verdadero verdadeiro vero sant prawda истина benar"
)
_NO = (
    "0 false f no n ✗ ✘ ❌ unchecked nein nee nej nei non não nao nie ne tidak hay\u0131r нет 否 "
    "いいえ falsch onwaar faux falso falskt fałsz ложь salah"
)
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_WHOLE = re.compile(r"(-?\d+)\.0+")
# Terminal colours, control characters other than white space, invisible marks and half characters.
_UNSEEN = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e"
    r"\u2060-\u2069\ufeff\ufffe\uffff\ud800-\udfff]"
)


def to_text(value: object) -> str:
    """The cell as tidy text on one line, empty when blank. 2, 2.0 and " 2.0" all give "2"."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = str(value)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _UNSEEN.sub("", text))
    text = " ".join(text.split())
    return whole[1] if text[-1:] == "0" and (whole := _WHOLE.fullmatch(text)) else text


def fold(value: object) -> str:
    """The key under which two spellings of one word are the same."""
    text = to_text(value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    return (text.rstrip(". ") or text).casefold()


def yes_or_no(word: str) -> bool | None:
    """What a folded word says, or None if it says neither."""
    return _ANSWERS.get(word)


def to_boolean(value: object) -> bool | None:
    """Yes or no, and None for a blank. Any other word raises ValueError."""
    word = fold(value)
    if (answer := yes_or_no(word)) is None and word:
        raise ValueError("is neither yes nor no")
    return answer


def to_tags(value: object, separator: str) -> list[str]:
    """The distinct tags in a cell, which is text or a list, in the order given."""
    if isinstance(value, list | tuple):
        value = "\n".join(map(to_text, value))
    text = value if isinstance(value, str) else to_text(value)
    tags: dict[str, str] = {}
    for key, tag in map(_tag, text.replace("\n", separator).split(separator)):
        if key and key not in tags:
            tags[key] = tag
    return list(tags.values())


def listed(words: Sequence[str]) -> str:
    """Words as a list in a sentence: "a, b and c"."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


@lru_cache(maxsize=4096)
def _tag(text: str) -> tuple[str, str]:
    return fold(text), to_text(text)
