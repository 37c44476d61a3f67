"""What a run found, for the terminal."""

from collections import Counter
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from whyhire.advice.records import Advice
from whyhire.audit.records import Audit
from whyhire.model.evaluation import Evaluation
from whyhire_service.results import CurrentResult

_FINDINGS_SHOWN = 5
_STATUSES = {
    "optimal": "Given the proved-cheapest change for the score that it aims at",
    "found": "Given a valid change, not proved cheapest",
    "needs_information": "Asked for a missing value that could change the result",
    "none_exists": "No change passes, within the limits and what comparable accepted candidates "
    "have",
    "not_found": "No change was found, though one may exist",
}
console = Console(markup=False, highlight=False, emoji=False)


def _section(title: str, *lines: object) -> None:
    console.print(Text(f"\n{title}", style="bold"))
    for line in lines:
        console.print(
            Padding(line if isinstance(line, Table) else Text(str(line)), (0, 2), expand=False)
        )


def print_scores(results: Path, threshold: float) -> None:
    read = ["recommended", "advice_status", "advice", "decisive_blanks"]
    table = pd.read_csv(results, usecols=read)
    status = table["advice_status"]
    # Where nothing can be changed at all, the advice's own note says so.
    noted = status.isin(["none_exists", "not_found"]) & table["advice"].notna()
    statuses = Counter(status[~noted])
    lines = [f"{words}: {statuses[key]:,}." for key, words in _STATUSES.items() if statuses[key]]
    lines += [f"No advice for {n:,}. {note}" for note, n in Counter(table["advice"][noted]).items()]
    if unsure := (table["decisive_blanks"].dropna() != "[]").sum():
        lines.append(f"A missing value could change the recommendation for {unsure:,}.")
    _section(
        "Candidates",
        f"{len(table):,} scored, and {table['recommended'].sum():,} recommended "
        f"(a score of {threshold:.3f} or more).",
        *lines,
    )


def print_findings(audit: Audit) -> None:
    lines = [f"{f.severity.capitalize()}: {f.title}" for f in audit.findings[:_FINDINGS_SHOWN]]
    if len(audit.findings) > len(lines):
        lines.append(f"And {len(audit.findings) - len(lines)} more, in the report.")
    _section("Audit", *(lines or ["No finding. The report says what was and was not checked."]))


def print_evaluation(held_out: Evaluation) -> None:
    classes = Table("Outcome", "Precision", "Recall", "F1", "Rows", box=None, pad_edge=False)
    for name, s in (("Positive", held_out.positive), ("Negative", held_out.negative)):
        precision = "none" if s.precision is None else f"{s.precision:.3f}"
        classes.add_row(name, precision, f"{s.recall:.3f}", f"{s.f1:.3f}", f"{s.support:,}")
    _section(
        "Model",
        *held_out.verdict,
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
        *filter(None, [current.blanks_warning]),
    )
    for title, factors in (("What helped", why.top_for), ("What held them back", why.top_against)):
        if factors:
            _section(title, *(f"- {factor.sentence}" for factor in factors))
    if (advice := result.advice) is None or result.recommended:
        return
    if not advice.changes:
        words = [*advice.sentences, *advice.notes] or [f"{_STATUSES[advice.status]}."]
        _section("Advice", *words)
        return
    for option in filter(None, (advice.least, advice)):
        _print_change(option)


def _print_change(advice: Advice) -> None:
    lines = [f"- {sentence}" for sentence in advice.sentences]
    lines.append(f"The score would then be {100 * advice.score:.1f}.")
    if advice.survival is not None:
        lines.append(
            f"That would still be enough after about {advice.survival:.0%} of retrainings."
        )
    _section(advice.title, *lines, *advice.notes)


def print_outputs(pool_name: str, out: Path) -> None:
    console.print(Text("\nOutputs", style="bold"))
    for line in (
        f"{out / 'results.csv'}: each candidate's score, reasons and advice",
        f"{out / 'report.html'}: the model's evaluation and the fairness audit",
        f"The pool {pool_name} stays in the database until `whyhire pools delete {pool_name}`.",
    ):
        console.print(f"  {line}", soft_wrap=True)
