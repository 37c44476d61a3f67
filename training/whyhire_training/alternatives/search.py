"""The search for a less discriminatory model.

Each model tried leaves out features that carry a gap between groups. None sees a protected
attribute, and each has one threshold for everyone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whyhire.audit.records import Audit, Finding
from whyhire.audit.rows import held_out_of, outcomes, score_all
from whyhire.audit.sampling import sample
from whyhire.audit.sections import Alternative, LowestRatio, RateTable
from whyhire.audit.tables import Selection, rate_tables
from whyhire.audit.wording import listed, ratio
from whyhire.errors import TrainingError
from whyhire.grouping import groupings, strata
from whyhire.model.model import Model
from whyhire.spec import Protected, Spec
from whyhire_training.evaluating.auc import roc_auc
from whyhire_training.evaluating.losses import row_losses
from whyhire_training.pipeline import train

SUSPECTS = 3
MOST_TRAINED_ON = 100_000
FAIRER_BY = 0.05
MIN_KEPT = 0.7  # of the audited model's AUC above 0.5, and of the share that it recommends


@dataclass(frozen=True, eq=False)
class Trial:
    row: Alternative
    model: Model


def search_alternatives(
    table: pd.DataFrame, model: Model, audit: Audit, seed: int = 0
) -> list[Trial]:
    """The audited model, then each model tried. Empty if the audit found no adverse impact.

    Accuracy is measured on held-out outcomes, and impact ratios on the whole pool, as in the
    audit. A model found here has no durable advice: train its spec again before it goes live.
    """
    if not audit.adverse_impact:
        return []
    decided, accepted = outcomes(table, model.spec)
    test = decided & held_out_of(model, table)
    if len(np.unique(accepted[test])) < 2:
        return []
    # Without ids, another set of features holds out other rows, so these must be withheld here.
    offered = np.flatnonzero(decided if model.spec.id else decided & ~test)
    history = table.iloc[offered[sample(len(offered), MOST_TRAINED_ON, seed)]]
    current = _measure(model, (), table, audit, test, accepted)
    trials = [Trial(current, model)]
    for left_out in _plans(model, audit):
        try:
            other = train(history, _without(model.spec, left_out), seed, gan=False, durable=False)
        except TrainingError:
            continue
        row = _measure(other, left_out, table, audit, test, accepted)
        better = _less_discriminatory(row, current)
        trials.append(Trial(row.model_copy(update={"less_discriminatory": better}), other))
    return trials


def best_trial(trials: Sequence[Trial]) -> Trial | None:
    """The most accurate of the less discriminatory models that are about as fair as the fairest."""
    found = [trial for trial in trials if trial.row.less_discriminatory]
    fairest = max((trial.row.impact_ratio or 0 for trial in found), default=0)
    near = [trial for trial in found if (trial.row.impact_ratio or 0) > fairest - FAIRER_BY]
    return min(near, key=lambda trial: trial.row.log_loss, default=None)


def with_alternatives(audit: Audit, trials: Sequence[Trial]) -> Audit:
    """The audit with the search's rows and what it found."""
    if not trials:
        return audit
    current, best = trials[0].row, best_trial(trials)
    if best is None:
        title = "No less discriminatory model was found"
        text = (
            f"Other models tried: {len(trials) - 1}. None raised the lowest impact ratio by "
            f"{FAIRER_BY} and kept most of the accuracy. Review the decisions that it learnt from."
        )
    else:
        title = "A less discriminatory model exists"
        names = listed([f"“{audit.label(name)}”" for name in best.row.left_out])
        text = (
            f"Without {names}, the lowest impact ratio goes from "
            f"{ratio(current.impact_ratio or 0)} to {ratio(best.row.impact_ratio or 0)}, and "
            f"agreement with recorded decisions from {current.accuracy:.1%} to "
            f"{best.row.accuracy:.1%} (AUC {current.roc_auc:.3f} to {best.row.roc_auc:.3f})."
        )
    finding = Finding(
        severity="high" if best else "medium", section="alternatives", title=title, text=text
    )
    rows = tuple(trial.row for trial in trials)
    return audit.model_copy(update={"alternatives": rows}).with_findings([finding])


def _less_discriminatory(row: Alternative, current: Alternative) -> bool:
    """Fairer where the audit found a gap, without a wider gap elsewhere, and still of use."""
    new, old = (min((r.impact_ratio for r in a.ratios), default=0) for a in (row, current))
    return (
        (row.impact_ratio or 0) >= (current.impact_ratio or 0) + FAIRER_BY
        and new >= old - FAIRER_BY
        and row.recommended >= MIN_KEPT * current.recommended
        and row.roc_auc - 0.5 >= MIN_KEPT * (current.roc_auc - 0.5)
    )


def _plans(model: Model, audit: Audit) -> list[tuple[str, ...]]:
    """All the proxies, then the features that carry most of the gap: alone, and together."""
    adverse = {finding.attributes for finding in audit.adverse_impact}
    widest = [
        min(gaps, key=lambda gap: gap.gap)
        for attributes in sorted(adverse)
        if (gaps := [gap for gap in audit.gaps if gap.attributes == attributes])
    ]
    blame = sorted((part, name) for gap in widest for name, part in gap.parts.items() if part < 0)
    carriers = [*dict.fromkeys(name for _, name in blame if name in model.spec.features)][:SUSPECTS]
    # A gap that shows only within a column's values is one that this column lets the model learn.
    columns = _columns(audit)
    proxies = audit.flagged_proxies
    plans = [
        model.protected_inputs,
        proxies,
        *([name] for name in (*proxies[:SUSPECTS], *carriers, *columns)),
        [*proxies, *columns],
        [*proxies, *carriers],
    ]
    known = (*model.protected_inputs, *model.spec.features)
    ordered = (
        tuple(name for name in known if name in plan or name in model.protected_inputs)
        for plan in plans
    )
    return [plan for plan in dict.fromkeys(ordered) if 0 < len(plan) < len(known)]


def _columns(audit: Audit) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f.within.column for f in audit.adverse_impact if f.within))


def _without(spec: Spec, left_out: Sequence[str]) -> Spec:
    kept = {name: feature for name, feature in spec.features.items() if name not in left_out}
    return spec.model_copy(update={"features": kept})


def _measure(
    model: Model,
    left_out: tuple[str, ...],
    table: pd.DataFrame,
    audit: Audit,
    test: np.ndarray,
    accepted: np.ndarray,
) -> Alternative:
    scores = score_all(model, table)
    recommended = scores >= model.threshold
    # The audit's groups, since the pool's spec may have changed since the model was trained.
    protected = {name: Protected(kind=kind) for name, kind in audit.kinds.items()}
    spec = model.spec.model_copy(update={"protected": protected, "audit_by": _columns(audit)})
    groups, selection = groupings(table, spec), Selection.of(recommended)
    tables = rate_tables({"recommendation": selection}, groups)
    if within := strata(table, spec):
        tables += rate_tables({"recommendation": selection}, groups, within)
    adverse = {(finding.attributes, finding.within) for finding in audit.adverse_impact}
    watched = (t for t in tables if t.within is None or (t.attributes, t.within) in adverse)
    ratios = [found for found in map(_lowest, watched) if found]
    at_issue = [r.impact_ratio for r in ratios if (r.attributes, r.within) in adverse]
    return Alternative(
        left_out=left_out,
        accuracy=(recommended == accepted)[test].mean(),
        roc_auc=roc_auc(scores[test], accepted[test]),
        log_loss=row_losses(scores[test], accepted[test]).mean(),
        recommended=recommended.mean(),
        impact_ratio=min(at_issue, default=None),
        ratios=tuple(ratios),
    )


def _lowest(table: RateTable) -> LowestRatio | None:
    rates = sorted((row.rate or 0.0, row.group) for row in table.groups if not row.small)
    if len(rates) < 2 or not rates[-1][0]:
        return None
    (lowest, group), (highest, _) = rates[0], rates[-1]
    return LowestRatio(
        attributes=table.attributes,
        within=table.within,
        group=group,
        impact_ratio=round(lowest / highest, 3),
    )
