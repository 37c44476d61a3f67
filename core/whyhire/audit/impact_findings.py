"""The findings that come from tables of rates."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from whyhire.audit.records import Finding, Section
from whyhire.audit.sections import Basis, GroupRate, RateTable
from whyhire.audit.wording import group_name, listed, ratio, scope

FOUR_FIFTHS = Fraction(4, 5)
SLIGHT = 0.9
MOSTLY_UNKNOWN = 0.2

# For each basis: its section, what its table holds, and what the selected did.
_WORDS: dict[Basis, tuple[Section, str, str]] = {
    "outcome": ("impact", "recorded decisions", "candidates were selected"),
    "recommendation": ("impact", "the model's recommendations", "candidates are recommended"),
    "score": ("impact", "scores", "candidates score above the median"),
    "true_positive": ("errors", "the model's errors", "those selected are also recommended"),
    "recourse": ("recourse", "recourse", "those not recommended could become so"),
}


def table_findings(tables: Sequence[RateTable]) -> Iterator[Finding]:
    """A finding for each table with a significant gap, and one for all that may be chance."""
    told: set[tuple[object, ...]] = set()
    unsure: list[RateTable] = []
    for table in sorted(tables, key=lambda table: table.basis == "outcome"):
        finding = _significant(table)
        if finding is None:
            if table.within is None and any(row.under_four_fifths for row in table.groups):
                unsure.append(table)
            continue
        key = (table.attributes, table.within, finding.severity)
        if table.basis == "recommendation":
            told.add(key)
        if table.basis != "score" or key not in told:
            yield finding
    for basis in ("outcome", "recommendation", "score"):
        if of_basis := [table for table in unsure if table.basis == basis]:
            yield _unsure(of_basis)


def coverage_findings(tables: Sequence[RateTable]) -> Iterator[Finding]:
    """What keeps the whole pool's tables of one basis from showing a gap."""
    for table in tables:
        known = sum(row.applicants or 0 for row in table.groups)
        unknown, name = table.unknown or 0, scope(table.attributes)
        if len(table.attributes) > 1 or not known + unknown:
            continue
        if len(table.groups) < 2:
            title, text = f"No groups to compare by {name}", "Fewer than two groups are known."
        elif unknown > MOSTLY_UNKNOWN * (known + unknown):
            title = f"Many candidates' {name} is unknown"
            text = "Over a fifth are in no group, so the ratios may not hold for the whole pool."
        else:
            continue
        yield Finding(
            severity="medium", section="impact", title=title, text=text, attributes=table.attributes
        )
    rows = [row for table in tables for row in table.groups]
    if rows and not any(row.selected for row in rows):
        yield Finding(
            severity="medium",
            section="impact",
            title=f"No impact ratios in {_WORDS[tables[0].basis][1]}",
            text="Every group's rate is zero, so there is no highest rate to divide by.",
        )


def _significant(table: RateTable) -> Finding | None:
    rows = sorted((row for row in table.groups if row.significant), key=lambda row: row.rate or 0)
    if not rows:
        return None
    section, subject, did = _WORDS[table.basis]
    groups, worst = {row.group: row for row in table.groups}, rows[0]
    top, ahead = (groups[group or worst.group] for group in (table.reference, worst.compared_with))
    if top.small or _rate(top) <= _rate(worst):
        top = ahead
    times = _rate(worst) / _rate(top)
    name, other = group_name(worst.group), group_name(top.group)
    text = f"In the group {name}, {did} less often than in {other}."
    if not (worst.small or top.small):
        text = (
            f"In the group {name}, {did} at a rate of {worst.rate:.0%}, against "
            f"{top.rate:.0%} in {other}: a ratio of {ratio(float(times))}."
        )
    adverse = section == "impact" and times < FOUR_FIFTHS
    text += f" The gap{'' if ahead is top else ' to ' + group_name(ahead.group)} is statistically"
    text += " significant, and the ratio is under four fifths." if adverse else " significant."
    if others := [group_name(row.group) for row in rows[1:]]:
        text += f" Also significantly behind: {listed(others)}."
    kind = "Adverse impact" if adverse else "A gap"
    return Finding(
        severity="high" if adverse else "medium" if times < SLIGHT else "low",
        section=section,
        title=f"{kind} in {subject} by {scope(table.attributes, table.within)}",
        text=text,
        significant=True,
        basis=table.basis,
        attributes=table.attributes,
        within=table.within,
    )


def _rate(row: GroupRate) -> Fraction:
    return Fraction(row.selected or 0, row.applicants or 1)


def _unsure(tables: Sequence[RateTable]) -> Finding:
    rows = [row for table in tables for row in table.groups if row.under_four_fifths]
    rows.sort(key=lambda row: (row.small, row.impact_ratio))
    names = [*dict.fromkeys("small groups" if r.small else group_name(r.group) for r in rows)]
    return Finding(
        severity="low",
        section="impact",
        title=f"Ratios under four fifths in {_WORDS[tables[0].basis][1]} that may be chance",
        text=f"This concerns {listed(names, 6)}. With these numbers of candidates, chance "
        "could explain it. That does not show that there is no gap, so keep watching.",
        basis=tables[0].basis,
    )
