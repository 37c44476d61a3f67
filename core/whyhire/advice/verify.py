"""From proposed rows to Advice. Every method's answers are checked here."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.special import expit

from whyhire.advice.model import AdvisedModel
from whyhire.advice.records import Advice, Status, Value
from whyhire.advice.region import FeasibleRegion
from whyhire.advice.survival import survival
from whyhire.advice.wording import word_amount, word_tags


@dataclass(frozen=True)
class Proof:
    """What an exact search knows of each row's proposal. Shapes (rows,)."""

    targets: np.ndarray  # the score that it aimed for
    complete: np.ndarray  # it is the cheapest or, if it changes nothing, there is none
    lower_bounds: np.ndarray


def to_advice(
    model: AdvisedModel,
    region: FeasibleRegion,
    proposals: np.ndarray,
    method: str,
    durable: bool = False,
    proof: Proof | None = None,
    before: np.ndarray | None = None,
) -> list[Advice]:
    """Snap proposals (rows, inputs) to displayed values, and score those as candidates are scored.

    A proposal that changes too much or misses the threshold gives `not_found`, with no changes.
    `before` is the model's score for each row as it stands, if the caller has it.
    """
    matrix = region.snap(proposals)
    moved = region.moved(matrix)
    tried = moved & region.allows(matrix)
    if before is None:
        before = score_rows(model, region.start)
    after = np.zeros(len(matrix))
    after[tried] = score_rows(model, matrix[tried])
    passed = before >= model.threshold
    valid = ~passed & (after >= model.threshold)
    costs = region.cost(matrix).tolist()
    durability = model.durability if durable else None
    chances = None if proof is None else survival(model, matrix, after)
    advice = []
    for row, score in enumerate(np.where(valid, after, before).tolist()):
        if passed[row]:
            advice.append(recommended(model, method, score))
            continue
        if not valid[row]:
            proved = proof is not None and proof.complete[row] and not moved[row]
            status: Status = "none_exists" if proved else "not_found"
            advice.append(Advice(status=status, method=method, score=score, target=model.threshold))
            continue
        changes, sentences = _word(model, region, row, matrix[row])
        target = durability.target if durability and score >= durability.target else model.threshold
        status, lower_bound = "found", None
        if proof is not None:
            target = proof.targets[row]
            status = "optimal" if proof.complete[row] else "found"
            lower_bound = costs[row] if proof.complete[row] else proof.lower_bounds[row]
        advice.append(
            Advice(
                status=status,
                method=method,
                changes=changes,
                sentences=sentences,
                cost=costs[row],
                score=score,
                target=target,
                durable=durability is not None and score >= durability.target,
                survival=None if chances is None else min(round(chances[row], 2), 0.99),
                lower_bound=lower_bound,
            )
        )
    return advice


def score_rows(model: AdvisedModel, matrix: np.ndarray) -> np.ndarray:
    """What `Model.score` gives for the table that these matrix rows display as."""
    return expit(model.log_odds(matrix.astype(np.float32)))


def recommended(model: AdvisedModel, method: str, score: float) -> Advice:
    return Advice(
        status="already_recommended", method=method, cost=0.0, score=score, target=model.threshold
    )


def _word(
    model: AdvisedModel, region: FeasibleRegion, row: int, values: np.ndarray
) -> tuple[dict[str, Value], tuple[str, ...]]:
    inputs, old, new = model.encoding.inputs, region.start[row].tolist(), values.tolist()
    columns = [c for c, free in enumerate(region.free[row].tolist()) if free and old[c] != new[c]]
    changes: dict[str, Value] = {}
    sentences = []
    for name, group in groupby(columns, lambda column: inputs[column].feature):
        feature, label, own = model.encoding.features[name], model.spec.label(name), list(group)
        if feature.kind == "tags":
            added, removed = ([str(inputs[c].tag) for c in own if new[c] == on] for on in (1, 0))
            value, sentence = word_tags(feature, label, region.tags[name][row], added, removed)
        elif feature.kind == "category":
            value = region.rules.words[own[0]][int(new[own[0]])]
            sentence = f"Change {label} to {value}."
        else:
            value, sentence = word_amount(feature, label, old[own[0]], new[own[0]])
        changes[name] = value
        sentences.append(sentence)
    return changes, tuple(sentences)
