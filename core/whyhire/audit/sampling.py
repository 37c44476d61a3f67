"""Seeded samples for the parts of an audit that cost more than counting."""

from collections.abc import Sequence

import numpy as np

from whyhire.grouping import MIN_GROUP, Grouping


def sample(rows: int, most: int, seed: int) -> np.ndarray:
    """The positions of at most `most` rows, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def sample_by_group(
    groupings: Sequence[Grouping], rows: np.ndarray, most: int, seed: int
) -> tuple[np.ndarray, list[Grouping]]:
    """Some of `rows`, with an equal quota for each group so that minorities are measured as well.

    The groupings that come back describe the chosen rows. Each counts a row as unknown unless it
    is in its own group's quota, which keeps every group's sample uniform.
    """
    if len(rows) <= most:
        return rows, [by.take(rows) for by in groupings]
    shuffled = np.random.default_rng(seed).permutation(rows)
    quotas = []
    for by in groupings:
        codes, unknown = by.codes[shuffled], len(by.labels)
        order = np.argsort(codes.astype(np.int16), kind="stable")
        sizes = np.bincount(codes)
        ranks = np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)
        codes[order[ranks >= max(MIN_GROUP, most // max(unknown, 1))]] = unknown
        quotas.append(Grouping(by.attributes, by.labels, codes))
    chosen = np.flatnonzero(np.any([by.codes < len(by.labels) for by in quotas], axis=0))
    return shuffled[chosen], [by.take(chosen) for by in quotas]
