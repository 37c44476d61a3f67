"""Exact advice: the proved-cheapest change that reaches a target score, or proof of none."""

from collections.abc import Iterator

import numpy as np

from whyhire.advice.cheapest import NODES, ROUNDING, Answers, cheapest, raise_to
from whyhire.advice.model import AdvisedModel
from whyhire.advice.records import Advice, Durability, Rung
from whyhire.advice.region import FeasibleRegion
from whyhire.advice.survival import refits_of
from whyhire.advice.verify import Proof, recommended, score_rows, to_advice


def advise(
    model: AdvisedModel,
    region: FeasibleRegion,
    durable: bool = True,
    alternatives: int = 0,
    nodes: int = NODES,
) -> list[Advice]:
    """One Advice for each row of the region, lasting where a durable score is in reach."""
    before = score_rows(model, region.start)
    rejected = np.flatnonzero(before < model.threshold)
    least = best = cheapest(model, region.take(rejected), model.threshold, nodes)
    if durable and model.durability:
        best = _lasting(model, model.durability, region.take(rejected), least, nodes)

    def word(
        answers: Answers, rows: np.ndarray, lasting: bool, proof: Proof | None = None
    ) -> list[tuple[int, Advice]]:
        """Advice for the answers at these positions among the rejected, by row of the region."""
        own, at = answers.take(rows), rejected[rows]
        if not len(at):
            return []
        proof = proof or own.proof
        found = to_advice(model, region.take(at), own.matrix, "exact", lasting, proof, before[at])
        return list(zip(at.tolist(), found, strict=True))

    advice = dict(word(best, np.arange(len(rejected)), durable))
    for row, item in word(least, least.costs < best.costs - ROUNDING, False):
        advice[row] = advice[row].model_copy(update={"least": item})
    for others in _alternatives(model, region.take(rejected), best, alternatives, nodes):
        rows = np.flatnonzero(others.found)
        unproved = Proof(best.targets[rows], np.zeros(len(rows), bool), best.bounds[rows])
        for row, item in word(others, rows, durable, unproved):
            more = (*advice[row].alternatives, item)
            advice[row] = advice[row].model_copy(update={"alternatives": more})
    return [
        advice.get(row) or recommended(model, "exact", score)
        for row, score in enumerate(before.tolist())
    ]


def _lasting(
    model: AdvisedModel, durability: Durability, region: FeasibleRegion, least: Answers, nodes: int
) -> Answers:
    """For each row, the rung whose cost less the worth of its survival is lowest.

    A row that cannot reach the lowest durable rung keeps its least change.
    """
    lowest, refits = max(durability.target, model.threshold), refits_of(durability)
    rungs = [rung for rung in durability.rungs if rung.score >= lowest]
    best, net = least.take(np.arange(len(least.costs))), np.full(len(least.costs), np.inf)
    rows = np.flatnonzero(least.found)
    answers, chances = least.take(rows), np.full(len(net), np.nan)
    for rung in rungs or [Rung(score=lowest, survival=0)]:
        if not len(rows):
            break
        ceilings = net[rows] + durability.worth  # a dearer answer loses even if it is sure to last
        before = answers.matrix
        answers = raise_to(model, region.take(rows), answers, rung.score, nodes, ceilings)
        # One answer often reaches several rungs, and its chance is the same on each.
        same = (answers.matrix == before) | np.isnan(before) & np.isnan(answers.matrix)
        fresh = answers.found & (np.isnan(chances[rows]) | ~same.all(axis=1))
        if not refits:
            chances[rows] = rung.survival
        elif fresh.any():
            chances[rows[fresh]] = refits.survival(model, answers.matrix[fresh])
        own = answers.costs - durability.worth * chances[rows]
        better = answers.found & (own <= net[rows])
        best.put(rows[better], answers.take(better))
        net[rows[better]] = own[better]
        # Once a search has run out of nodes, the harder ones above it would too.
        going = answers.proof.complete & (answers.costs < net[rows] + durability.worth)
        rows, answers = rows[going], answers.take(going)
    return best


def _alternatives(
    model: AdvisedModel, region: FeasibleRegion, first: Answers, count: int, nodes: int
) -> Iterator[Answers]:
    """Further answers for the same targets. None changes all the features of an earlier one."""
    answers, avoid = first, []
    for _ in range(count):
        rows = np.flatnonzero(answers.found)
        avoid.append(region.counts(answers.matrix) > 0)
        sets = np.stack(avoid, axis=1)[rows]
        others = cheapest(model, region.take(rows), first.targets[rows], nodes, avoid=sets)
        answers = answers.take(np.arange(len(answers.costs)))
        answers.put(rows, others)
        yield answers
