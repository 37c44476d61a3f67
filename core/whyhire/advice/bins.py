"""The values of each input that a forest can tell apart.

A forest's borders cut an input into bins, and the score is the same all along a bin. So only a
bin's first and last displayable values can be part of the cheapest advice. A category's bins are
its codes.
"""

from typing import NamedTuple

import numpy as np

from whyhire.advice.rules import Rules
from whyhire.scoring.forest import Forest


class Bins(NamedTuple):
    borders: np.ndarray  # (inputs, bins) float32: the top of each bin, padded with +inf
    first: np.ndarray  # (inputs, bins) displayable values; first > last where a bin has none
    last: np.ndarray
    counts: np.ndarray  # (inputs,) how many each has; 0 if no tree asks about the input
    weight: np.ndarray  # (inputs,)
    is_category: np.ndarray
    owners: np.ndarray
    inputs: np.ndarray  # (trees, depth), and the rest, as in Forest
    ranks: np.ndarray  # (trees, depth) the last bin whose bit is 0, or the row of category_bits
    nan_bits: np.ndarray
    category_bits: np.ndarray
    bias: float


def build_bins(forest: Forest, rules: Rules) -> Bins:
    ranks = forest.category_rows.copy()
    counts = np.zeros(len(rules.step), np.int64)
    tops = {}
    for column in np.unique(forest.inputs[forest.inputs >= 0]).tolist():
        if rules.is_category[column]:
            counts[column] = int(rules.max[column]) + 1
        else:
            asks = forest.inputs == column
            tops[column], ranks[asks] = np.unique(forest.borders[asks], return_inverse=True)
            counts[column] = len(tops[column]) + 1
    borders = np.full((max(counts.max(), 1), len(counts)), np.inf, np.float32)
    for column, found in tops.items():
        borders[: len(found), column] = found

    # CatBoost rounds a value to float32 first, so a bin really ends halfway to the next float32.
    with np.errstate(over="ignore", invalid="ignore"):
        ends = (borders.astype(np.float64) + np.nextafter(borders, np.float32(np.inf))) / 2
        last, above = rules.round(ends, -1), rules.round(ends, 1)
        last = np.where(last.astype(np.float32) > borders, rules.round(last - rules.step, -1), last)
        above = np.where(
            above.astype(np.float32) > borders, above, rules.round(above + rules.step, 1)
        )
    first = np.vstack([np.full(len(counts), -np.inf), above[:-1]])
    first[:, rules.is_category], last[:, rules.is_category] = np.inf, -np.inf
    for column, words in rules.words.items():
        codes = list(words) if counts[column] else []
        first[codes, column] = last[codes, column] = codes
    return Bins(
        borders=borders.T.copy(),
        first=first.T.copy(),
        last=last.T.copy(),
        counts=counts,
        weight=rules.weight,
        is_category=rules.is_category,
        owners=rules.encoding.owners,
        inputs=forest.inputs,
        ranks=ranks,
        nan_bits=forest.nan_bits,
        category_bits=forest.category_bits,
        bias=forest.bias,
    )
