"""Numbers as people write them: "1.234,5", "$45,000", "(12)", "5 years".

Nearly every spelling shows its own decimal mark. Only "1,234" and "1.234" do not, and `guess_mark`
says when the context settles them.
"""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from whyhire.values import fold

_MONEY = r"(?:us|[acrs]|hk|nz)?\$|[£¥\u20a0-\u20bf]|usd|eur|gbp|chf|cad|aud|inr|jpy|rp|rs|kr|zł"
_SHAPE = re.compile(
    rf"(?P<sign>[-+]?) ?(?:(?P<money>{_MONEY})\.? ?)?(?P<inner>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?P<power>e[-+]?[0-9]+)?(?P<late>-?) ?"
    r"(?P<unit>[^\d\s.,+-][^\d]*)?"
)
_CURRENCY = re.compile(_MONEY)
_CODES = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹", "jpy": "¥"}
# Groups of three, or of two and then three as in India. The second group is the decimal mark.
_GROUPED = re.compile(
    r"[1-9]\d{0,2}([.,' ])(?:(?:\d{3}\1)*|(?:\d\d\1)*)\d{3}(?:(?!\1)([.,])\d+)?",
)
_UNGROUPED = re.compile(r"\d*([.,])?\d+")
_OTHER = {".": ",", ",": "."}


class ParsedNumber(NamedTuple):
    """The parts of a number as it was written."""

    digits: str  # with its sign and exponent
    mark: str | None  # the decimal mark that the spelling shows, if it does
    doubt: str | None  # the one mark, where it could part decimals or thousands
    currency: str
    unit: str

    def value(self, mark: str | None) -> float:
        if self.doubt and not mark:
            raise ValueError('could be read two ways. Set decimal = "." or "," under [file]')
        mark = mark if self.doubt else self.mark
        digits = self.digits.replace(_OTHER[mark], "") if mark else self.digits
        return float(digits.replace(",", "."))


def parse_number(text: str) -> ParsedNumber | None:
    """The parts of a number, or None if the text is not one."""
    if len(text) > 80:
        return None
    text = unicodedata.normalize("NFKC", text).strip()
    text = text.replace("\u2212", "-").replace("\u2013", "-")
    # The word in front keeps `fold` from shortening "45.000" to "45".
    text = fold(f"n{text}")[1:].strip()
    if bracketed := re.fullmatch(r"([^\d(]*)\((.+)\)", text):
        text = f"-{bracketed[1]}{bracketed[2]}"
    if not (shape := _SHAPE.fullmatch(text)):
        return None
    signs = shape["sign"] + shape["inner"] + shape["late"]
    currency, unit, digits = shape["money"] or "", shape["unit"] or "", shape["digits"]
    if not currency and _CURRENCY.fullmatch(unit):
        currency, unit = unit, ""
    doubt = None
    if grouped := _GROUPED.fullmatch(digits):
        mark = grouped[2] or _OTHER.get(grouped[1])
        if mark and not grouped[2] and digits.count(grouped[1]) == 1 and not currency:
            mark, doubt = None, grouped[1]
    elif plain := _UNGROUPED.fullmatch(digits):
        mark = plain[1]
    else:
        return None
    if doubt and shape["power"]:
        mark, doubt = doubt, None
    if len(signs) > 1:
        return None
    digits = signs + digits.replace(" ", "").replace("'", "") + (shape["power"] or "")
    return ParsedNumber(digits, mark, doubt, _CODES.get(currency, currency), unit)


def guess_mark(
    doubtful: Collection[ParsedNumber], whole: bool, separator: str | None
) -> str | None:
    """The decimal mark of a column where no number shows it, or None if it is in real doubt.

    `whole` says that the column holds integers. `separator` is the file's: a file with commas
    between its cells comes from a country of decimal points, and one with semicolons seldom does.
    """
    doubts = {number.doubt for number in doubtful}
    if doubts == {","}:
        return "." if whole or separator == "," else None
    if doubts == {"."} and separator == ";":
        return "," if whole else None
    round_figures = all(number.digits.endswith("00") for number in doubtful)
    return "." if doubts == {"."} and not round_figures else None
