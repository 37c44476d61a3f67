"""The chance that a piece of advice still passes after retraining.

A few refits of the model stand in for the next training. Their margins on the advised profile are
taken as a sample from a normal distribution, and the chance is its share above zero.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy.special import logit, ndtr

from whyhire.advice.model import AdvisedModel
from whyhire.advice.records import Durability
from whyhire.records import derived
from whyhire.scoring.forest import Forest

_OWN_WEIGHT = 0.2  # of the model's own margin in the mean


@dataclass(frozen=True, eq=False)
class Refits:
    forests: Sequence[Forest]
    bars: np.ndarray  # each one's threshold, in log-odds
    variance: float = 0.0  # of their margins, on average over candidates' advice

    def margins(self, matrix: np.ndarray) -> np.ndarray:
        """The log-odds by which each row passes on each refit. Shape (refits, rows)."""
        return np.array([forest.log_odds(matrix) for forest in self.forests]) - self.bars[:, None]

    def survival(self, model: AdvisedModel, matrix: np.ndarray) -> np.ndarray:
        margins, own = self.margins(matrix), model.log_odds(matrix) - logit(model.threshold)
        # Summed one refit at a time, so that a row gets the same bits alone as in a batch.
        mean = sum(margins) / len(margins)
        # So few refits give a noisy variance, which is averaged with the usual one.
        variance = (sum((margins - mean) ** 2) / (len(margins) - 1) + self.variance) / 2
        return ndtr((mean + _OWN_WEIGHT * (own - mean)) / np.sqrt(variance + 1e-12))

    def to_bytes(self) -> bytes:
        """The arrays in numpy's `.npz` format."""
        arrays: dict[str, Any] = {
            f"{number}.{field.name}": getattr(forest, field.name)
            for number, forest in enumerate(self.forests)
            for field in fields(Forest)
        }
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, bars=self.bars, variance=self.variance, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            forests = [
                Forest(*(arrays[f"{number}.{field.name}"][()] for field in fields(Forest)))
                for number in range(len(arrays["bars"]))
            ]
            return cls(forests, arrays["bars"], float(arrays["variance"]))


@derived
def refits_of(durability: Durability) -> Refits | None:
    return Refits.from_bytes(durability.refits) if durability.refits else None


def survival(model: AdvisedModel, matrix: np.ndarray, scores: np.ndarray) -> np.ndarray | None:
    """The chance for each row of the matrix. Without refits, it is read from the rungs."""
    if not (model.durability and (rungs := model.durability.rungs)):
        return None
    if refits := refits_of(model.durability):
        return refits.survival(model, matrix)
    return np.interp(scores, [rung.score for rung in rungs], [rung.survival for rung in rungs])
