"""Inferring a column's kind from its values."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from whyhire.intake.columns import Column, TagsColumn, name_words
from whyhire.intake.grid import is_text
from whyhire.intake.numbers import ParsedNumber, parse_number
from whyhire.intake.survey import NumberStyle, has_fractions, tally
from whyhire.intake.words import ERROR_CELLS, UNKNOWN
from whyhire.spec import Feature
from whyhire.values import fold, to_text, yes_or_no

MAX_ODD_WORDS = 10
_PLAIN_NUMBER = r"^-?(?:0|[1-9]\d*)(?:\.\d+)?$"
_SCALES = [
    scale.split(";")
    for scale in (
        "none|no degree;primary|below secondary;high school|secondary|ged;some college;"
        "diploma|associate('?s)?;bachelor('?s)?|b\\.?sc|ba|bs;"
        "master('?s)?( & above)?|m\\.?sc|ma|ms;ph\\.?d|doctorate|doctoral",
        "none;very low;low;medium|moderate|average;high;very high",
        "very poor;poor;below average;fair;average;above average;good;very good;excellent",
        "intern;entry([ -]level)?;junior;mid([ -]level)?;senior;lead;principal",
        "none;beginner|basic;intermediate;advanced;fluent|expert;native",
        "a1;a2;b1;b2;c1;c2",
        "small;medium;large",
    )
]


@dataclass(frozen=True, eq=False)
class ColumnSample:
    """One column of a file, or an even sample of it."""

    name: str
    array: pa.Array

    @cached_property
    def title(self) -> str:
        """The name as the patterns in `names` take it."""
        return " ".join(name_words(self.name))

    @cached_property
    def counts(self) -> Counter[str]:
        """The values as tidy text, without blanks and error cells."""
        counts: Counter[str] = Counter()
        for cell, count in tally(self.array):
            if (text := to_text(cell)) and not (text[0] in "#\\" and fold(text) in ERROR_CELLS):
                counts[text] += count
        return counts

    @cached_property
    def words(self) -> Counter[str]:
        """The folded values, without the words for unknown."""
        words: Counter[str] = Counter()
        for text, count in self.counts.items():
            if (key := fold(text)) not in UNKNOWN:
                words[key] += count
        return words

    @cached_property
    def style(self) -> NumberStyle:
        style = NumberStyle()
        style.observe(self.array)
        return style

    def share(self, pattern: str) -> float:
        """The share of the filled cells in which a pattern is found."""
        texts, counts = self._filled
        found = pc.match_substring_regex(texts, pattern, ignore_case=True)
        return (pc.sum(counts.filter(found)).as_py() or 0) / (self.filled or 1)

    @cached_property
    def distinct(self) -> int:
        """How many different filled cells there are, as they were typed."""
        return len(self._filled[0])

    @cached_property
    def filled(self) -> int:
        return pc.sum(self._filled[1]).as_py() or 0

    @cached_property
    def _filled(self) -> tuple[pa.Array, pa.Array]:
        counts = self.array.value_counts()
        texts = pc.utf8_trim_whitespace(counts.field("values").cast(pa.string()))
        filled = pc.not_equal(texts, "")
        return texts.filter(filled), counts.field("counts").filter(filled)

    @cached_property
    def feature(self) -> Feature:
        """The column as a feature. Numbers that may have a fraction are of kind number."""
        if self.array.type == pa.bool_():
            return Feature(kind="boolean")
        if self.distinct < 30:
            answers = set(map(yes_or_no, self.words))
            if answers == {True, False}:
                return Feature(kind="boolean")
        return (
            self._as_number() or self._as_ordinal() or self._as_tags() or Feature(kind="category")
        )

    def _as_number(self) -> Feature | None:
        if not is_text(self.array):
            # A spreadsheet stores 25% as 0.25, and the same sheet saved as text must agree.
            shares = self.share(r"^(0(\.\d+)?|1)$") == 1 and re.search("%|percent|pct", self.title)
            return Feature(kind="number", max=1 if shares else None)
        plain = pc.match_substring_regex(self.array, _PLAIN_NUMBER)
        units, odd = Counter({"": plain.true_count}), Counter[str]()
        with_unit: list[tuple[str, ParsedNumber, int]] = []
        for cell, count in tally(self.array.filter(pc.invert(plain))):
            if (number := parse_number(cell)) and re.fullmatch(r"0\d+", number.digits):
                odd[to_text(cell)] += count  # Leading zeros make it a code.
            elif number:
                units[number.unit.removesuffix("s")] += count
                with_unit += [(cell, number, count)] if number.unit else []
            elif fold(cell) not in UNKNOWN:
                odd[to_text(cell)] += count
            if len(odd) > MAX_ODD_WORDS:
                return None
        usual = max(units, key=lambda unit: units[unit] * (9 if unit else 1))
        unit = next((n.unit for _, n, _ in with_unit if n.unit.removesuffix("s") == usual), None)
        # Beside bare numbers, a letter is a multiplier, as in 50k, or part of a code.
        if unit and (len(unit) > 20 or (units[""] and unit != "%" and len(unit) < 2)):
            usual, unit = "", None
        for cell, number, count in with_unit:
            if number.unit.removesuffix("s") != usual:
                odd[to_text(cell)] += count
        numbers = units[""] + (units[usual] if usual else 0)
        few = self.distinct <= 15 and odd.total() > 0.02 * numbers
        if not numbers or few or len(odd) > MAX_ODD_WORDS or odd.total() > 0.25 * numbers:
            return None
        most = 1 if unit == "%" and has_fractions(self.array) else None
        return Feature(kind="number", unit=unit, max=most, missing=tuple(sorted(odd)))

    def _as_ordinal(self) -> Feature | None:
        if self.distinct > 100 or not 3 <= len(self.words) <= 10:
            return None
        spelled = {fold(text): text for text, _ in reversed(self.counts.most_common())}
        for scale in _SCALES:
            ranks = {
                rank: word
                for word in self.words
                for rank, pattern in enumerate(scale)
                if re.fullmatch(f"(?:{pattern})(?: degree)?", word)
            }
            if len(ranks) == len(self.words):
                return Feature(
                    kind="ordinal", levels=tuple(spelled[ranks[r]] for r in sorted(ranks))
                )
        return None

    def _as_tags(self) -> Feature | None:
        for separator in (";", "|", ",", "\n"):
            if self.share(re.escape(separator).replace("\\\n", "\\n")) < 0.05:
                continue
            separator = separator.replace("\n", ",")
            column: Column = TagsColumn(self.name, "feature", separator=separator)
            try:
                cells = [column.read(cell) for cell in self.array.drop_null()[:2000].to_pylist()]
            except ValueError:
                return None
            lists = [cell.casefold().split(separator) for cell in cells if cell]
            tags = Counter(tag for tags in lists for tag in tags)
            # In "Austin, TX" no part ever takes another's place.
            moves = {tags[0] for tags in lists} & {tag for tags in lists for tag in tags[1:]}
            short = sum(count * len(tag.split()) for tag, count in tags.items()) <= 3 * tags.total()
            if moves and short and tags.total() >= 2 * len(tags):
                return Feature(kind="tags", separator=separator)
        return None
