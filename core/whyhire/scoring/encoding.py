"""From a table to the numbers that a classifier takes.

A number, boolean or ordinal becomes one input, with NaN for unknown. A category becomes one input
that holds its position in a vocabulary, and one position past the end stands for every other
category. A tags feature becomes one 0/1 input for each tag in its vocabulary. A word enters a
vocabulary only when several candidates share it, so that a model holds nothing about one person.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from whyhire.records import Record
from whyhire.scoring.cells import Cells, Table, distinct, tag_flags, to_float, to_numbers, translate
from whyhire.spec import Feature
from whyhire.values import fold, to_tags, to_text

MIN_SHARED = 5
MANY_BLANKS = 30  # with fewer in training, a blank has no effect of its own
MAX_CATEGORIES = 1000
MAX_TAGS = 64
OTHER = "\x1fother"


class Input(Record):
    """One column of the matrix."""

    name: str
    feature: str
    tag: str | None = None
    categories: tuple[str, ...] | None = None
    low: float = 0.0  # the range and standard deviation seen in training
    high: float = 0.0
    spread: float = 1.0
    direction: int = 0  # 1 or -1 if it was trained so that the score only rises or falls with it
    noise: bool = False  # its effect could not be told from noise: no reason or advice names it
    # Set for a model trained elsewhere, which tells spellings apart and may know more categories
    # than are listed. It maps a table's word to the model's, where the two differ.
    spellings: dict[str, str] | None = None

    def measured(self, numbers: np.ndarray) -> Self:
        """This input with the range and spread of some values."""
        known = numbers[np.isfinite(numbers)].astype(np.float64)
        if not known.size:
            return self
        low, high = float(known.min()), float(known.max())
        spread = float(known.std()) if high > low else 1.0
        return self.model_copy(update={"low": low, "high": high, "spread": spread})

    def spell(self, value: Any) -> str:
        """The word that a model trained elsewhere takes for a cell."""
        text = to_text(value)
        return (self.spellings or {}).get(text, text)


class Encoding(Record):
    features: dict[str, Feature]
    inputs: tuple[Input, ...]

    @classmethod
    def fit(cls, table: Table, features: dict[str, Feature]) -> Self:
        columns = Cells.read(table, features).columns
        inputs = [i for name, f in features.items() for i in _fit(name, f, columns[name])]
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
    def words(self) -> dict[int, np.ndarray]:
        """For each category input, the word that CatBoost takes for each code."""
        return {
            position: np.array([*item.categories, OTHER], object)
            for position, item in enumerate(self.inputs)
            if item.categories is not None
        }

    @cached_property
    def _positions(self) -> dict[str, dict[str, int]]:
        """For each category and tags feature, where each folded word stands in its vocabulary."""
        positions = {}
        for name, columns in self.columns.items():
            items = [self.inputs[column] for column in columns]
            words = [word for i in items for word in ([i.tag] if i.tag else i.categories or ())]
            key = fold if all(item.spellings is None for item in items) else str
            positions[name] = {key(word): position for position, word in enumerate(words)}
        return positions

    def read(self, table: Table) -> Cells:
        return Cells.read(table, self.features)

    def matrix(self, table: Table, dtype: type = np.float32) -> np.ndarray:
        """The inputs, shape (rows, inputs), with each column contiguous."""
        return self.fill(self.read(table), dtype)

    def fill(self, cells: Cells, dtype: type = np.float32) -> np.ndarray:
        """`matrix` for columns that are already read."""
        out: np.ndarray = np.empty((len(self.inputs), cells.rows), dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            for name, columns in self.columns.items():
                feature, column = self.features[name], cells.columns[name]
                if feature.kind != "tags":
                    out[columns[0]] = self._encode(self.inputs[columns[0]], feature, column)
                elif columns:
                    flags = out[columns[0] : columns[-1] + 1]
                    tag_flags(column, feature, self._positions[name], flags)
        return out.T

    def _encode(self, item: Input, feature: Feature, cells: Any) -> np.ndarray:
        name = item.feature
        if item.categories is not None:
            known, key = self._positions[name], fold if item.spellings is None else item.spell
            return translate(name, cells, feature, lambda value: known.get(key(value), len(known)))
        if item.spellings:
            return translate(name, cells, feature, lambda value: to_float(item.spell(value)))
        return to_numbers(name, cells, feature)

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


def _categories(counted: list[tuple[str, int]]) -> tuple[str, ...]:
    """Blanks share the code for other words, unless either has an effect to learn."""
    words = _vocabulary(((word, n) for word, n in counted if word), MAX_CATEGORIES)
    known = {"", *map(fold, words)}
    blanks = sum(n for word, n in counted if not word)
    others = sum(n for word, n in counted if fold(word) not in known)
    return ("", *words) if max(blanks, others) >= MANY_BLANKS else words


def _fit(name: str, feature: Feature, cells: Any) -> list[Input]:
    if feature.kind not in ("category", "tags"):
        return [Input(name=name, feature=name).measured(to_numbers(name, cells, feature))]
    codes, values = distinct(cells, feature)
    counts = np.bincount(codes.astype(int) % len(values), minlength=len(values)).tolist()
    counted = list(zip(values, counts, strict=True))
    if feature.kind == "category":
        words = _categories([(to_text(value), n) for value, n in counted])
        return [Input(name=name, feature=name, categories=words, high=len(words))]
    tags = ((tag, n) for value, n in counted for tag in to_tags(value, feature.separator))
    return [
        Input(name=f"{name}: {tag}", feature=name, tag=tag, high=1.0)
        for tag in _vocabulary(tags, MAX_TAGS)
    ]
