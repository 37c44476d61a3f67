"""The spec's columns, each with the one rule that reads a cell of it, in a file or a record."""

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from whyhire.intake import words
from whyhire.intake.numbers import ParsedNumber, guess_mark, parse_number
from whyhire.spec import Feature, Outcome, Protected, Spec
from whyhire.values import fold, to_tags, to_text, yes_or_no

MAX_ID = 200
MAX_TEXT = 1000
MAX_TAGS_TEXT = 10_000
MAX_NUMBER = 1e30
AGES = (10, 120)

Role = Literal["id", "feature", "context", "protected", "contact", "outcome"]
_ROUNDED_ID = re.compile(r"\d\.\d+[eE]\+\d+")
_FORCED_TEXT = re.compile(r'="(.*)"')  # how exports keep a spreadsheet from dropping zeros


@dataclass(frozen=True)
class Column:
    """A column of text. `read` gives None for unknown, and raises ValueError with the reason."""

    name: str
    role: Role
    missing: tuple[str, ...] = ()
    dtype = "str"

    def read(self, cell: object) -> Any:
        text = self.tidy(cell)
        key = fold(text)
        return None if key in self.blanks else self.interpret(text, key)

    def interpret(self, text: str, key: str) -> Any:
        return text

    def tidy(self, cell: object, limit: int = MAX_TEXT) -> str:
        if isinstance(cell, dict | list | tuple):
            raise ValueError("must be a single value")
        if len(text := to_text(cell)) > limit:
            raise ValueError(f"is longer than {limit:,} characters")
        return text

    @cached_property
    def blanks(self) -> frozenset[str]:
        return words.ERROR_CELLS | {"", *map(fold, self.missing)}

    def key(self, text: str) -> str:
        """What the spellings of one value share."""
        return fold(text)


@dataclass(frozen=True)
class IdColumn(Column):
    def read(self, cell: object) -> str:
        text = self.tidy(cell, MAX_ID)
        text = forced[1].strip() if (forced := _FORCED_TEXT.fullmatch(text)) else text
        if fold(text) in self.blanks:
            raise ValueError("is no id. Give every row one")
        if _ROUNDED_ID.fullmatch(text):
            raise ValueError("is an id that a spreadsheet rounded. Export the column as text")
        return text


@dataclass(frozen=True)
class BooleanColumn(Column):
    dtype = "boolean"

    def interpret(self, text: str, key: str) -> bool | None:
        if (answer := yes_or_no(key)) is None and key not in words.UNKNOWN:
            raise ValueError("is neither yes nor no. Correct it, or list it under missing")
        return answer


@dataclass(frozen=True, kw_only=True)
class OrdinalColumn(Column):
    levels: dict[str, str]

    def interpret(self, text: str, key: str) -> str | None:
        if key not in self.levels and key not in words.UNKNOWN:
            raise ValueError(f"is not one of the levels ({', '.join(self.levels.values())})")
        return self.levels.get(key)


@dataclass(frozen=True, kw_only=True)
class TagsColumn(Column):
    separator: str

    def read(self, cell: object) -> str | None:
        parts = cell if isinstance(cell, list | tuple) else [cell]
        if any(isinstance(part, dict | list | tuple) for part in parts):
            raise ValueError("must be text or a list of words")
        if isinstance(cell, str) and cell[:1] == "[" and cell[-1:] == "]":
            # A list as Python or JSON prints it.
            cell = [part.strip(" '\"") for part in cell[1:-1].split(",")]
        text = self.separator.join(to_tags(cell, self.separator))
        if len(text) > MAX_TAGS_TEXT:
            raise ValueError(f"is longer than {MAX_TAGS_TEXT:,} characters")
        return None if fold(text) in self.blanks else text


@dataclass(frozen=True, kw_only=True)
class GroupColumn(Column):
    protected: Protected

    @cached_property
    def labels(self) -> dict[str, str]:
        labels = self.protected.labels
        return {
            self.key(code): label
            for code, label in [*((label, label) for label in labels.values()), *labels.items()]
        } | {f"={fold(code)}": label for code, label in labels.items()}

    def interpret(self, text: str, key: str) -> str | None:
        # The exact code goes first, since "M" may stand for mujer as well as for male.
        label = self.labels.get(f"={key}", self.labels.get(self.key(text)))
        if label is None:
            return None if words.UNDISCLOSED.fullmatch(key) else text
        return label or None

    def key(self, text: str) -> str:
        return words.group_key(self.protected.kind, text)


@dataclass(frozen=True, kw_only=True)
class OutcomeColumn(Column):
    outcome: Outcome
    dtype = "boolean"

    def read(self, cell: object) -> bool | None:
        try:
            return words.decide(fold(self.tidy(cell)), self.outcome)
        except KeyError:
            raise ValueError(
                "is not a known outcome. List it under [outcome] as positive, negative or undecided"
            ) from None


@dataclass(frozen=True, kw_only=True)
class NumberColumn(Column):
    feature: Feature = field(default_factory=lambda: Feature(kind="number"))
    mark: str | None = None  # the decimal mark, for a number that does not show it
    currency: str = ""
    dtype = "float64"

    def read(self, cell: object) -> float | None:
        if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
            number = float(min(max(cell, -1e300), 1e300) if isinstance(cell, int) else cell)
        elif (key := fold(self.tidy(cell))) in self.blanks or key in words.UNKNOWN:
            return None
        elif written := parse_number(str(cell)):
            mark = self.mark or guess_mark([written], self.whole, None)
            number = written.value(mark) / self._divisor(written)
        else:
            raise ValueError(f"is not a number. {self.fix}")
        if math.isnan(number) or number in self.missing_numbers:
            return None
        if not self.accepts(number):
            raise ValueError(self._objection(number))
        return number

    def accepts(self, numbers: Any) -> Any:
        """Whether a number, or each of an array, is a possible value."""
        low, high = AGES if self.role == "protected" else (-MAX_NUMBER, MAX_NUMBER)
        within = (numbers >= low) & (numbers <= high)
        return within & (np.rint(numbers) == numbers) if self.whole else within

    @property
    def whole(self) -> bool:
        return self.feature.kind == "integer"

    @property
    def fix(self) -> str:
        bands = ', or set kind = "other" for bands and codes' if self.role == "protected" else ""
        return f"Correct it, or list it under missing{bands}"

    @cached_property
    def missing_numbers(self) -> list[float]:
        parsed = (parse_number(word) for word in self.missing)
        return [number.value(".") for number in parsed if number]

    @cached_property
    def units(self) -> set[str]:
        """The spec's unit or, without one, those that the column's own name states."""
        if self.feature.unit:
            return {fold(self.feature.unit).removesuffix("s")}
        named = {
            word.removesuffix("s") for word in name_words(f"{self.name} {self.feature.label or ''}")
        }
        if self.role == "protected" or named & {"year", "yr"}:
            named |= {"year", "yr"}
        if named & {"%", "pct", "percent", "percentage"} or self.feature.max in (1, 100):
            named.add("%")
        return named

    def _divisor(self, written: ParsedNumber) -> float:
        if written.currency and self.currency not in ("", written.currency):
            raise ValueError(f"is not in {self.currency.upper()} like the rest. Convert it")
        if written.unit and written.unit.removesuffix("s") not in self.units:
            raise ValueError(
                "has a unit that the spec does not name. Remove it, or set the feature's unit"
            )
        return 100 if written.unit == "%" and self.feature.max == 1 else 1

    def _objection(self, number: float) -> str:
        if self.role == "protected":
            return f"is not an age in years. {self.fix}"
        if abs(number) > MAX_NUMBER:
            return f"is too large. {self.fix}"
        return 'is not a whole number. Correct it, or set kind = "number"'


def columns_of(spec: Spec) -> list[Column]:
    """Every column that the spec names. A contact column may be the id as well."""
    mark = spec.file.decimal
    columns: list[Column] = [IdColumn(spec.id, "id")] if spec.id else []
    columns += [feature_column(name, feature, mark) for name, feature in spec.features.items()]
    columns += [Column(name, "context") for name in spec.context]
    columns += [
        NumberColumn(name, "protected", item.missing, mark=mark)
        if item.kind == "age"
        else GroupColumn(name, "protected", item.missing, protected=item)
        for name, item in spec.protected.items()
    ]
    columns += [Column(name, "contact") for name in (spec.contact.name, spec.contact.email) if name]
    return [*columns, OutcomeColumn(spec.outcome.column, "outcome", outcome=spec.outcome)]


def feature_column(name: str, feature: Feature, mark: str | None = None) -> Column:
    common: tuple[str, Role, tuple[str, ...]] = (name, "feature", feature.missing)
    if feature.is_numeric:
        return NumberColumn(*common, feature=feature, mark=mark)
    if feature.levels:
        return OrdinalColumn(*common, levels={fold(level): level for level in feature.levels})
    if feature.kind == "tags":
        return TagsColumn(*common, separator=feature.separator)
    return BooleanColumn(*common) if feature.kind == "boolean" else Column(*common)


def name_words(name: str) -> list[str]:
    """The folded words of a column's name, whether in snake case, camel case or prose."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+|[%#]", fold(spaced))


class Fault(NamedTuple):
    """What is wrong, with the data quoted and without it."""

    reason: str
    redacted: str

    @classmethod
    def plain(cls, reason: str) -> "Fault":
        """A fault whose reason quotes no data."""
        return cls(reason, reason)


def cell_fault(cell: object, error: ValueError) -> Fault:
    """The sentence for a cell that `Column.read` refused."""
    text = to_text(cell) if isinstance(cell, str | float | None) else ascii(cell)
    shown = repr(text if len(text) <= 40 else f"{text[:40]}...") if text else "A blank"
    return Fault(f"{shown} {error}.", f"{'The value' if text else shown} {error}.")
