"""What a run found, for the terminal."""

from collections import Counter
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from whyhire.model.evaluation import Evaluation
from whyhire_service.records import Card, StoredAudit
from whyhire_service.results import CurrentResult

_FINDINGS_SHOWN = 5
_STATUSES = {
    "optimal": "have the proved-cheapest change",
    "found": "have a valid change, not proved cheapest",
    "none_exists": "cannot get there within the spec's limits",
    "not_found": "have none, because the search gave up",
}
console = Console(markup=False, highlight=False, emoji=False)


def _section(title: str, *lines: object) -> None:
    console.print(Text(f"\n{title}", style="bold"))
    for line in lines:
        console.print(
            Padding(line if isinstance(line, Table) else Text(str(line)), (0, 2), expand=False)
        )


def print_summary(card: Card, stored: StoredAudit | None, out: Path) -> None:
    if card.evaluation:
        _print_model(card.evaluation)
    table = pd.read_csv(out / "results.csv", usecols=["recommended", "advice_status"])
    statuses = Counter(table["advice_status"])
    _section(
        "Candidates",
        f"{len(table):,} scored, and {table['recommended'].sum():,} recommended "
        f"(a score of {card.threshold:.3f} or more).",
        *(f"{statuses[key]:,} {words}." for key, words in _STATUSES.items() if statuses[key]),
    )
    if stored:
        findings = stored.audit.findings
        lines = [f"{f.severity.capitalize()}: {f.title}" for f in findings[:_FINDINGS_SHOWN]]
        if len(findings) > len(lines):
            lines.append(f"And {len(findings) - len(lines)} more, in the report.")
        _section("Audit", *(lines or ["No finding. The report says what was and was not checked."]))


def _print_model(held_out: Evaluation) -> None:
    classes = Table("Outcome", "Precision", "Recall", "F1", "Rows", box=None, pad_edge=False)
    for name, s in (("Positive", held_out.positive), ("Negative", held_out.negative)):
        precision = "none" if s.precision is None else f"{s.precision:.3f}"
        classes.add_row(name, precision, f"{s.recall:.3f}", f"{s.f1:.3f}", f"{s.support:,}")
    _section(
        "Model",
        f"Trained on {held_out.trained_on:,} outcomes and tested on {held_out.held_out:,} others.",
        f"Accuracy {held_out.accuracy:.3f}, ROC AUC {held_out.roc_auc:.3f}, "
        f"Brier score {held_out.brier:.3f}.",
        classes,
    )


def print_candidate(current: CurrentResult) -> None:
    result, why = current.result, current.reasons
    verdict = "Recommended" if result.recommended else "Not recommended"
    _section(
        f"Candidate {current.candidate.id}",
        f"{verdict}: a score of {100 * result.score:.1f} out of 100, "
        f"where {100 * result.threshold:.1f} is needed.",
    )
    for title, factors in (("What helped", why.top_for), ("What held them back", why.top_against)):
        if factors:
            _section(title, *(f"- {factor.sentence}" for factor in factors))
    if (advice := result.advice) and advice.changes:
        _section(
            "What would change the result",
            *(f"- {sentence}" for sentence in advice.sentences),
            f"The score would then be {100 * advice.score:.1f}.",
            *(
                f"That would still be enough after about {survival:.0%} of retrainings."
                for survival in [advice.survival]
                if survival is not None
            ),
        )


def print_outputs(pool_name: str, out: Path) -> None:
    console.print(Text("\nOutputs", style="bold"))
    for line in (
        f"{out / 'results.csv'}: each candidate's score, reasons and advice",
        f"{out / 'report.html'}: the fairness audit",
        f"The pool {pool_name} stays in the database until `whyhire pools delete {pool_name}`.",
    ):
        console.print(f"  {line}", soft_wrap=True)
