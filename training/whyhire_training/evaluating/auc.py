"""The area under the ROC curve, its interval, and whether it beats the base rate."""

import numpy as np
from scipy.optimize import brentq

from whyhire.audit.statistics import Z

# Giving everyone the base rate has an AUC of 0.5. With the margin, about one model of pure noise
# in a hundred passes, and a huge pool cannot pass on a trifle.
LEAST_AUC = 0.51
_CURVE_POINTS = 40


def roc_auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The chance that an accepted row outscores a rejected one, with a tie as a half."""
    rejected, accepted = np.sort(scores[~labels]), scores[labels]
    below = rejected.searchsorted(accepted, "left") + rejected.searchsorted(accepted, "right")
    return float(below.mean() / 2 / len(rejected))


def auc_interval(auc: float, labels: np.ndarray) -> tuple[float, float]:
    """The 95% score interval, with Hanley and McNeil's variance made symmetric in the classes.

    It holds at an AUC of 1 too, and leaves out 0.5 just when the Mann-Whitney test rejects.
    """
    pairs, shared = float(labels.sum()) * float((~labels).sum()), len(labels) / 2 - 1

    def excess(true: float) -> float:
        spread = 1 + shared * ((1 - true) / (2 - true) + true / (1 + true))
        return (auc - true) ** 2 - Z**2 * true * (1 - true) * spread / pairs

    inside = min(max(auc, 1e-12), 1 - 1e-12)
    low, high = (brentq(excess, inside, end) if auc != end else end for end in (0.0, 1.0))
    return low, high


def roc_curve(scores: np.ndarray, labels: np.ndarray) -> list[tuple[float, float]]:
    """False and true positive rates at evenly spaced shares recommended."""
    cuts = np.unique(np.quantile(scores, np.linspace(0, 1, _CURVE_POINTS + 1)))[::-1]
    false, true = (
        (1 - np.sort(own).searchsorted(cuts, "right") / len(own)).round(4).tolist()
        for own in (scores[~labels], scores[labels])
    )
    return [*zip(false, true, strict=True), (1.0, 1.0)]
