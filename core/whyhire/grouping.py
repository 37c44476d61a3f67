"""Which group each candidate is in."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from whyhire.errors import SpecError
from whyhire.spec import Spec
from whyhire.values import fold, to_text

AGE_LIMIT = 40
AGE_GROUPS = (f"under {AGE_LIMIT}", f"{AGE_LIMIT} or over")
MIN_GROUP = 30
MAX_GROUPS = 2000


@dataclass(frozen=True, eq=False)
class Grouping:
    attributes: tuple[str, ...]
    labels: list[tuple[str, ...]]
    codes: np.ndarray  # (rows,): a position in `labels`, or one past the end for unknown

    def count(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The rows, or the sum of their weights, in each group. Shape (groups,)."""
        return np.bincount(self.codes, weights, len(self.labels) + 1)[:-1]

    def take(self, rows: np.ndarray) -> "Grouping":
        return Grouping(self.attributes, self.labels, self.codes[rows])


def by_words(name: str, cells: pd.Series) -> Grouping:
    """One group for each word, however it is capitalised, in alphabetical order."""
    codes, values = pd.factorize(cells)
    _limit((name,), len(values))
    words = [to_text(value) for value in values.tolist()]
    spellings = {fold(word): word for word in sorted(words, reverse=True) if word}
    positions = {key: position for position, key in enumerate(sorted(spellings))}
    places = np.array([positions.get(fold(w), len(positions)) for w in (*words, "")], np.int32)
    return Grouping((name,), [(spellings[key],) for key in positions], places[codes])


def groupings(table: pd.DataFrame, spec: Spec) -> list[Grouping]:
    """One for each protected column that the table has, then one for sex by race."""
    single = {
        name: _by_age(name, table[name]) if item.kind == "age" else by_words(name, table[name])
        for name, item in spec.protected.items()
        if name in table
    }
    sexes, races = (
        [grouping for name, grouping in single.items() if spec.protected[name].kind == kind]
        for kind in ("sex", "race")
    )
    return [*single.values(), *(_cross(*pair) for pair in product(sexes, races))]


def strata(table: pd.DataFrame, spec: Spec) -> list[Grouping]:
    """One for each `audit_by` column that the table has."""
    return [by_words(name, table[name]) for name in spec.audit_by if name in table]


def _limit(attributes: tuple[str, ...], groups: int) -> None:
    if groups > MAX_GROUPS:
        raise SpecError(
            f"{' by '.join(map(repr, attributes))} has {groups:,} different values, and an audit "
            f"compares at most {MAX_GROUPS:,}. Use a column of broader groups."
        )


def _by_age(name: str, cells: pd.Series) -> Grouping:
    years = cells.to_numpy(np.float64, na_value=np.nan)
    codes = np.where(np.isnan(years), len(AGE_GROUPS), years >= AGE_LIMIT).astype(np.int32)
    return Grouping((name,), [(label,) for label in AGE_GROUPS], codes)


def _cross(first: Grouping, second: Grouping) -> Grouping:
    width = len(second.labels)
    known = (first.codes < len(first.labels)) & (second.codes < width)
    positions, pairs = pd.factorize(
        (first.codes.astype(np.int64) * width + second.codes)[known], sort=True
    )
    _limit(first.attributes + second.attributes, len(pairs))
    codes = np.full(len(known), len(pairs), np.int32)
    codes[known] = positions
    labels = [first.labels[pair // width] + second.labels[pair % width] for pair in pairs.tolist()]
    return Grouping(first.attributes + second.attributes, labels, codes)
