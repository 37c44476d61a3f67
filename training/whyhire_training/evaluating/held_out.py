"""A model's evaluation, on the rows that were held out of its training."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from whyhire.audit.error_rates import group_errors
from whyhire.audit.rows import score_all
from whyhire.audit.sampling import sample
from whyhire.grouping import MIN_GROUP, groupings, strata
from whyhire.model.evaluation import (
    Baselines,
    ClassScores,
    ErrorsWithin,
    Evaluation,
    ScoreBand,
)
from whyhire.model.model import Model
from whyhire_training.evaluating.auc import LEAST_AUC, auc_interval, roc_auc, roc_curve
from whyhire_training.evaluating.losses import row_losses
from whyhire_training.evaluating.thresholds import threshold_table
from whyhire_training.evaluating.verdict import word_verdict
from whyhire_training.fitting.design import Design
from whyhire_training.fitting.linear import LinearModel
from whyhire_training.fitting.split import Split

_MOST_ROWS = 200_000  # of the pool, and of the training rows
_MOST_BINS = 10
_MOST_VALUES = 50  # of one `audit_by` column


def evaluate(model: Model, table: pd.DataFrame, rows: Split) -> Evaluation:
    """`rows` is the table's split. What an earlier evaluation says of the training is kept."""
    scores, labels, earlier = score_all(model, rows.test), rows.test_labels, model.evaluation
    recommended, auc = scores >= model.threshold, roc_auc(scores, labels)
    interval = auc_interval(auc, labels)
    pool = table.iloc[sample(len(table), _MOST_ROWS, 0)]
    groups = groupings(pool, model.spec)
    found = Evaluation(
        trained_on=earlier.trained_on if earlier else len(rows.train),
        held_out=len(labels),
        accuracy=np.mean(recommended == labels),
        roc_auc=auc,
        brier=np.mean((scores - labels) ** 2),
        log_loss=row_losses(scores, labels).mean(),
        positive=_class_scores(recommended, labels),
        negative=_class_scores(~recommended, ~labels),
        beats_base_rate=interval[0] > LEAST_AUC,
        roc_auc_interval=interval,
        training_auc=(earlier and earlier.training_auc)
        or roc_auc(score_all(model, rows.train), rows.train_labels),
        baselines=_baselines(model, rows),
        roc_curve=tuple(roc_curve(scores, labels)),
        calibration=tuple(_calibration(scores, labels)),
        within=tuple(_within(model, rows.test, scores, labels)),
        thresholds=tuple(
            threshold_table(model.threshold, score_all(model, pool), groups, scores, labels)
        ),
    )
    return found.model_copy(update={"verdict": tuple(word_verdict(found))})


def _class_scores(predicted: np.ndarray, actual: np.ndarray) -> ClassScores:
    hits, chosen, support = (predicted & actual).sum(), predicted.sum(), actual.sum()
    return ClassScores(
        precision=hits / chosen if chosen else None,
        recall=hits / support,
        f1=2 * hits / (chosen + support),
        support=support,
    )


def _baselines(model: Model, rows: Split) -> Baselines:
    """The regression takes every input, with no constraint and the usual fixed penalty."""
    picked, encoding = sample(len(rows.train), _MOST_ROWS, 0), model.encoding
    matrix, labels = encoding.matrix(rows.train.iloc[picked]), rows.test_labels
    plain = LinearModel.fit_plain(matrix, rows.train_labels[picked], Design.fit(matrix, encoding))
    scores, base_rate = expit(plain.log_odds(encoding.matrix(rows.test))), rows.train_labels.mean()
    return Baselines(
        base_rate=base_rate,
        base_rate_log_loss=row_losses(base_rate, labels).mean(),
        logistic_auc=roc_auc(scores, labels),
        logistic_log_loss=row_losses(scores, labels).mean(),
    )


def _calibration(scores: np.ndarray, labels: np.ndarray) -> Iterator[ScoreBand]:
    """Bands of equally many rows, and no fewer than a group that may be shown."""
    count = int(np.clip(len(scores) // MIN_GROUP, 1, _MOST_BINS))
    # Equal scores are shuffled, in case the rows come sorted by their outcome.
    order = np.lexsort((np.random.default_rng(0).random(len(scores)), scores))
    for band in np.array_split(order, count):
        yield ScoreBand(
            decisions=len(band), mean_score=scores[band].mean(), outcome_rate=labels[band].mean()
        )


def _within(
    model: Model, test: pd.DataFrame, scores: np.ndarray, labels: np.ndarray
) -> Iterator[ErrorsWithin]:
    for by in strata(test, model.spec):
        errors = group_errors(by, labels, scores, scores >= model.threshold)
        largest = sorted((row for row in errors if not row.small), key=lambda row: -row.rows)
        for row in sorted(largest[:_MOST_VALUES], key=lambda row: row.group):
            own = by.codes == by.labels.index(row.group)
            yield ErrorsWithin(
                column=by.attributes[0],
                value=row.group[0],
                decisions=row.rows,
                roc_auc=roc_auc(scores[own], labels[own]) if 0 < row.outcome_rate < 1 else None,
                accuracy=row.accuracy,
                precision=row.precision,
                recall=row.true_positive_rate,
                false_positive_rate=row.false_positive_rate,
                mean_score=row.mean_score,
                outcome_rate=row.outcome_rate,
            )
