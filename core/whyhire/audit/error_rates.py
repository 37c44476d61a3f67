"""Error rates and calibration by group. The caller passes held-out rows only."""

from collections.abc import Iterator, Sequence

import numpy as np

from whyhire.audit.sections import CalibrationBin, ErrorTable, GroupErrors
from whyhire.audit.tables import Selection, rate_tables
from whyhire.grouping import MIN_GROUP, Grouping

BINS = 5


def error_tables(
    groupings: Sequence[Grouping],
    labels: np.ndarray,
    scores: np.ndarray,
    threshold: float,
    share: float,
) -> list[ErrorTable]:
    recommended = scores >= threshold
    found = rate_tables({"true_positive": Selection.of(recommended, labels)}, groupings, (), share)
    return [
        ErrorTable(
            groups=tuple(group_errors(by, labels, scores, recommended)), true_positives=table
        )
        for by, table in zip(groupings, found, strict=True)
    ]


def group_errors(
    by: Grouping, labels: np.ndarray, scores: np.ndarray, recommended: np.ndarray
) -> Iterator[GroupErrors]:
    # Fifths of everyone's scores, so that the groups' curves can be compared bin by bin.
    bins = np.quantile(scores, np.arange(1, BINS) / BINS).searchsorted(scores)
    rows, score_sums, positives = (
        np.bincount(by.codes * BINS + bins, weights, BINS * (len(by.labels) + 1)).reshape(-1, BINS)
        for weights in (None, scores, labels)
    )
    hits, false_alarms = by.count(recommended & labels), by.count(recommended & ~labels)
    squares = by.count((scores - labels) ** 2)
    for i in np.flatnonzero(by.count()):
        n, accepted = int(rows[i].sum()), positives[i].sum()
        yield GroupErrors(
            group=by.labels[i],
            rows=n,
            small=n < MIN_GROUP,
            accuracy=(hits[i] + n - accepted - false_alarms[i]) / n,
            true_positive_rate=_rate(hits[i], accepted),
            false_positive_rate=_rate(false_alarms[i], n - accepted),
            precision=_rate(hits[i], hits[i] + false_alarms[i]),
            brier=squares[i] / n,
            mean_score=score_sums[i].sum() / n,
            outcome_rate=accepted / n,
            calibration=tuple(
                CalibrationBin(rows=int(size), mean_score=total / size, outcome_rate=yes / size)
                for size, total, yes in zip(rows[i], score_sums[i], positives[i], strict=True)
                if size
            ),
        )


def _rate(part: float, whole: float) -> float | None:
    return part / whole if whole else None
