"""Rates and impact ratios by group.

The highest group is picked from the data, so Fisher's test against it finds too many gaps. A gap is
therefore significant only after a Bonferroni correction for every pair of groups in its table,
within that table's share of the audit's 5%. That holds whichever pair is picked and however the
tables overlap, and it needs no random numbers, so an auditor can check it by hand.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whyhire.audit.sections import Basis, GroupRate, RateTable, Within
from whyhire.audit.statistics import ALPHA, clearest_ahead, fisher, ratio_interval, wilson
from whyhire.grouping import MIN_GROUP, Grouping

MIN_REFERENCE = 10
SURE_REFERENCE = 100


@dataclass(frozen=True, eq=False)
class Selection:
    """For each row, its state: 0 for left out, 1 for rejected, 2 for selected."""

    states: np.ndarray

    @classmethod
    def of(cls, selected: np.ndarray, applied: np.ndarray | bool = True) -> Self:
        return cls((selected.astype(np.int8) + 1) * applied)


def rate_tables(
    selections: Mapping[Basis, Selection],
    groupings: Sequence[Grouping],
    strata: Sequence[Grouping] = (),
    share: float = 1.0,
) -> list[RateTable]:
    """A table for each basis and grouping: over all rows, or within each value of the strata.

    `share` is the part of the audit's false-alarm rate that these tables divide between them.
    """
    counted = [
        (basis, by, within, counts)
        for basis, selection in selections.items()
        for by in groupings
        for within, counts in _count(selection, by, strata)
    ]
    tested = sum(np.count_nonzero(counts[:-1].any(axis=1)) > 1 for *_, counts in counted)
    return [_table(*item, share / max(tested, 1)) for item in counted]


def reference_group(selected: np.ndarray, applicants: np.ndarray) -> int:
    """The group with the highest rate, passing over tiny ones unless there is no other."""
    fit = (applicants >= MIN_REFERENCE) & ~_under_two_percent(applicants)
    fit |= applicants >= SURE_REFERENCE
    return int(np.lexsort((applicants, selected / applicants, fit))[-1])


def _under_two_percent(applicants: np.ndarray) -> np.ndarray:
    return 50 * applicants < applicants.sum()


def _count(
    selection: Selection, by: Grouping, strata: Sequence[Grouping]
) -> Iterator[tuple[Within | None, np.ndarray]]:
    """For each table, those not selected and selected in each group, unknown last: (groups, 2)."""
    keys, cells = by.codes * 3 + selection.states, 3 * (len(by.labels) + 1)
    if not strata:
        yield None, np.bincount(keys, minlength=cells).reshape(-1, 3)[:, 1:]
    for stratum in strata:
        size = cells * (len(stratum.labels) + 1)
        counts = np.bincount(stratum.codes * cells + keys, minlength=size)
        blocks = counts.reshape(-1, cells // 3, 3)[:-1, :, 1:]
        for (value,), block in zip(stratum.labels, blocks, strict=True):
            if block.any():
                yield Within(column=stratum.attributes[0], value=value), block


def _table(
    basis: Basis, by: Grouping, within: Within | None, counts: np.ndarray, share: float
) -> RateTable:
    present = np.flatnonzero(counts[:-1].any(axis=1))
    labels = [by.labels[position] for position in present]
    selected, applicants = counts[present, 1], counts[present].sum(axis=1)
    top = reference_group(selected, applicants) if labels else None
    return RateTable(
        basis=basis,
        attributes=by.attributes,
        within=within,
        unknown=int(counts[-1].sum()),
        reference=None if top is None else labels[top],
        groups=() if top is None else tuple(_rows(labels, selected, applicants, top, share)),
    )


def _rows(
    labels: list[tuple[str, ...]],
    selected: np.ndarray,
    applicants: np.ndarray,
    top: int,
    share: float,
) -> Iterator[GroupRate]:
    k, n = selected.tolist(), applicants.tolist()
    low, high = wilson(selected, applicants)
    limits = ratio_interval(selected / applicants, low, high, top) if k[top] else None
    rare = _under_two_percent(applicants)
    pairs = len(labels) * (len(labels) - 1) // 2
    for i, ahead in enumerate(clearest_ahead(selected, applicants).tolist()):
        p_value = 1.0 if i == top else fisher(k[i], n[i], k[top], n[top])
        adjusted = 1.0
        if ahead != i:
            clearest = p_value if ahead == top else fisher(k[i], n[i], k[ahead], n[ahead])
            adjusted = min(1.0, clearest * pairs / share)
        yield GroupRate(
            group=labels[i],
            applicants=n[i],
            selected=k[i],
            rate=k[i] / n[i],
            rate_interval=(low[i], high[i]),
            # Whole numbers up to the last step: in floats, (12/20) / (15/20) is under 0.8.
            impact_ratio=k[i] * n[top] / (n[i] * k[top]) if k[top] else None,
            under_four_fifths=5 * k[i] * n[top] < 4 * n[i] * k[top],
            ratio_interval=limits and (limits[0][i], limits[1][i]),
            p_value=p_value,
            adjusted_p_value=adjusted,
            compared_with=None if ahead == i else labels[ahead],
            significant=adjusted < ALPHA,
            small=n[i] < MIN_GROUP,
            under_two_percent=bool(rare[i]),
        )
