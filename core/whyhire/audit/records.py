"""An audit as it is stored and shown. Importing this loads no model code."""

from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Literal, Self, get_args

from whyhire.audit.sections import (
    Alternative,
    Basis,
    Drift,
    ErrorTable,
    Gap,
    GroupRate,
    ModelSummary,
    Proxy,
    RateTable,
    RecourseTable,
    Swap,
    Within,
)
from whyhire.audit.verdict import Verdict
from whyhire.errors import RequestError
from whyhire.model.reference import Reference
from whyhire.records import Record

AUDIT_VERSION = 1

Severity = Literal["high", "medium", "low"]
Section = Literal[
    "evaluation",
    "impact",
    "errors",
    "proxies",
    "gaps",
    "recourse",
    "swaps",
    "drift",
    "alternatives",
]


class Finding(Record):
    """Its words hold no count, and no figure for a small group, so that any role may read them."""

    severity: Severity
    section: Section
    title: str
    text: str
    significant: bool = False
    basis: Basis | None = None
    attributes: tuple[str, ...] = ()
    within: Within | None = None
    feature: str | None = None


class Audit(Record):
    version: int = AUDIT_VERSION
    pool: str
    when: date
    source: str
    first_used: date | None = None
    seed: int = 0
    counts_withheld: bool = False
    candidates: int
    decided: int
    automatic: int = 0  # of those decisions, the ones that no person made
    outcomes_with_score_in_view: int | None = None
    median_score: float | None = None
    model: ModelSummary | None = None
    findings: tuple[Finding, ...] = ()
    notes: Mapping[Section, str] = {}  # why a section is empty, or how its rows were chosen
    labels: Mapping[str, str] = {}  # of the features
    kinds: Mapping[str, Literal["sex", "race", "age", "other"]] = {}  # of the protected attributes
    tables: tuple[RateTable, ...] = ()
    errors: tuple[ErrorTable, ...] = ()
    proxies: tuple[Proxy, ...] = ()
    gaps: tuple[Gap, ...] = ()
    recourse: tuple[RecourseTable, ...] = ()
    swaps: tuple[Swap, ...] = ()
    drift: tuple[Drift, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    verdict: Verdict | None = None
    population: Reference | None = None  # what the next audit measures drift from

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read an `audit.json`."""
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except (OSError, ValueError):
            raise RequestError(
                f"Cannot read {path} as an audit. Give an audit.json from this release or earlier."
            ) from None

    @property
    def flagged_proxies(self) -> list[str]:
        """The features that reveal a protected attribute, strongest first."""
        return list(dict.fromkeys(proxy.feature for proxy in self.proxies if proxy.flagged))

    @property
    def adverse_impact(self) -> list[Finding]:
        """The significant gaps under four fifths in the model's recommendations or scores."""
        return [
            finding
            for finding in self.findings
            if finding.severity == "high" and finding.basis in ("recommendation", "score")
        ]

    def overall(self, basis: Basis | None = None) -> list[RateTable]:
        """The whole pool's tables: by default of recommendations, else scores, else outcomes."""
        present = {table.basis for table in self.tables}
        order: tuple[Basis, ...] = ("recommendation", "score", "outcome")
        basis = basis or next((b for b in order if b in present), None)
        return [table for table in self.tables if table.basis == basis and table.within is None]

    def label(self, column: str) -> str:
        return self.labels.get(column, column)

    def with_findings(self, findings: Iterable[Finding]) -> Self:
        """The audit with more findings, the most severe first."""
        ranked = sorted(
            (*self.findings, *findings), key=lambda f: get_args(Severity).index(f.severity)
        )
        return self.model_copy(update={"findings": tuple(ranked)})

    def with_context(
        self, verdict: Verdict | None = None, outcomes_with_score_in_view: int | None = None
    ) -> Self:
        """The audit with what only the service knows about its model."""
        given = {"verdict": verdict, "outcomes_with_score_in_view": outcomes_with_score_in_view}
        return self.model_copy(update={k: v for k, v in given.items() if v is not None})

    def redacted(self) -> Self:
        """The audit for a role that may not see the counts of small groups.

        Hiding only those counts would leave them a subtraction away, and an interval, a p-value or
        an unrounded rate gives a count back. So every group's counts go, with all of those, and
        small groups go whole: in a small office, even a group's name points at a person.
        """
        withheld = ("errors", "recourse")
        return self.model_copy(
            update=dict.fromkeys(withheld, ())
            | {
                "counts_withheld": True,
                "notes": {**self.notes}
                | dict.fromkeys(withheld, "Shown to auditors and admins only."),
                "tables": tuple(map(_redact_table, self.tables)),
                "population": None,
            }
        )


def _redact_table(table: RateTable) -> RateTable:
    shown = [row for row in table.groups if not row.small]
    # A rate over its ratio is the reference's rate, which must not be a small group's.
    reference = next((row.group for row in shown if row.group == table.reference), None)
    groups = []
    for row in shown:
        ratio = row.impact_ratio if reference else None
        under = ratio is not None and row.under_four_fifths
        groups.append(
            GroupRate(
                group=row.group,
                rate=row.rate and round(row.rate, 2),
                impact_ratio=ratio and round(min(ratio, 0.79) if under else ratio, 2),
                significant=row.significant,
                under_four_fifths=under,
            )
        )
    hidden = {"unknown": None, "reference": reference, "groups": tuple(groups)}
    return table.model_copy(update=hidden)
