"""Whether a challenger may replace the live model."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from whyhire.audit.grouping import MIN_GROUP, Grouping, groupings, strata
from whyhire.audit.run import outcomes, score_all
from whyhire.audit.sampling import sample
from whyhire.audit.sections import Within
from whyhire.audit.verdict import Hold, Paired, Verdict
from whyhire.audit.wording import group_name, listed, ratio, scope
from whyhire.errors import IntakeError
from whyhire.model.holdout import held_out
from whyhire.model.model import Model
from whyhire_training.paired import Pairing

MIN_OUTCOMES = 100
MIN_PER_CLASS = 20
MOST_COMPARED = 200_000
NEXT_TO_NONE = 0.01  # of the share that people selected, or rejected

Reason = tuple[Hold, str]


def judge(
    challenger: Model,
    live: Model | None,
    anchors: Sequence[Model],
    table: pd.DataFrame,
    advised: pd.DataFrame | None = None,
    seed: int = 0,
) -> Verdict:
    """Compare the models on the rows of `table` that neither trained on.

    `anchors` are the models that were live before `live`, back to the pool's first or to the last
    one that a person chose. `advised` holds profiles with the advice that they were given applied.
    With no live model, the challenger is the pool's first and goes live.
    """
    if challenger.protected_inputs:
        names = scope(challenger.protected_inputs)
        return _held([("protected", f"It takes {names} as an input, so it cannot go live.")])
    if live is None:
        return Verdict(promote=True, reasons=("It is the pool's first model.",))
    try:
        verdict = _compare(challenger, live, anchors, table, seed)
        if advised is None or not len(advised):
            return verdict
        passing = score_all(challenger, advised) >= challenger.threshold
    except IntakeError as error:
        return _held([("incomparable", f"The models cannot score the same candidates. {error}")])
    return verdict.model_copy(
        update={"advice_checked": len(advised), "advice_still_passing": float(passing.mean())}
    )


def _compare(
    challenger: Model, live: Model, anchors: Sequence[Model], table: pd.DataFrame, seed: int
) -> Verdict:
    spec = challenger.spec
    decided, _ = outcomes(table, spec)
    unseen = np.flatnonzero(~decided | _held_out_of(table, [challenger, live]))
    # Candidates with no decision say nothing of log loss, so they must not crowd out the others.
    kept = [unseen[decided[unseen] == side] for side in (True, False)]
    rows = table.iloc[np.concatenate([at[sample(len(at), MOST_COMPARED, seed)] for at in kept])]
    decided, accepted = outcomes(rows, spec)
    if not len(rows):
        return _held([("thin", "There is no candidate whom neither model trained on.")])
    scores = score_all(challenger, rows)
    recommended = scores >= challenger.threshold
    reasons = list(_degenerate(recommended.mean(), accepted[decided]))

    # A new spec does not escape the gate by dropping an attribute.
    audited = spec.model_copy(update={"protected": live.spec.protected | spec.protected})
    groups = groupings(rows, audited)
    figures, rng, skipped = [], np.random.default_rng(seed), 0
    for other in (live, *anchors):
        try:
            others = score_all(other, rows)
        except IntakeError:
            if other is live:
                raise
            skipped += 1
            continue
        fair = ~decided | _held_out_of(rows, [other])
        scopes = list(_scopes(groups, strata(rows, spec), fair))
        tests = 1 + sum(np.count_nonzero(by.count() >= MIN_GROUP) for _, by, _ in scopes)
        pairing = (
            Pairing("live", tests, rng)
            if other is live and not figures
            else Pairing("earlier", tests * len(anchors), rng)
        )
        judged = decided & fair
        if _enough(accepted[judged]):
            figures.append(pairing.log_loss(scores[judged], others[judged], accepted[judged]))
        for at, by, within in scopes:
            figures += pairing.ratios(recommended[at], others[at] >= other.threshold, by, within)

    reasons += _failures(figures)
    reasons += _too_thin(accepted[decided], figures, bool(audited.protected))
    verdict = _held(reasons) if reasons else Verdict(promote=True, reasons=_proved(figures, groups))
    lost = ("An earlier model was left out, because the table lacks its features.",) * bool(skipped)
    return verdict.model_copy(
        update={
            "reasons": verdict.reasons + lost,
            "outcomes_compared": int(decided.sum()),
            "candidates_compared": len(rows),
            "recommended": float(recommended.mean()),
            "figures": tuple(
                f for f in figures if f.standing != "no_worse" or (f.against, f.within) == _SHOWN
            ),
        }
    )


_SHOWN = ("live", None)


def _held_out_of(table: pd.DataFrame, models: Sequence[Model]) -> np.ndarray:
    """Without ids, the held-out rows depend on which features a spec has."""
    specs = {model.spec.id or tuple(sorted(model.spec.features)): model.spec for model in models}
    for spec in specs.values():
        if absent := [name for name in spec.features if name not in table]:
            raise IntakeError(f"The table has no column {absent[0]!r}, which one of them needs.")
    return np.all([held_out(table, spec) for spec in specs.values()], axis=0)


def _scopes(
    groups: list[Grouping], within: list[Grouping], fair: np.ndarray
) -> Iterator[tuple[np.ndarray, Grouping, Within | None]]:
    parts: list[tuple[np.ndarray, Within | None]] = [(np.flatnonzero(fair), None)]
    for stratum in within:
        for code in np.flatnonzero(stratum.count() >= 2 * MIN_GROUP):
            where = Within(column=stratum.attributes[0], value=stratum.labels[code][0])
            parts.append((np.flatnonzero(fair & (stratum.codes == code)), where))
    return ((at, by.take(at), where) for at, where in parts for by in groups)


def _enough(labels: np.ndarray) -> bool:
    return len(labels) >= MIN_OUTCOMES and min(labels.sum(), (~labels).sum()) >= MIN_PER_CLASS


def _degenerate(share: float, labels: np.ndarray) -> Iterator[Reason]:
    selected = labels.mean() if len(labels) else 0.5
    if share <= NEXT_TO_NONE * selected:
        yield "nobody", f"It recommends nobody, or next to nobody ({share:.1%})."
    elif 1 - share <= NEXT_TO_NONE * (1 - selected):
        yield "everybody", f"It recommends everybody, or next to everybody ({share:.1%})."


def _too_thin(labels: np.ndarray, figures: list[Paired], has_groups: bool) -> Iterator[Reason]:
    if not _enough(labels):
        need = f"{MIN_OUTCOMES}, with {MIN_PER_CLASS} of each class"
        seen = f"{labels.sum():,} positive and {(~labels).sum():,} negative outcomes"
        yield "thin", f"The evidence is too thin: {seen} are held out, and the gate needs {need}."
    elif has_groups and not any(f.group and (f.margin or f.standing == "worse") for f in figures):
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
            hold: Hold = "worse" if f.figure == "log_loss" else "biased"
            yield hold, f"Its {name} is worse: {values}."
        else:
            doubt = f"it could be worse by {f.bound:.3f}, and the margin is {f.margin:.3f}"
            yield "thin", f"The evidence is too thin on its {name}. It is {values}, but {doubt}."


def _proved(figures: list[Paired], groups: list[Grouping]) -> tuple[str, ...]:
    loss, *ratios = [f for f in figures if (f.against, f.within) == _SHOWN]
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
    if unproved := [scope(by.attributes) for by in groups if by.attributes not in proved]:
        reasons.append(f"The groups by {listed(unproved)} are too small to prove anything.")
    if not groups:
        reasons.append("No impact ratio was compared, because there is no protected attribute.")
    return tuple(reasons)


def _held(reasons: Sequence[Reason]) -> Verdict:
    holds, words = zip(*reasons, strict=True)
    return Verdict(promote=False, holds=tuple(dict.fromkeys(holds)), reasons=words)
