"""Oblivious trees under construction, before they become a Forest or a CatBoost model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whyhire.scoring.encoding import Encoding
from whyhire.scoring.forest import Forest

KNOWN = float(np.finfo(np.float32).min)  # CatBoost's border between a blank and every number


class Split(NamedTuple):
    """Whether an input is above a border or, for a category, equals a code."""

    input: int
    value: float


class Tree(NamedTuple):
    splits: Sequence[Split]  # split `d` gives bit `d` of the leaf's number
    leaves: np.ndarray


@dataclass(frozen=True, eq=False)
class Ensemble:
    encoding: Encoding
    trees: Sequence[Tree]
    bias: float

    def to_forest(self) -> Forest:
        words = self.encoding.words
        shape = (len(self.trees), max(1, *(len(tree.splits) for tree in self.trees)))
        inputs, values = np.full(shape, -1, np.int32), np.full(shape, np.inf, np.float32)
        leaves = np.zeros((shape[0], 2 ** shape[1]))
        for t, (splits, own) in enumerate(self.trees):
            leaves[t, : len(own)] = own
            for level, split in enumerate(splits):
                inputs[t, level], values[t, level] = split
        is_category = np.isin(inputs, list(words))
        rows = np.full(shape, -1, np.int32)
        rows[is_category] = np.arange(is_category.sum())
        bits = values[is_category][:, None] == np.arange(max(map(len, words.values()), default=1))
        borders = np.where(is_category, np.float32(np.inf), values)
        return Forest(inputs, borders, np.zeros(shape, bool), rows, bits, leaves, self.bias)
