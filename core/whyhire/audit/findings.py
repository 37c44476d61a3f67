"""An audit's figures in plain words."""

from collections.abc import Iterable, Iterator

from whyhire.audit.impact_findings import coverage_findings, table_findings
from whyhire.audit.records import Audit, Finding
from whyhire.audit.sections import Gap, Proxy, RecourseTable
from whyhire.audit.wording import group_name, listed, ratio, scope
from whyhire.grouping import MIN_GROUP

MATERIAL_SHARE = 0.2
DEARER = 1.25


def add_findings(audit: Audit) -> Audit:
    # How severe a proxy is depends on what the tables show.
    audit = audit.with_findings((*_no_skill(audit), *_swaps(audit), *table_findings(audit.tables)))
    return audit.with_findings(_others(audit))


def _no_skill(audit: Audit) -> Iterator[Finding]:
    evaluation = audit.model and audit.model.evaluation
    if evaluation and evaluation.beats_base_rate is False:
        yield Finding(
            severity="high",
            section="evaluation",
            title="The model is not shown to beat the base rate",
            text="On decisions that it did not train on, it does not rank candidates clearly "
            "better than chance. Its scores, reasons and advice may be noise.",
        )


def _others(audit: Audit) -> Iterator[Finding]:
    if not audit.tables:
        title = "No groups were audited"
        yield Finding(severity="medium", section="impact", title=title, text=audit.notes["impact"])
    yield from _proxies(audit)
    yield from coverage_findings(audit.overall())
    yield from _broadest(table_findings([table.true_positives for table in audit.errors]))
    yield from _broadest(table_findings([table.reachable for table in audit.recourse]))
    yield from _broadest(finding for table in audit.recourse for finding in _costs(table))
    yield from _drift(audit)


def _broadest(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Leave out a finding by sex and race that follows one by either alone."""
    told: set[str] = set()
    for finding in findings:
        if told.isdisjoint(finding.attributes):
            yield finding
        told.update(finding.attributes)


def _proxies(audit: Audit) -> Iterator[Finding]:
    for feature in audit.flagged_proxies:
        revealed = [p for p in audit.proxies if p.flagged and p.feature == feature]
        attributes = tuple(proxy.attribute for proxy in revealed)
        text = " ".join(map(_reveals, revealed))
        behind = [
            gap
            for gap in _significant_gaps(audit)
            if len(gap.attributes) == 1
            and gap.attributes[0] in attributes
            and gap.parts.get(feature, 0) / gap.gap >= MATERIAL_SHARE
        ]
        if behind:
            gap = min(behind, key=lambda gap: gap.gap)
            share = gap.parts[feature] / gap.gap
            text += (
                f" It accounts for {f'{share:.0%}' if share < 1 else 'all'} of the gap in the "
                f"model's log-odds between {group_name(gap.group)} and {group_name(gap.reference)}."
            )
        elif audit.gaps:
            text += " It accounts for under a fifth of any significant gap in the whole pool."
        adverse = {finding.attributes for finding in audit.adverse_impact}
        yield Finding(
            severity="high" if any(gap.attributes in adverse for gap in behind) else "medium",
            section="proxies",
            title=f"“{audit.label(feature)}” is a proxy for {scope(attributes)}",
            text=text,
            attributes=attributes,
            feature=feature,
        )


def _reveals(proxy: Proxy) -> str:
    subject = f"The tag “{proxy.tag}”" if proxy.tag else "This feature"
    return (
        f"{subject} alone helps to tell the group {proxy.group} from the rest (AUC "
        f"{proxy.auc:.2f}, where 0.5 is a guess; correlation {proxy.correlation:.2f})."
    )


def _significant_gaps(audit: Audit) -> list[Gap]:
    behind = {
        (table.attributes, row.group)
        for table in (*audit.overall("recommendation"), *audit.overall("score"))
        for row in table.groups
        if row.significant
    }
    return [gap for gap in audit.gaps if gap.gap < 0 and (gap.attributes, gap.group) in behind]


def _costs(table: RecourseTable) -> Iterator[Finding]:
    measured = {row.group for row in table.reachable.groups if (row.selected or 0) >= MIN_GROUP}
    costs = sorted(
        (cost.mean_cost, cost.cost_interval, group_name(cost.group))
        for cost in table.costs
        if cost.group in measured and cost.mean_cost and cost.cost_interval
    )
    if not costs:
        return
    (least, (_, ceiling), cheapest), attributes = costs[0], table.reachable.attributes
    if dearer := [c for c in reversed(costs) if c[0] >= DEARER * least and c[1][0] > ceiling]:
        times = listed([f"{name} ({mean / least:.1f} times)" for mean, _, name in dearer])
        yield Finding(
            severity="low",
            section="recourse",
            title=f"The cost of reaching a recommendation differs by {scope(attributes)}",
            text=f"The mean cost is lowest in the group {cheapest}, and higher in {times}.",
            attributes=attributes,
        )


def _swaps(audit: Audit) -> Iterator[Finding]:
    swaps = {swap.attribute: swap for swap in audit.swaps}
    for attribute in audit.model.protected_inputs if audit.model else ():
        text = "A model that takes a protected attribute cannot go live."
        if swap := swaps.get(attribute):
            text = (
                f"Changing it alone moves a score by {100 * swap.mean_move:.1f} points on average "
                f"and {100 * swap.largest_move:.1f} at most, and changes the recommendation for "
                f"{swap.flipped:.1%} of candidates. {text}"
            )
        title = f"The model takes {scope([attribute])} as an input"
        yield Finding(
            severity="high", section="swaps", title=title, text=text, attributes=(attribute,)
        )


def _drift(audit: Audit) -> Iterator[Finding]:
    for drift in audit.drift:
        since = "training" if drift.since == "training" else "the last audit"
        moved = [
            "the score" if shift.feature is None else f"“{audit.label(shift.feature)}”"
            for shift in drift.shifts
            if shift.flagged
        ]
        if moved:
            yield Finding(
                severity="medium",
                section="drift",
                title=f"The candidates have changed since {since}",
                text=f"There is a marked shift in {listed(moved, 6)}. Check that the data is "
                "recorded as it was before, and that the model still suits these candidates.",
            )
        fallen = [
            f"{group_name(shift.group)} from {ratio(shift.before)} to {ratio(shift.now)}"
            for shift in drift.ratios
            if shift.flagged
        ]
        if fallen:
            yield Finding(
                severity="medium",
                section="drift",
                title=f"Impact ratios have fallen since {since}",
                text=f"The ratio fell for {listed(fallen)}.",
            )
