"""Every question in a forest, restated as "is this byte above that threshold?".

A plane is one byte for each row. For a numeric input it counts the borders below the value. For a
category, the sets of categories that the trees ask about are arranged into chains of nested sets,
and a plane counts the sets of one chain that hold the category. A vector instruction then answers
a question for up to 64 rows at once.
"""

from typing import NamedTuple, Protocol

import numpy as np

MAX_DEPTH = 8  # a leaf's number is a byte
_TOP = 255


class Planes(NamedTuple):
    inputs: np.ndarray  # (planes,) int32
    is_category: np.ndarray  # (planes,) bool
    unknown: np.ndarray  # (planes,) uint8: the byte for NaN
    starts: np.ndarray  # (planes + 1,) int32: each plane's part of `entries`
    entries: np.ndarray  # float32: a numeric plane's borders, or a category's byte for each code
    asked: np.ndarray  # (trees, MAX_DEPTH) int32: the plane that each level reads
    thresholds: np.ndarray  # (trees, MAX_DEPTH) uint8; 255, which no byte is above, on padding


class Splits(Protocol):
    """The questions that a forest asks. `Forest` describes the arrays."""

    @property
    def inputs(self) -> np.ndarray: ...

    @property
    def borders(self) -> np.ndarray: ...

    @property
    def nan_bits(self) -> np.ndarray: ...

    @property
    def category_rows(self) -> np.ndarray: ...

    @property
    def category_bits(self) -> np.ndarray: ...


def quantise(forest: Splits) -> Planes:
    asked = np.zeros((len(forest.inputs), MAX_DEPTH), np.int32)
    thresholds = np.full(asked.shape, _TOP, np.uint8)
    planes: list[tuple[int, bool, int, np.ndarray]] = []
    for position in np.unique(forest.inputs[forest.inputs >= 0]):
        levels = np.nonzero(forest.inputs == position)
        if forest.category_rows[levels][0] >= 0:
            bits = forest.category_bits[forest.category_rows[levels]]
            sets, which = np.unique(bits, axis=0, return_inverse=True)
            places = np.empty((len(sets), 2), int)
            for chain in _chains(sets):
                places[chain] = [(len(planes), rank) for rank in range(len(chain))]
                planes.append((position, True, 0, sets[chain].sum(axis=0)))
            asked[levels], thresholds[levels] = places[which].T
        else:
            borders, which = np.unique(forest.borders[levels], return_inverse=True)
            asked[levels], thresholds[levels] = len(planes) + which // _TOP, which % _TOP
            unknown = _TOP * int(forest.nan_bits[levels][0])
            for start in range(0, len(borders), _TOP):
                planes.append((position, False, unknown, borders[start : start + _TOP]))
    inputs, is_category, unknowns, entries = zip(
        *planes or [(0, False, 0, np.zeros(0))], strict=True
    )
    return Planes(
        np.array(inputs, np.int32),
        np.array(is_category, bool),
        np.array(unknowns, np.uint8),
        np.cumsum([0, *map(len, entries)]).astype(np.int32),
        np.concatenate(entries).astype(np.float32),
        asked,
        thresholds,
    )


def _chains(sets: np.ndarray) -> list[list[int]]:
    """Group sets, which are rows of flags, into chains in which each set contains the next."""
    masks = [int.from_bytes(row.tobytes()) for row in np.packbits(sets, axis=1)]
    chains: list[list[int]] = []
    for member in np.argsort(-sets.sum(axis=1), kind="stable").tolist():
        fitting = [c for c in chains if len(c) < _TOP and not masks[member] & ~masks[c[-1]]]
        if fitting:
            min(fitting, key=lambda chain: masks[chain[-1]].bit_count()).append(member)
        else:
            chains.append([member])
    return chains
