"""Making a blank count as the average of the values that it could have been.

CatBoost ranks a blank below every number. So each tree gets one more level for each input that it
asks about, which asks whether the input is known. Where it is not, the leaf holds the tree's mean
over the training rows' values. A blank then lies between the candidate's own worst and best answer.

A tree of more than four levels may lack room for this. A stump on each input then restores the
mean, as it does wherever correlated inputs leave it off.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import expit

from whyhire.scoring.encoding import Encoding
from whyhire.scoring.planes import MAX_DEPTH
from whyhire_training.fitting.design import unlearnt_code
from whyhire_training.fitting.ensemble import KNOWN, Ensemble, Split, Tree

TOLERANCE = 0.04  # in mean log-odds
_MOST_ROWS = 3000
_PENALTY = 3.0


def average_blanks(
    ensemble: Ensemble, matrix: np.ndarray, labels: np.ndarray, learnt: tuple[int, ...]
) -> Ensemble:
    """The trees, made to take blanks. Those of the `learnt` inputs keep an effect of their own."""
    asks_blank = blank_splits(ensemble.encoding, matrix)
    probe = probe_rows(matrix)
    counts = ensemble.to_forest().count_leaves(_imputed(probe, matrix))
    trees = [
        _averaged(tree, asks_blank, own[: len(tree.leaves)] / len(probe))
        for tree, own in zip(ensemble.trees, counts, strict=False)
    ]
    forest = replace(ensemble, trees=trees).to_forest()
    unlearnt = sorted(asks_blank.keys() & set(forest.inputs.flat) - set(learnt))
    splits = [asks_blank[position] for position in unlearnt]
    for split, shift in zip(splits, neutral_shifts(forest.log_odds, probe, splits), strict=True):
        trees += _stump(split, shift)
    log_odds = forest.log_odds(matrix) if learnt else np.empty(0)
    for position in learnt:  # a Newton step on the blank rows' outcomes
        blank = np.isnan(matrix[:, position])
        chance = expit(log_odds[blank])
        shift = (labels[blank] - chance).sum() / (chance @ (1 - chance) + _PENALTY)
        log_odds[blank] += shift
        trees += _stump(asks_blank[position], shift)
    return replace(ensemble, trees=trees)


def blank_splits(encoding: Encoding, matrix: np.ndarray) -> dict[int, Split]:
    """The split that singles out a blank, for each input that has one. Blank tags are no tags."""
    splits = {}
    for position, item in enumerate(encoding.inputs):
        if position in encoding.words:
            if (code := unlearnt_code(matrix[:, position], encoding.words[position])) is not None:
                splits[position] = Split(position, code)
        elif item.tag is None:
            splits[position] = Split(position, KNOWN)
    return splits


def probe_rows(matrix: np.ndarray) -> np.ndarray:
    return np.array(matrix[:: -(-len(matrix) // _MOST_ROWS)], order="F")


def neutral_shifts(
    log_odds: Callable[[np.ndarray], np.ndarray], probe: np.ndarray, splits: Iterable[Split]
) -> Iterator[float]:
    """What to add to each input's blank, so that blanking it leaves the mean log-odds as it was."""
    before = log_odds(probe)
    for position, value in splits:
        cells = probe[:, position].copy()
        known = ~np.isnan(cells) if value == KNOWN else cells != value
        probe[:, position] = np.nan if value == KNOWN else value
        shift = (before - log_odds(probe))[known].sum() / max(known.sum(), 1)
        probe[:, position] = cells
        yield shift


def _imputed(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The rows, with each input's blanks replaced by even quantiles of its known values."""
    rows = rows.copy(order="F")
    for position in np.flatnonzero(np.isnan(rows).any(axis=0)):
        blank, cells = np.isnan(rows[:, position]), matrix[:, position]
        if len(known := np.sort(cells[~np.isnan(cells)])):
            ranks = (np.arange(blank.sum()) + 0.5) / blank.sum() * len(known)
            rows[blank, position] = known[ranks.astype(int)]
    return rows


def _averaged(tree: Tree, asks_blank: dict[int, Split], shares: np.ndarray) -> Tree:
    """`shares` has the share of rows in each of the tree's leaves."""
    splits, leaves, masks = list(tree.splits), tree.leaves, dict[int, int]()
    for level, split in enumerate(splits):
        if asks_blank.get(split.input, split) != split:
            masks[split.input] = masks.get(split.input, 0) | 1 << level
    for position, mask in masks.items():
        question = asks_blank[position]
        if question not in splits:
            if len(splits) == MAX_DEPTH:
                continue
            splits.append(question)
            leaves = np.concatenate([leaves, leaves])
        level, answer = splits.index(question), int(question.value != KNOWN)
        blank, mixed = _mixing(len(leaves), level, answer, mask, len(shares))
        leaves = leaves.copy()
        leaves[blank] = leaves[mixed] @ shares
    return Tree(splits, leaves)


@lru_cache(maxsize=256)
def _mixing(
    size: int, level: int, answer: int, mask: int, others: int
) -> tuple[np.ndarray, np.ndarray]:
    """The leaves with this answer at this level, and each with every other leaf's masked bits."""
    blank = np.flatnonzero(np.arange(size) >> level & 1 == answer)
    return blank, blank[:, None] & ~mask | np.arange(others) & mask


def _stump(split: Split, shift: float) -> list[Tree]:
    """A tree that moves a blank's log-odds, unless the move is too small to matter."""
    leaves = [shift, 0] if split.value == KNOWN else [0, shift]
    return [Tree([split], np.array(leaves))] if abs(shift) > TOLERANCE else []
