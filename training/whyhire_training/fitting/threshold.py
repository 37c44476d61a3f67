"""Choosing the score from which a candidate is recommended."""

import numpy as np

from whyhire.spec import Spec


def choose_threshold(spec: Spec, scores: np.ndarray, labels: np.ndarray) -> float:
    """The spec's threshold, or the one for its share, or for the share that people accepted."""
    return spec.threshold or share_threshold(scores, spec.recommend or float(labels.mean()))


def share_threshold(scores: np.ndarray, share: float) -> float:
    """The cut-off that recommends as nearly as possible this share.

    It lies halfway between two scores, so that no candidate's result hangs on a rounding error.
    Where everyone has the same score, it recommends nobody.
    """
    distinct, counts = np.unique(scores, return_counts=True)
    if len(distinct) < 2:
        return float(distinct[0] + 1) / 2
    above = len(scores) - np.cumsum(counts)[:-1]
    cut = np.abs(above - share * len(scores)).argmin()
    return float(distinct[cut : cut + 2].mean())
