"""Who, of those not recommended, can reach a recommendation at all, and at what cost."""

from collections.abc import Sequence

import numpy as np

from whyhire.advice.records import Advice
from whyhire.audit.sections import GroupCost, RecourseTable
from whyhire.audit.statistics import Z
from whyhire.audit.tables import Selection, rate_tables
from whyhire.grouping import Grouping


def recourse_tables(
    advice: Sequence[Advice], groupings: Sequence[Grouping], share: float
) -> list[RecourseTable]:
    statuses = np.array([item.status for item in advice])
    costs = np.array([item.cost for item in advice], np.float64)
    reached = np.isin(statuses, ("optimal", "found"))
    gave_up = np.isin(statuses, ("not_found", "needs_information"))
    tables = rate_tables({"recourse": Selection.of(reached, ~gave_up)}, groupings, (), share)
    return [
        RecourseTable(
            reachable=table,
            costs=tuple(
                _cost(label, costs[reached & (by.codes == i)], int(undetermined))
                for i, (label, size, undetermined) in enumerate(
                    zip(by.labels, by.count(), by.count(gave_up), strict=True)
                )
                if size
            ),
        )
        for by, table in zip(groupings, tables, strict=True)
    ]


def _cost(group: tuple[str, ...], costs: np.ndarray, undetermined: int) -> GroupCost:
    mean = costs.mean() if len(costs) else None
    interval = None
    if mean is not None and len(costs) > 1:
        reach = Z * costs.std(ddof=1) / np.sqrt(len(costs))
        interval = (max(mean - reach, 0.0), mean + reach)
    return GroupCost(
        group=group,
        undetermined=undetermined,
        median_cost=None if mean is None else float(np.median(costs)),
        mean_cost=mean,
        cost_interval=interval,
    )
