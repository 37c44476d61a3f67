"""Choosing the score from which a candidate is recommended."""

import numpy as np

from whyhire.errors import TrainingError


def matching_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The cut-off that recommends as nearly as possible the share that people accepted.

    It lies halfway between two scores, so that no candidate's result hangs on a rounding error.
    """
    distinct, counts = np.unique(scores, return_counts=True)
    if len(distinct) < 2:
        raise TrainingError("Every candidate got the same score. Add features that vary.")
    above = len(scores) - np.cumsum(counts)[:-1]
    cut = np.abs(above - labels.sum()).argmin()
    return float(distinct[cut : cut + 2].mean())
