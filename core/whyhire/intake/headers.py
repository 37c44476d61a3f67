"""Finding the header among title rows, and the spec's columns in the header."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from whyhire.errors import IntakeError
from whyhire.intake.columns import Column, GroupColumn, name_words
from whyhire.intake.names import protected_kind
from whyhire.intake.numbers import take_apart
from whyhire.values import fold, to_text

HEAD_ROWS = 60
MAX_COLUMNS = 5000


def loose(name: str) -> str:
    """A name without its case, spaces, hyphens and underscores."""
    return fold(name).replace(" ", "").replace("_", "").replace("-", "")


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise IntakeError(f"The file has more than {MAX_COLUMNS:,} columns. Remove unused ones.")


def find_header(rows: Sequence[Sequence[object]], names: Collection[str]) -> tuple[int, int]:
    """The header's position among a file's first rows, and how many of the names it holds.

    Of the rows with the most names, it is the first that is about as full as any and mostly words.
    """
    wanted = set(map(loose, names))
    filled, counts = [], []
    for position, row in enumerate(rows):
        filled.append([text for cell in row[:MAX_COLUMNS] if (text := to_text(cell))])
        counts.append(len(wanted.intersection(map(loose, filled[-1]))) if wanted else 0)
        if counts[-1] > max(2, len(wanted) / 2):
            return position, counts[-1]
    most = max(counts, default=0)
    best = [position for position, count in enumerate(counts) if count == most]
    fullest = max((len(filled[position]) for position in best), default=0)
    for position in best:
        texts = filled[position]
        if len(texts) > 0.7 * fullest and sum(not take_apart(t) for t in texts) * 2 >= len(texts):
            return position, most
    return next((position for position in best if filled[position]), 0), most


def locate(names: Iterable[str], header: Sequence[str]) -> list[list[int]]:
    """Where each name stands in the header, by the strictest comparison that finds it."""
    texts = [to_text(name) for name in names]
    found: list[list[int]] = [[] for _ in texts]
    for key in (str, fold, loose):
        # A column that one name has matched more strictly is not open to another.
        taken = {position for positions in found for position in positions}
        places = defaultdict(list)
        for position, text in enumerate(header):
            if text and position not in taken:
                places[key(text)].append(position)
        found = [old or places[key(text)] for old, text in zip(found, texts, strict=True)]
    return found


def match_columns(columns: Sequence[Column], header: Sequence[str]) -> list[tuple[Column, int]]:
    """Each column that is present, with its position. Only the id and the features must be."""
    matched, absent, faults = [], [], []
    for column, found in zip(columns, locate((c.name for c in columns), header), strict=True):
        if len(found) > 1:
            places = " and ".join(str(position + 1) for position in found[:5])
            faults.append(f"Columns {places} are each named {column.name!r}. Rename all but one.")
        if found:
            matched.append((column, found[0]))
        else:
            absent.append(column)
    claimed = {position for _, position in matched}
    spare = [text for position, text in enumerate(header) if text and position not in claimed]
    for column in absent[:20]:
        required = column.role in ("id", "feature")
        fault = f"There is no column {column.name!r} ({column.role})"
        if near := _near_miss(column, spare, 0.7 if required else 0.8):
            fix = "" if required else ", or remove it if it is something else"
            faults.append(f"{fault}, but there is {near!r}. Rename it{fix}.")
        elif required:
            faults.append(f"{fault}. Add it, or remove it from the spec.")
    if faults:
        listed = "".join(f"\n  {fault}" for fault in faults[:20])
        seen = ", ".join(text[:40] for text in header[:40]) + (", ..." if len(header) > 40 else "")
        raise IntakeError(f"The columns do not fit the spec:{listed}\nThe header reads: {seen}")
    return matched


def _near_miss(column: Column, spare: list[str], cutoff: float) -> str | None:
    name = loose(column.name)
    kind = column.protected.kind if isinstance(column, GroupColumn) else "age"
    for text in spare:
        bare = loose(re.sub(r"\(.*\)|\[.*\]|[?:*]", "", text[:200]))
        alike = bare[:1] == name[:1] and difflib.SequenceMatcher(None, bare, name).ratio() >= cutoff
        synonym = column.role == "protected" and protected_kind(name_words(text)) == kind != "other"
        if alike or synonym:
            return text
    return None
