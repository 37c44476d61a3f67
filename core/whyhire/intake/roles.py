"""Inferring a column's role. Where there is doubt, it stays out of the model."""

from dataclasses import dataclass
from typing import Literal

import pyarrow.compute as pc

from whyhire.intake import names
from whyhire.intake.columns import IdColumn
from whyhire.intake.convert import convert
from whyhire.intake.kinds import ColumnSample
from whyhire.intake.words import UNDISCLOSED, group_key, names_a_sex
from whyhire.spec import Feature

MAX_GROUPS = 200
_EMAIL = r"[^@\s]+@[^@\s]+\.\w+"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_BY_VALUE = {
    "web addresses": r"^(https?://|www\.)",
    "dates": r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4}))($|[ T])|"
    rf"^\d\d?[ -]{_MONTH}[ -]\d+|^{_MONTH} \d\d?, \d{{4}}",
    "phone numbers": r"^(\+\d[\d ().-]{7,}|\(?\d{3}\)?[ -]\d{3}[ -]\d{4}|0\d[\d -]{7,})$",
    "postcodes": r"^([a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d|\d{5}-\d{4})$",
}
_RACES = {"white", "black", "asian", "hispanic", "latino", "caucasian", "african"}


@dataclass(frozen=True)
class DraftColumn:
    name: str
    role: Literal["id", "outcome", "contact", "protected", "feature", "ignored"]
    kind: str | None  # a feature's or a protected attribute's kind, or "name" or "email"
    why: str
    unsure: bool = False
    feature: Feature | None = None  # how it would be read as a feature, whatever its role
    examples: tuple[str, ...] = ()


def ignored(name: str, why: str, unsure: bool = False) -> DraftColumn:
    return DraftColumn(name, "ignored", None, why, unsure)


def choose_id(columns: list[ColumnSample]) -> ColumnSample | None:
    """The best of the columns that look like an id and have a different value in every row."""
    named = [cells for cells in columns if names.ID.search(cells.title)]
    named.sort(key=lambda cells: not names.CANDIDATE.search(cells.title))
    codes = [cells for cells in columns[:1] if cells.share(r"^[a-z]+[_-]?\d+[a-z]?$") == 1]
    for cells in (*named, *codes):
        ids = convert(IdColumn(cells.name, "id"), cells.array, {})
        if not ids.faults and len(pc.unique(ids.values)) == len(ids.values):
            return cells
    return None


def suggest(cells: ColumnSample, has_id: bool) -> DraftColumn:
    """The role of a column that is neither the id nor the outcome."""
    if cells.distinct < 10 and not cells.counts:
        return ignored(cells.name, "It is empty.")
    return _personal(cells) or _protected(cells) or _unfit(cells, has_id) or _feature(cells)


def _personal(cells: ColumnSample) -> DraftColumn | None:
    name, title, kind = cells.name, cells.title, cells.feature.kind
    if cells.share(_EMAIL) > 0.3:
        if names.STAFF.search(title):
            return ignored(name, "It holds other people's email addresses.")
        return DraftColumn(name, "contact", "email", "It holds email addresses.")
    if names.FULL_NAME.fullmatch(title) and cells.share(r"\d") < 0.5:
        return DraftColumn(name, "contact", "name", "It holds names.")
    if names.TELLS_AGE.search(title):
        why = "It reveals age or origin. To audit by age, export the age in years."
        return None if names.protected_kind(title.split()) == "other" else ignored(name, why)
    if kind == "boolean" or names.MEASURE.search(title):
        return None
    if names.PERSON.search(title):
        return ignored(name, "It holds names.")
    if names.CONTACT.search(title):
        return ignored(name, "It holds contact details.")
    if names.ADDRESS.search(title):
        return ignored(name, "An address or postcode can stand in for race.")
    return None


def _protected(cells: ColumnSample) -> DraftColumn | None:
    name, numeric = cells.name, cells.feature.is_numeric
    kind, why = names.protected_kind(cells.title.split()), "Its name says so."
    if kind is None and cells.feature.kind == "category" and cells.distinct <= 50:
        words = {word for word in cells.words if not UNDISCLOSED.fullmatch(word)}
        sexes = {group_key("sex", word) for word in words if names_a_sex(word)}
        races = [word for word in words if _RACES.intersection(group_key("", word).split())]
        why = "Its values say so."
        if {"female", "male"} <= sexes and len(words) <= 6:
            kind = "sex"
        elif len(races) >= 2 and 2 * len(races) >= len(words):
            kind = "race"
    if kind is None:
        return None
    if kind == "age" and numeric:
        return DraftColumn(name, "protected", kind, why)
    if cells.distinct > MAX_GROUPS:
        return ignored(name, "It looks protected, and has too many values to audit by.", True)
    if kind == "age":
        return as_bands(name)
    if cells.share(r"^\d+(\.0)?$") > 0.5:
        why = 'Its groups are codes. Name them, as in labels = { 0 = "...", 1 = "..." }.'
        return DraftColumn(name, "protected", kind, why, True)
    return DraftColumn(name, "protected", kind, why)


def as_bands(name: str) -> DraftColumn:
    why = "It looks like age, but not in years, so each value is audited as a group."
    return DraftColumn(name, "protected", "other", why, True)


def _unfit(cells: ColumnSample, has_id: bool) -> DraftColumn | None:
    name, title, kind = cells.name, cells.title, cells.feature.kind
    if names.ID.search(title) and kind != "boolean":
        if has_id:
            return ignored(name, "It is a reference number.")
        why = "It looks like an id, but has blank or repeated values. Rows are numbered instead."
        return ignored(name, why, True)
    for what, pattern in _BY_VALUE.items():
        if cells.share(pattern) > 0.5:
            return ignored(name, f"It holds {what}.")
    if names.DATE.search(title) and kind != "boolean":
        return ignored(name, "It holds dates.")
    if names.AFTER_DECISION.search(title) and not names.MEASURE.search(title):
        return ignored(name, "Its name suggests that it is filled in after the decision.", True)
    if cells.distinct == 1 and cells.filled == len(cells.array):
        return ignored(name, "It is the same in every row.")
    if kind in ("category", "tags") and names.FREE_TEXT.search(title):
        return ignored(name, "It is free text.")
    if kind == "category":
        if cells.distinct > 20 and cells.share(r"^(\S+\s+){6}") > 0.3:
            return ignored(name, "It is free text.")
        if cells.distinct > max(10, cells.filled / 2):
            return ignored(name, "Nearly every value is different, as in names or free text.", True)
    if cells.feature.is_numeric and _counts_rows(cells):
        return ignored(name, "It numbers the rows.")
    return None


def _counts_rows(cells: ColumnSample) -> bool:
    first = [str(cell).removesuffix(".0") for cell in cells.array[:20].to_pylist()]
    counting = any(first == list(map(str, range(start, start + 20))) for start in (0, 1))
    return counting and cells.distinct == len(cells.array)


def _feature(cells: ColumnSample) -> DraftColumn:
    feature, doubts = cells.feature, []
    if feature.missing:
        doubts.append("Some cells are not numbers, and are listed as missing.")
    if feature.is_numeric and len(cells.style.marks) > 1:
        doubts.append("It mixes decimal points and commas: a spreadsheet may have damaged it.")
    if feature.is_numeric and 0 < cells.share("^-") == cells.share(r"^-(\d|9+)(\.0)?$") < 0.9:
        doubts.append("If its negative values are codes for unknown, list them under missing.")
    if feature.kind == "ordinal":
        doubts.append("Check that the levels run from lowest to highest.")
    if names.PLACE.search(cells.title):
        doubts.append("A place can stand in for race or origin.")
    why = " ".join(doubts) or "It is read from its values."
    return DraftColumn(cells.name, "feature", feature.kind, why, bool(doubts))
