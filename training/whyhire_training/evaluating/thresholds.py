"""What each threshold would do: how many it recommends, how well, and how evenly."""

from collections.abc import Sequence

import numpy as np

from whyhire.audit.wording import group_name, scope
from whyhire.grouping import MIN_GROUP, Grouping
from whyhire.model.evaluation import ThresholdRow
from whyhire_training.fitting.threshold import share_threshold

SHARES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75)


def threshold_table(
    current: float,
    pool_scores: np.ndarray,
    groups: Sequence[Grouping],
    scores: np.ndarray,
    labels: np.ndarray,
) -> list[ThresholdRow]:
    """From the highest threshold down. `scores` and `labels` are those of the held-out rows."""
    rows = []
    for threshold in sorted({current, *(share_threshold(pool_scores, s) for s in SHARES)})[::-1]:
        recommended, hits = pool_scores >= threshold, labels[scores >= threshold]
        ratio, group = min(_lowest_ratios(recommended, groups), default=(None, None))
        rows.append(
            ThresholdRow(
                threshold=threshold,
                recommended=recommended.mean(),
                precision=hits.mean() if len(hits) else None,
                recall=hits.sum() / labels.sum(),
                lowest_impact_ratio=ratio,
                lowest_group=group,
                current=threshold == current,
            )
        )
    return rows


def _lowest_ratios(recommended: np.ndarray, groups: Sequence[Grouping]) -> list[tuple[float, str]]:
    """For each grouping, its lowest rate over its highest. More digits would give counts away."""
    found = []
    for by in groups:
        large = np.flatnonzero((sizes := by.count()) >= MIN_GROUP)
        rates = by.count(recommended)[large] / sizes[large]
        if len(large) > 1 and rates.any():
            exact = round(rates.min() / rates.max(), 12)
            name = f"{group_name(by.labels[large[rates.argmin()]])} (by {scope(by.attributes)})"
            found.append((round(min(exact, 0.79) if exact < 0.8 else exact, 2), name))
    return found
