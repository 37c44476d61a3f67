"""Whether a challenger may replace the live model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whyhire.audit.rows import held_out_of, outcomes, score_all
from whyhire.audit.sampling import sample
from whyhire.audit.sections import Within
from whyhire.audit.verdict import Paired, Verdict
from whyhire.audit.wording import scope
from whyhire.errors import IntakeError
from whyhire.grouping import MIN_GROUP, Grouping, groupings, strata
from whyhire.intake.conversion import convert_table
from whyhire.model.model import Model
from whyhire.spec import Spec
from whyhire.values import fold
from whyhire_training.evaluating.auc import LEAST_AUC, auc_interval, roc_auc
from whyhire_training.evaluating.verdict import word_skill
from whyhire_training.gate.paired import Against, Pairing, Recommended
from whyhire_training.gate.reasons import Reason, decide, enough, held

MOST_COMPARED = 200_000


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
    With no live model, the challenger is the pool's first, and goes live if it beats the base rate.
    """
    if challenger.protected_inputs:
        names = scope(challenger.protected_inputs)
        return held([("protected", f"It takes {names} as an input, so it cannot go live.")])
    no_skill = _no_skill(challenger, table)
    if live is None:
        first = Verdict(promote=True, reasons=("It is the pool's first model.",))
        return held(no_skill) if no_skill else first
    if reasons := _formerly_protected(challenger, [*anchors, live]):
        return held([*reasons, *no_skill])
    try:
        verdict = _compare(challenger, live, anchors, table, seed, no_skill)
        if advised is None or not len(advised):
            return verdict
        passing = score_all(challenger, advised) >= challenger.threshold
    except IntakeError as error:
        cause = f"The models cannot score the same candidates. {error.redacted}"
        return held([*no_skill, ("incomparable", cause)])
    return verdict.model_copy(
        update={"advice_checked": len(advised), "advice_still_passing": float(passing.mean())}
    )


def _no_skill(challenger: Model, table: pd.DataFrame) -> list[Reason]:
    """A reason, if it does not beat the base rate. One with no verdict is measured here."""
    if (found := challenger.evaluation) and found.verdict:
        return [] if found.beats_base_rate else [("base_rate", found.verdict[0])]
    decided, accepted = outcomes(table, challenger.spec)
    try:
        scores = score_all(challenger, table := table[decided])
    except IntakeError:
        return []  # the comparison with the live model reports it
    test = held_out_of(challenger, table)
    if not enough(labels := accepted[decided][test]):
        return []
    auc = roc_auc(scores[test], labels)
    interval = auc_interval(auc, labels)
    return (
        [] if interval[0] > LEAST_AUC else [("base_rate", word_skill(auc, interval, len(labels)))]
    )


def _formerly_protected(challenger: Model, earlier: Sequence[Model]) -> list[Reason]:
    """A reason for each feature that one of the earlier models, the live one last, protected."""
    owners = {
        fold(name): "the live model" if model is earlier[-1] else "an earlier live model"
        for model in earlier
        for name in model.spec.protected
    }
    return [
        (
            "was_protected",
            f"It takes “{name}” as a feature, and {owners[fold(name)]} had that column as a "
            "protected attribute. A person must decide whether it may be used.",
        )
        for name in challenger.spec.features
        if fold(name) in owners
    ]


def _compare(
    challenger: Model,
    live: Model,
    anchors: Sequence[Model],
    table: pd.DataFrame,
    seed: int,
    reasons: list[Reason],
) -> Verdict:
    decided, _ = outcomes(table, challenger.spec)
    unseen = ~decided | _held_out_of_both(table, challenger, live)
    if not unseen.any():
        return held([*reasons, ("thin", "There is no candidate whom neither model trained on.")])
    # Candidates with no decision say nothing of log loss, so they must not crowd out the others.
    sides = (np.flatnonzero(unseen & side) for side in (decided, ~decided))
    rows = table.iloc[np.concatenate([at[sample(len(at), MOST_COMPARED, seed)] for at in sides])]
    # A new spec does not escape the gate by dropping an attribute.
    protected = {
        name: attribute
        for model in (*anchors, live, challenger)
        for name, attribute in model.spec.protected.items()
    }
    spec = challenger.spec.model_copy(update={"protected": protected})
    scores = score_all(challenger, rows)
    comparison = _Comparison(
        rows,
        challenger.spec,
        *outcomes(rows, spec),
        scores,
        Recommended.of(scores, challenger.threshold),
        groupings(rows, spec),
        strata(rows, spec),
        np.random.default_rng(seed),
    )
    figures = comparison.figures(live, "live", 1)
    remarks = [
        f"The data has no column “{name}”, so its groups were not compared."
        for name in protected
        if name not in rows
    ]
    for anchor in anchors:
        try:
            figures += comparison.figures(anchor, "earlier", len(anchors))
        except IntakeError:
            remarks.append(
                "An earlier model was left out, because it cannot score these candidates."
            )
    labels, share = (
        comparison.accepted[comparison.decided],
        float(comparison.recommended.plain.mean()),
    )
    audited = [by.attributes for by in comparison.groups] or [(name,) for name in protected]
    verdict = decide(figures, labels, share, audited, reasons)
    words = (*verdict.reasons, *dict.fromkeys(remarks))
    return verdict.model_copy(update={"reasons": words, "candidates_compared": len(rows)})


@dataclass(frozen=True, eq=False)
class _Comparison:
    """The challenger's side of every comparison."""

    rows: pd.DataFrame
    spec: Spec  # that the rows were read by
    decided: np.ndarray
    accepted: np.ndarray
    scores: np.ndarray
    recommended: Recommended
    groups: list[Grouping]
    strata: list[Grouping]
    rng: np.random.Generator

    def figures(self, other: Model, against: Against, models_compared: int) -> list[Paired]:
        rows = convert_table(self.rows, self.spec, other.spec)
        scores = score_all(other, rows)
        theirs = Recommended.of(scores, other.threshold)
        unseen = ~self.decided | held_out_of(other, rows)
        scopes = list(self._scopes(np.flatnonzero(unseen)))
        tests = 1 + sum(int((by.count() >= MIN_GROUP).sum()) for _, by, _ in scopes)
        pairing, figures = Pairing(against, tests * models_compared, self.rng), []
        if enough(labels := self.accepted[judged := self.decided & unseen]):
            figures.append(pairing.log_loss(self.scores[judged], scores[judged], labels))
        for at, by, within in scopes:
            figures += pairing.ratios(self.recommended.take(at), theirs.take(at), by, within)
        return figures

    def _scopes(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Grouping, Within | None]]:
        parts: list[tuple[np.ndarray, Within | None]] = [(rows, None)]
        for stratum in self.strata:
            members = pd.Series(rows).groupby(stratum.codes[rows]).indices
            parts += [
                (rows[members[code]], Within(column=stratum.attributes[0], value=value))
                for code, (value,) in enumerate(stratum.labels)
                if code in members
            ]
        return ((at, by.take(at), within) for at, within in parts for by in self.groups)


def _held_out_of_both(table: pd.DataFrame, challenger: Model, live: Model) -> np.ndarray:
    """Without ids, the held-out rows depend on which features a spec has."""
    models = challenger, live
    if absent := [name for model in models for name in model.spec.features if name not in table]:
        raise IntakeError(f"The table has no column {absent[0]!r}, which one of them needs.")
    if challenger.spec.id and live.spec.id:
        return held_out_of(challenger, table)
    theirs = held_out_of(live, convert_table(table, challenger.spec, live.spec))
    return held_out_of(challenger, table) & theirs
