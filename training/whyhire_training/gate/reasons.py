"""From the gate's paired figures to its verdict, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from whyhire.audit.verdict import HoldReason, Paired, Verdict
from whyhire.audit.wording import group_name, listed, ratio, scope
from whyhire.grouping import MIN_GROUP

MIN_OUTCOMES = 100
MIN_PER_CLASS = 20
NEXT_TO_NONE = 0.01  # of the share that people selected, or rejected

Reason = tuple[HoldReason, str]


def decide(
    figures: list[Paired],
    labels: np.ndarray,
    share: float,
    audited: Sequence[tuple[str, ...]],
    already: Sequence[Reason],
) -> Verdict:
    """`labels` are the outcomes compared, and `share` is how many the challenger recommends.

    `already` has the reasons to hold it that needed no comparison.
    """
    reasons = [
        *already,
        *_degenerate(share, labels),
        *_failures(figures),
        *_too_thin(labels, figures, bool(audited)),
    ]
    verdict = held(reasons) if reasons else Verdict(promote=True, reasons=_proved(figures, audited))
    shown = tuple(f for f in figures if _headline(f) or f.standing != "no_worse")
    return verdict.model_copy(
        update={"outcomes_compared": len(labels), "recommended": share, "figures": shown}
    )


def held(reasons: Sequence[Reason]) -> Verdict:
    holds, words = zip(*reasons, strict=True)
    return Verdict(promote=False, holds=tuple(dict.fromkeys(holds)), reasons=words)


def enough(labels: np.ndarray) -> bool:
    return len(labels) >= MIN_OUTCOMES and min(labels.sum(), (~labels).sum()) >= MIN_PER_CLASS


def _headline(figure: Paired) -> bool:
    return figure.against == "live" and figure.within is None


def _degenerate(share: float, labels: np.ndarray) -> Iterator[Reason]:
    selected = labels.mean() if len(labels) else 0.5
    if share <= NEXT_TO_NONE * selected:
        yield "nobody", f"It recommends nobody, or next to nobody ({share:.1%})."
    elif 1 - share <= NEXT_TO_NONE * (1 - selected):
        yield "everybody", f"It recommends everybody, or next to everybody ({share:.1%})."


def _too_thin(labels: np.ndarray, figures: list[Paired], has_groups: bool) -> Iterator[Reason]:
    if not enough(labels):
        need = f"{MIN_OUTCOMES}, with {MIN_PER_CLASS} of each class"
        seen = f"{labels.sum():,} positive and {(~labels).sum():,} negative outcomes"
        yield "thin", f"The evidence is too thin: {seen} are held out, and the gate needs {need}."
    elif has_groups and not any(
        f.group and _headline(f) and (f.margin or f.standing == "worse") for f in figures
    ):
        yield "thin", "The evidence is too thin: no two groups are large enough to compare."


def _failures(figures: list[Paired]) -> Iterator[Reason]:
    """For each kind of failure, its worst case."""
    worst: dict[tuple[str, str], Paired] = {}
    for f in sorted(figures, key=lambda f: (f.against == "live", f.bound - (f.margin or 0))):
        if f.standing != "no_worse":
            worst[f.standing, f.figure] = f
    for _, f in sorted(worst.items(), reverse=True):
        other = "the live model" if f.against == "live" else "an earlier live model"
        if f.figure == "log_loss":
            name, values = "log loss", f"{f.challenger:.4f}, against {f.other:.4f} for {other}"
        else:
            name = f"impact ratio for {group_name(f.group)} (by {scope(f.attributes, f.within)})"
            values = f"{ratio(f.challenger)}, against {ratio(f.other)} for {other}"
        if f.standing == "worse":
            hold: HoldReason = "worse" if f.figure == "log_loss" else "biased"
            yield hold, f"Its {name} is worse: {values}."
        else:
            doubt = f"it could be worse by {f.bound:.3f}, and the margin is {f.margin:.3f}"
            yield "thin", f"The evidence is too thin on its {name}. It is {values}, but {doubt}."


def _proved(figures: list[Paired], audited: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    loss, *ratios = [f for f in figures if _headline(f)]
    reasons = [
        f"Its log loss is no worse, within a margin of {loss.margin:.4f}: "
        f"{loss.challenger:.4f}, against {loss.other:.4f} for the live model."
    ]
    if margins := sorted({f"{f.margin:.2f}" for f in ratios if f.margin}):
        span = " to ".join(dict.fromkeys((margins[0], margins[-1])))
        reasons.append(
            f"The impact ratios of the large groups are no worse, within a margin of {span}, "
            f"and no other group of {MIN_GROUP} or more is clearly worse off."
        )
    proved = {f.attributes for f in ratios if f.margin}
    if unproved := [scope(attributes) for attributes in audited if attributes not in proved]:
        reasons.append(f"The groups by {listed(unproved)} are too small to prove anything.")
    if not audited:
        reasons.append("No impact ratio was compared, because there is no protected attribute.")
    return tuple(reasons)
