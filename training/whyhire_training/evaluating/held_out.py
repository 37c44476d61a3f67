"""Scoring a model on held-out rows."""

import numpy as np

from whyhire.model.evaluation import ClassScores, Evaluation


def evaluate(
    scores: np.ndarray, labels: np.ndarray, threshold: float, trained_on: int
) -> Evaluation:
    from sklearn import metrics  # slow to import, and needed only here

    recommended = scores >= threshold
    by_class = metrics.precision_recall_fscore_support(
        labels, recommended, labels=[True, False], zero_division=np.nan
    )
    positive, negative = (
        ClassScores(precision=None if np.isnan(p) else p, recall=r, f1=f1, support=support)
        for p, r, f1, support in zip(*by_class, strict=True)
    )
    return Evaluation(
        trained_on=trained_on,
        held_out=len(labels),
        accuracy=metrics.accuracy_score(labels, recommended),
        roc_auc=metrics.roc_auc_score(labels, scores),
        brier=metrics.brier_score_loss(labels, scores),
        log_loss=metrics.log_loss(labels, scores),
        positive=positive,
        negative=negative,
    )
