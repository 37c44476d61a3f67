"""An evaluation in plain words."""

from collections.abc import Iterator

import numpy as np

from whyhire.audit.statistics import Z
from whyhire.audit.wording import listed
from whyhire.model.evaluation import Evaluation
from whyhire_training.evaluating.auc import LEAST_AUC

_GRADES = ((0.85, "very well"), (0.75, "well"), (0.65, "modestly"), (0, "only weakly"))
_WEAKER_WITHIN = 0.1  # in AUC
_NOTABLE_RATE = 0.05


def word_skill(auc: float, interval: tuple[float, float], rows: int) -> str:
    """Whether a model beats the base rate, on so many held-out decisions."""
    figures = (
        f"On {rows:,} held-out decisions its AUC is {auc:.2f} (95% interval {interval[0]:.2f} to "
        f"{interval[1]:.2f}), where giving everyone the same score gets 0.50."
    )
    if interval[0] <= LEAST_AUC:
        return (
            f"This model is not shown to beat the base rate, so its scores may be noise. {figures}"
        )
    grade = next(words for least, words in _GRADES if auc >= least)
    return f"This model beats the base rate, and predicts past decisions {grade}. {figures}"


def word_verdict(found: Evaluation) -> Iterator[str]:
    assert found.roc_auc_interval
    assert found.baselines
    yield word_skill(found.roc_auc, found.roc_auc_interval, found.held_out)
    if not found.beats_base_rate:
        yield "Check that the outcome is mapped rightly, and add decisions or telling features."
        return
    yield f"A logistic regression gets an AUC of {found.baselines.logistic_auc:.2f}."
    yield _calibration(found, found.baselines.base_rate_log_loss)
    if found.training_auc and found.training_auc > found.roc_auc_interval[1]:
        yield (
            f"On the rows that it trained on its AUC is {found.training_auc:.2f}, which flatters "
            "it: a past candidate's score may partly repeat the decision made about them."
        )
    weaker = [
        f"{row.column} is {row.value} (AUC {row.roc_auc:.2f})"
        for row in found.within
        if row.roc_auc is not None and row.roc_auc <= found.roc_auc - _WEAKER_WITHIN
    ]
    if weaker:
        yield f"It did less well where {listed(weaker)}."


def _calibration(found: Evaluation, base_rate_log_loss: float) -> str:
    if found.log_loss >= base_rate_log_loss:
        return "Read its scores as a ranking only: as chances, they are worse than the base rate."
    rows, scores, rates = np.array(
        [(part.decisions, part.mean_score, part.outcome_rate) for part in found.calibration]
    ).T
    misses = np.abs(rates - scores)
    # A standard error more than usual, since the worst of several bands is picked.
    chance = (Z + 1) * np.sqrt(scores * (1 - scores) / rows) + 1 / rows
    clear = np.where(misses > np.maximum(chance, _NOTABLE_RATE), misses, 0)
    if not clear.any():
        return "In no band of scores is the share accepted clearly different from the mean score."
    worst = clear.argmax()
    return (
        f"Its scores are off as chances: where they average {scores[worst]:.0%}, "
        f"{rates[worst]:.0%} were accepted."
    )
