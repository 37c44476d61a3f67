"""How features, scores and impact ratios have moved since an earlier population."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtri

from whyhire.audit.sections import RateTable, RatioShift, Shift
from whyhire.model.reference import GroupCount, Histogram, Reference

FLAG_PSI = 0.2
FLAG_FALL = 0.05
FLAG_P = 1e-4
FLAG_ERRORS = 3.0


def shifts(before: Reference, rows: pd.DataFrame, scores: np.ndarray | None) -> list[Shift]:
    """The population stability index of the score and of each feature, largest first."""
    found = [
        _shift(name, histogram, rows[name])
        for name, histogram in before.features.items()
        # A new spec may have dropped the column or changed its kind.
        if name in rows and (histogram.edges is not None) == (rows[name].dtype.kind == "f")
    ]
    if before.scores is not None and scores is not None:
        found.append(_shift(None, before.scores, scores))
    return sorted(found, key=lambda shift: -shift.psi)


def _shift(feature: str | None, before: Histogram, cells: pd.Series | np.ndarray) -> Shift:
    counts = np.array([before.counts, before.recount(cells).counts])
    counts = counts[:, counts.any(axis=0)] + 0.5
    totals = counts.sum(axis=1)
    old, new = counts / totals[:, None]
    psi = ((new - old) * np.log(new / old)).sum()
    # Between two samples of one population, PSI is chi-squared on this scale.
    noise = chdtri(max(len(old) - 1, 1), FLAG_P) * (1 / totals).sum()
    return Shift(feature=feature, psi=psi, flagged=bool(psi >= max(FLAG_PSI, noise)))


def group_counts(tables: Sequence[RateTable]) -> list[GroupCount]:
    return [
        GroupCount(
            attributes=table.attributes,
            group=row.group,
            applicants=row.applicants,
            selected=row.selected or 0,
        )
        for table in tables
        for row in table.groups
        if row.applicants and not row.small
    ]


def ratio_shifts(before: Sequence[GroupCount], tables: Sequence[RateTable]) -> Iterator[RatioShift]:
    """Each group's ratio then and now, both to the group that is highest now."""
    then = {(count.attributes, count.group): count for count in before}
    for table in tables:
        pairs = [
            (then[table.attributes, count.group], count)
            for count in group_counts([table])
            if (table.attributes, count.group) in then
        ]
        pairs.sort(key=lambda pair: (pair[1].group != table.reference, -_rate(pair[1])))
        if not pairs or not all(count.selected for count in pairs[0]):
            continue
        for pair in pairs[1:]:
            old, new = (_rate(a) / _rate(b) for a, b in zip(pair, pairs[0], strict=True))
            # The error of the change in the log ratio, as if the two samples shared nobody.
            error = math.sqrt(
                sum(1 / (c.selected + 0.5) - 1 / (c.applicants + 0.5) for c in (*pair, *pairs[0]))
            )
            clear = new < old * math.exp(-FLAG_ERRORS * error)
            yield RatioShift(
                attributes=table.attributes,
                group=pair[1].group,
                reference=pairs[0][1].group,
                before=round(old, 2),
                now=round(new, 2),
                flagged=clear and new <= min(old, 1) - FLAG_FALL,
            )


def _rate(count: GroupCount) -> float:
    return count.selected / count.applicants
