"""How much of each gap between groups each feature accounts for.

SHAP values add up to a candidate's log-odds, so two groups' mean SHAP values differ by exactly the
gap between their mean log-odds.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from whyhire.audit.sections import Gap, RateTable
from whyhire.explain.explanation import Explanation
from whyhire.grouping import MIN_GROUP, Grouping


def split_gaps(
    why: Explanation, groupings: Sequence[Grouping], tables: Sequence[RateTable]
) -> Iterator[Gap]:
    """Each group against its table's reference, or if that is small, the next highest group."""
    for by, table in zip(groupings, tables, strict=True):
        sizes = by.count()
        sums = np.column_stack([by.count(column) for column in why.values.T])
        means = {
            label: total / size
            for label, total, size in zip(by.labels, sums, sizes, strict=True)
            if size >= MIN_GROUP
        }
        rows = [row for row in table.groups if row.group in means]
        rows.sort(key=lambda row: (row.group != table.reference, -(row.rate or 0)))
        for row in reversed(rows[1:]):
            parts = means[row.group] - means[rows[0].group]
            order = np.argsort(-parts * np.sign(parts.sum()), kind="stable")
            yield Gap(
                attributes=by.attributes,
                group=row.group,
                reference=rows[0].group,
                gap=parts.sum(),
                parts={why.features[i]: parts[i] for i in order},
            )
