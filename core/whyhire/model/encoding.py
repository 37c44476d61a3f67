"""From a table to the numbers that a classifier takes.

A number, boolean or ordinal becomes one input, with NaN for unknown. A category becomes one input
that holds its position in a vocabulary, and one position past the end stands for every other
category. A tags feature becomes one 0/1 input for each tag in its vocabulary. A word enters a
vocabulary only when several candidates share it, so that a model holds nothing about one person.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from whyhire.errors import IntakeError
from whyhire.records import Record
from whyhire.spec import Feature
from whyhire.values import fold, to_boolean, to_tags, to_text

MIN_SHARED = 5
MAX_CATEGORIES = 1000
MAX_TAGS = 64
OTHER = "\x1fother"

# A mapping of names to equally long arrays costs far less than a DataFrame for a few rows.
Table = pd.DataFrame | Mapping[str, Any]


class Input(Record):
    """One column of the matrix."""

    name: str
    feature: str
    tag: str | None = None
    categories: tuple[str, ...] | None = None
    low: float = 0.0  # the range and standard deviation seen in training
    high: float = 0.0
    spread: float = 1.0


class Encoding(Record):
    features: dict[str, Feature]
    inputs: tuple[Input, ...]

    @classmethod
    def fit(cls, table: Table, features: dict[str, Feature]) -> Self:
        inputs = [i for name, f in features.items() for i in _fit(name, f, _column(table, name))]
        return cls(features=features, inputs=tuple(inputs))

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """Each feature's columns of the matrix."""
        columns: dict[str, list[int]] = {name: [] for name in self.features}
        for position, item in enumerate(self.inputs):
            columns[item.feature].append(position)
        return columns

    @cached_property
    def owners(self) -> np.ndarray:
        """For each input, the position of its feature. Shape (inputs,)."""
        positions = {name: position for position, name in enumerate(self.features)}
        return np.array([positions[item.feature] for item in self.inputs], np.int32)

    @cached_property
    def _positions(self) -> dict[str, dict[str, int]]:
        """For each category and tags feature, where each folded word stands in its vocabulary."""
        positions = {}
        for name, columns in self.columns.items():
            items = [self.inputs[column] for column in columns]
            words = [word for i in items for word in ([i.tag] if i.tag else i.categories or ())]
            positions[name] = {fold(word): position for position, word in enumerate(words)}
        return positions

    def matrix(self, table: Table, dtype: type = np.float32) -> np.ndarray:
        """The inputs, shape (rows, inputs), with each column contiguous."""
        rows = len(_column(table, next(iter(self.features))))
        matrix: np.ndarray = np.empty((rows, len(self.inputs)), dtype, order="F")
        for name, feature in self.features.items():
            cells, columns = _column(table, name), self.columns[name]
            if feature.kind == "tags":
                matrix[:, columns] = _tag_flags(cells, feature, self._positions[name])
            elif feature.kind == "category":
                matrix[:, columns[0]] = _codes(name, cells, feature, self._positions[name])
            else:
                matrix[:, columns[0]] = _numbers(name, cells, feature)
        return matrix

    def frame(self, matrix: np.ndarray) -> pd.DataFrame:
        """The matrix as CatBoost takes it, with categories as words."""
        return pd.DataFrame(
            {
                item.name: column.astype(np.float32, copy=False)
                if item.categories is None
                else pd.Categorical.from_codes(column.astype(np.int32), [*item.categories, OTHER])
                for item, column in zip(self.inputs, matrix.T, strict=True)
            },
            copy=False,
        )


def _column(table: Table, name: str) -> Any:
    if name not in table:
        raise IntakeError(f"The table has no column {name!r}, which the model needs.")
    cells = table[name]
    return cells if isinstance(cells, pd.Series | np.ndarray) else pd.Series(cells)


def _distinct(cells: Any, feature: Feature) -> tuple[np.ndarray, list[object]]:
    """Each cell's position among the distinct values, whose last is the blank."""
    codes, values = pd.factorize(cells)
    missing = set(map(fold, feature.missing))
    return codes, [*(None if missing and fold(v) in missing else v for v in values.tolist()), None]


def _translate(name: str, cells: Any, feature: Feature, read: Callable[[Any], Any]) -> np.ndarray:
    codes, values = _distinct(cells, feature)
    numbers = np.empty(len(values))
    for position, value in enumerate(values):
        try:
            numbers[position] = read(value)
        except (ValueError, KeyError, TypeError):
            expected = f"one of {', '.join(feature.levels)}" if feature.levels else feature.kind
            raise IntakeError(f"Column {name!r} holds {value!r}; expected {expected}.") from None
    return numbers[codes]


def _numbers(name: str, cells: Any, feature: Feature) -> np.ndarray:
    if feature.levels:
        ranks = {"": np.nan} | {fold(level): rank for rank, level in enumerate(feature.levels)}
        return _translate(name, cells, feature, lambda value: ranks[fold(value)])
    if feature.kind == "boolean" and cells.dtype.kind != "b":
        return _translate(name, cells, feature, to_boolean)
    if cells.dtype.kind not in "biuf" or feature.missing:
        return _translate(name, cells, feature, lambda value: float(to_text(value) or "nan"))
    if isinstance(cells.dtype, np.dtype):
        return np.asarray(cells)
    return cells.to_numpy(np.float64, na_value=np.nan)


def _codes(name: str, cells: Any, feature: Feature, known: dict[str, int]) -> np.ndarray:
    return _translate(name, cells, feature, lambda value: known.get(fold(value), len(known)))


def _tag_flags(cells: Any, feature: Feature, known: dict[str, int]) -> np.ndarray:
    codes, values = _distinct(cells, feature)
    flags = np.zeros((len(values), len(known) + 1), np.uint8)
    for row, value in enumerate(values):
        flags[row, [known.get(fold(tag), -1) for tag in to_tags(value, feature.separator)]] = 1
    return flags[codes, :-1]


def _vocabulary(counted: Iterable[tuple[str, int]], most: int) -> tuple[str, ...]:
    """The commonest shared words, each in its commonest spelling, in alphabetical order."""
    spellings: dict[str, Counter[str]] = {}
    for word, count in counted:
        spellings.setdefault(fold(word), Counter())[word] += count
    shared = [key for key in sorted(spellings) if spellings[key].total() >= MIN_SHARED]
    kept = sorted(shared, key=lambda key: -spellings[key].total())[:most]
    return tuple(
        max(sorted(spellings[key]), key=spellings[key].__getitem__) for key in sorted(kept)
    )


def _fit(name: str, feature: Feature, cells: Any) -> list[Input]:
    if feature.kind not in ("category", "tags"):
        numbers = _numbers(name, cells, feature).astype(np.float64)
        known = numbers[np.isfinite(numbers)]
        if not known.size:
            return [Input(name=name, feature=name)]
        spread = known.std() if known.max() > known.min() else 1.0
        return [Input(name=name, feature=name, low=known.min(), high=known.max(), spread=spread)]
    codes, values = _distinct(cells, feature)
    counts = np.bincount(codes % len(values), minlength=len(values)).tolist()
    counted = list(zip(values, counts, strict=True))
    if feature.kind == "category":
        words = _vocabulary(((to_text(value), n) for value, n in counted), MAX_CATEGORIES)
        return [Input(name=name, feature=name, categories=words, high=len(words))]
    tags = ((tag, n) for value, n in counted for tag in to_tags(value, feature.separator))
    return [
        Input(name=f"{name}: {tag}", feature=name, tag=tag, high=1.0)
        for tag in _vocabulary(tags, MAX_TAGS)
    ]
