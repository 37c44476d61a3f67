"""The decisions that need the whole file: decimal marks, usual spellings and repeated ids.

They are taken in a first pass, so that no row's meaning depends on the batch that it falls in.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whyhire.errors import IntakeError
from whyhire.intake.columns import Column, GroupColumn, NumberColumn, OutcomeColumn
from whyhire.intake.convert import convert, other_characters
from whyhire.intake.grid import Chunk, is_text
from whyhire.intake.numbers import ParsedNumber, guess_mark, parse_number
from whyhire.intake.words import may_be_open, plain_outcome
from whyhire.values import fold, to_text

MAX_ROWS = 10_000_000
MAX_WORDS = 5000
MAX_LISTED = 10


@dataclass(frozen=True)
class MatchedColumn:
    """A column, where it stands in the file, and how its words are usually spelled there."""

    column: Column
    position: int
    spellings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Survey:
    readings: list[MatchedColumn]
    repeated_ids: pa.Array
    rows: int


@dataclass
class NumberStyle:
    """What a column's numbers show of how they are written."""

    marks: set[str] = field(default_factory=set)
    doubtful: dict[tuple[str, bool], tuple[str, ParsedNumber]] = field(default_factory=dict)
    currencies: Counter[str] = field(default_factory=Counter)
    percent: bool = False
    fractions: bool = False

    @property
    def example(self) -> str:
        """The first number whose mark is in doubt."""
        return next(iter(self.doubtful.values()))[0]

    def observe(self, texts: pa.Array) -> None:
        if not is_text(texts) or not (others := other_characters(texts)):
            return
        if len(self.marks) == 1 and not others.strip(min(self.marks).encode()):
            return
        texts = pc.ascii_trim_whitespace(texts)
        for mark in (mark for mark in ".," if mark.encode() in others):
            pattern = rf"^-?(?:\d+(?:[{mark}](?:\d\d?|\d{{4,}}))?|(?:0|\d{{4,}})[{mark}]\d+)$"
            plain = pc.match_substring_regex(texts, pattern)
            if mark.encode() in other_characters(texts.filter(plain)):
                self.marks.add(mark)
            texts = texts.filter(pc.invert(plain))
        for text, count in tally(texts):
            if (number := parse_number(text)) is None:
                continue
            if number.mark:
                self.marks.add(number.mark)
            if number.doubt:
                # One example of each sort is all that `guess_mark` can tell apart.
                sort = (number.doubt, number.digits.endswith("00"))
                self.doubtful.setdefault(sort, (text, number))
            self.percent |= number.unit == "%"
            if number.currency:
                self.currencies[number.currency] += count


def survey(
    matched: Sequence[tuple[Column, int]], chunks: Iterable[Chunk], separator: str | None
) -> Survey:
    styles: defaultdict[int, NumberStyle] = defaultdict(NumberStyle)
    words: defaultdict[int, Counter[object]] = defaultdict(Counter)
    suspects: defaultdict[int, list[int]] = defaultdict(list)  # the rows that an error would name
    ids, rows = [], 0
    for chunk in chunks:
        if (rows := rows + len(chunk.rows)) > MAX_ROWS:
            raise IntakeError(f"The file has more than {MAX_ROWS:,} rows. Split it.")
        sound = chunk.take(~np.isin(chunk.rows, list(chunk.faults)))
        for column, position in matched:
            cells = sound.columns[position]
            if column.role == "id":
                ids.append(convert(column, cells, {}).values)
            elif isinstance(column, NumberColumn):
                styles[position].observe(cells)
                if "%" in column.units and column.feature.max != 1:
                    styles[position].fractions |= has_fractions(cells)
                if styles[position].doubtful and not suspects[position]:
                    example = styles[position].example
                    at = pc.index(pc.ascii_trim_whitespace(cells), example).as_py()
                    suspects[position].append(int(sound.rows[at]))
            elif _has_vocabulary(column) and len(words[position]) < MAX_WORDS:
                words[position].update(dict(tally(cells)))
                if isinstance(column, OutcomeColumn) and len(suspects[position]) < MAX_LISTED:
                    unlisted = list(islice(convert(column, cells, {}).faults, MAX_LISTED))
                    suspects[position] += sound.rows[unlisted].tolist()
    shown = {mark for style in styles.values() for mark in style.marks}
    readings = []
    for column, position in matched:
        spellings = {}
        if isinstance(column, NumberColumn):
            column = _resolve_numbers(
                column, styles[position], shown, separator, suspects[position]
            )
        elif isinstance(column, OutcomeColumn):
            column = _resolve_outcomes(column, words[position], suspects[position])
        elif _has_vocabulary(column):
            spellings = _usual_spellings(column, words[position])
        readings.append(MatchedColumn(column, position, spellings))
    counts = pa.chunked_array(ids, pa.large_string()).drop_null().value_counts()
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    return Survey(readings, repeated, rows)


def tally(cells: pa.Array) -> Iterator[tuple[str, int]]:
    """Each distinct filled cell, with its count."""
    counts = cells.value_counts()
    pairs = zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True)
    return ((cell, count) for cell, count in pairs if cell is not None)


def has_fractions(cells: pa.Array) -> bool:
    """Whether any cell is a bare number between 0 and 1, as a spreadsheet stores a percentage."""
    return bool(
        pc.match_substring_regex(cells.cast(pa.string()), r"^ *0[.,]0*[1-9]\d* *$").true_count
    )


def _has_vocabulary(column: Column) -> bool:
    return type(column) in (Column, GroupColumn, OutcomeColumn) and column.role != "contact"


def choose_mark(
    style: NumberStyle, stated: str | None, shown: set[str], whole: bool, separator: str | None
) -> str | None:
    """The mark that the column shows, or else the spec, the rest of the file or the likely one."""
    doubtful = [number for _, number in style.doubtful.values()]
    if len(style.marks) == 1:
        return min(style.marks)
    if stated or not doubtful:
        return stated or "."
    if style.marks:
        return None
    likely = guess_mark(doubtful, whole, separator)
    if len(shown) != 1:
        return likely
    return None if whole and likely and likely not in shown else min(shown)


def _resolve_numbers(
    column: NumberColumn,
    style: NumberStyle,
    shown: set[str],
    separator: str | None,
    rows: list[int],
) -> NumberColumn:
    mark = choose_mark(style, column.mark, shown, column.whole, separator)
    if mark is None:
        where = f"Column {column.name!r} holds numbers such as"
        cause = (
            'whose mark could part decimals or thousands. Set decimal = "." or "," under [file].'
        )
        raise IntakeError(
            f"{where} {style.example!r}, {cause}",
            redacted=f"{where} the one in row {rows[0]}, {cause}",
        )
    if style.percent and style.fractions:
        raise IntakeError(
            f"Column {column.name!r} mixes percentages such as 25% with fractions such as 0.25. "
            "Write them one way, or set the feature's max to 1 to read 25% as 0.25."
        )
    usual = max(sorted(style.currencies), key=style.currencies.__getitem__, default="")
    return replace(column, mark=mark, currency=usual)


def _resolve_outcomes(
    column: OutcomeColumn, counts: Counter[object], rows: list[int]
) -> OutcomeColumn:
    """Refuse the file if it has a word that the spec lacks. A single slip is only a bad row.

    In a column of just two values the other one is the negative, unless it says "not yet".
    """
    unknown: Counter[str] = Counter()
    meanings = set()
    for cell, count in counts.items():
        try:
            meanings.add(column.read(cell))
        except ValueError:
            unknown[to_text(cell)] += count
    if max(unknown.values(), default=0) > 1:
        other, *more = set(map(fold, unknown))
        two_values = not more and True in meanings and False not in meanings
        if two_values and not (
            column.outcome.negative or may_be_open(other) or plain_outcome(other)
        ):
            return replace(column, outcome=column.outcome.model_copy(update={"negative": (other,)}))
        listed = ", ".join(f"{word[:40]!r} ({count:,})" for word, count in unknown.most_common(10))
        cause = f"The outcome column {column.name!r} holds values that the spec does not list"
        counted = (
            f"{len(more) + 1:,} in {unknown.total():,} rows, of which the first are rows "
            f"{', '.join(map(str, rows[:MAX_LISTED]))}"
        )
        fix = (
            "So that nothing becomes a rejection by accident, add each to positive, negative or "
            "undecided under [outcome]."
        )
        raise IntakeError(f"{cause}: {listed}. {fix}", redacted=f"{cause}: {counted}. {fix}")
    return column


def _usual_spellings(column: Column, counts: Counter[object]) -> dict[str, str]:
    alike: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in counts.items():
        with suppress(ValueError):
            if (text := column.read(cell)) is not None:
                alike[column.key(text)][text] += count
    labels = column.protected.labels.values() if isinstance(column, GroupColumn) else ()
    return {
        text: max(sorted(texts), key=texts.__getitem__)
        for texts in alike.values()
        if len(texts) > 1
        for text in texts
        if text not in labels
    }
