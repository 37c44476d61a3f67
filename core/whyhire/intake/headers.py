"""Finding the header among title rows, and the spec's columns in the header."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from whyhire.errors import IntakeError
from whyhire.intake.columns import Column, Fault, GroupColumn, name_words
from whyhire.intake.names import protected_kind
from whyhire.intake.numbers import parse_number
from whyhire.values import fold, to_text

HEAD_ROWS = 60
MAX_COLUMNS = 5000
MAX_LISTED = 20


def header_key(name: str) -> str:
    """A name without its case, spaces, hyphens and underscores."""
    return fold(name).replace(" ", "").replace("_", "").replace("-", "")


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise IntakeError(f"The file has more than {MAX_COLUMNS:,} columns. Remove unused ones.")


def find_header(rows: Sequence[Sequence[object]], names: Collection[str]) -> tuple[int, int]:
    """The header's position among a file's first rows, and how many of the names it holds.

    Of the rows with the most names, it is the first that is about as full as any and mostly words.
    """
    wanted = set(map(header_key, names))
    filled, counts = [], []
    for position, row in enumerate(rows):
        filled.append([text for cell in row[:MAX_COLUMNS] if (text := to_text(cell))])
        counts.append(len(wanted.intersection(map(header_key, filled[-1]))) if wanted else 0)
        if counts[-1] > max(2, len(wanted) / 2):
            return position, counts[-1]
    most = max(counts, default=0)
    best = [position for position, count in enumerate(counts) if count == most]
    fullest = max((len(filled[position]) for position in best), default=0)
    for position in best:
        texts = filled[position]
        if len(texts) > 0.7 * fullest and sum(not parse_number(t) for t in texts) * 2 >= len(texts):
            return position, most
    return next((position for position in best if filled[position]), 0), most


def locate(names: Iterable[str], header: Sequence[str]) -> list[list[int]]:
    """Where each name stands in the header, by the strictest comparison that finds it."""
    texts = [to_text(name) for name in names]
    found: list[list[int]] = [[] for _ in texts]
    for key in (str, fold, header_key):
        # A column that one name has matched more strictly is not open to another.
        taken = {position for positions in found for position in positions}
        places = defaultdict(list)
        for position, text in enumerate(header):
            if text and position not in taken:
                places[key(text)].append(position)
        found = [old or places[key(text)] for old, text in zip(found, texts, strict=True)]
    return found


def match_columns(
    columns: Sequence[Column], header: Sequence[str], required: Collection[str] | None = None
) -> list[tuple[Column, int]]:
    """Each column that is present, with its position.

    The id must be present, and so must the `required` features, which are all by default.
    """
    matched, absent, faults = [], [], []
    for column, found in zip(columns, locate((c.name for c in columns), header), strict=True):
        if len(found) > 1:
            places = " and ".join(str(position + 1) for position in found[:5])
            repeated = f"Columns {places} are each named {column.name!r}. Rename all but one."
            faults.append(Fault.plain(repeated))
        if found:
            matched.append((column, found[0]))
        else:
            absent.append(column)
    claimed = {position for _, position in matched}
    spare = {at: text for at, text in enumerate(header) if text and at not in claimed}
    for column in absent:
        if len(faults) >= MAX_LISTED:
            break
        feature = column.role == "feature" and (required is None or column.name in required)
        if fault := _absence(column, spare, needed=feature or column.role == "id"):
            faults.append(fault)
    if not matched:
        faults.insert(0, Fault.plain("No column has a name from the spec. Add a header row."))
    if faults:
        reasons, redacted = ("\n  ".join(lines) for lines in zip(*faults[:MAX_LISTED], strict=True))
        seen = ", ".join(text[:40] for text in header[:40]) + (", ..." if len(header) > 40 else "")
        title = "The columns do not fit the spec:"
        # In a file without a header row, the row taken for one is a person's.
        raise IntakeError(
            f"{title}\n  {reasons}\nThe header reads: {seen}",
            redacted=f"{title}\n  {redacted}\nCheck that the file has a header row.",
        )
    return matched


def _absence(column: Column, spare: dict[int, str], needed: bool) -> Fault | None:
    """The fault in a column's absence: it is needed, or a spare column has nearly its name."""
    cause = f"There is no column {column.name!r} ({column.role})"
    if (near := _near_miss(column, spare)) is not None:
        fix = "Rename it." if needed else "Rename it, or remove it if it is something else."
        return Fault(
            f"{cause}, but there is {spare[near]!r}. {fix}",
            f"{cause}, but column {near + 1} has a name like it. {fix}",
        )
    return Fault.plain(f"{cause}. Add it, or remove it from the spec.") if needed else None


def _near_miss(column: Column, spare: dict[int, str]) -> int | None:
    name, cutoff = header_key(column.name), 0.7 if column.role in ("id", "feature") else 0.8
    kind = column.protected.kind if isinstance(column, GroupColumn) else "age"
    for position, text in spare.items():
        bare = header_key(re.sub(r"\(.*\)|\[.*\]|[?:*]", "", text[:200]))
        alike = bare[:1] == name[:1] and difflib.SequenceMatcher(None, bare, name).ratio() >= cutoff
        synonym = column.role == "protected" and protected_kind(name_words(text)) == kind != "other"
        if alike or synonym:
            return position
    return None
