"""Paired tests of two models on the same rows, which cancels most sampling noise.

A fixed margin would be out of reach for a small pool and lax for a large one. So each margin
narrows with the square root of the evidence, between a floor and a ceiling.

Two equally good models still disagree on candidates near the threshold, and counting those flips
makes a group's ratio too noisy to prove anything in a pool of thousands. So the proof uses a kernel
estimate of each group's rate, in which a candidate near the threshold counts in part. Plain counts
are still checked for harm, in case a model places a whole group just under its threshold.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from whyhire.audit.sections import Within
from whyhire.audit.statistics import ALPHA
from whyhire.audit.verdict import Noninferiority, Paired
from whyhire.grouping import MIN_GROUP, Grouping
from whyhire_training.evaluating.losses import row_losses

LOSS_MARGINS = (0.01, 0.05)  # as a share of the other model's log loss
LOSS_SCALE = 0.8
RATIO_MARGINS = (0.05, 0.3)
RATIO_SCALE = 1.8
SHARPNESS = 0.9  # the correlation between a rank and its blurred copy
DRAWS = 1000
Z_BOUND = float(ndtri(1 - ALPHA))

Against = Literal["live", "earlier"]


@dataclass(frozen=True, eq=False)
class Recommended:
    """Whom a model recommends: as 0 or 1, and in part. Both have the same mean."""

    plain: np.ndarray
    blurred: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, threshold: float) -> Self:
        plain = (scores >= threshold).astype(np.float64)
        share, normal = plain.mean(), ndtri((rankdata(scores) - 0.5) / len(scores))
        chance = ndtr((SHARPNESS * normal + ndtri(share)) / math.sqrt(1 - SHARPNESS**2))
        # Blurring draws every group toward the mean by this factor, so that much is put back.
        return cls(plain, share + (chance - chance.mean()) / SHARPNESS)

    def take(self, rows: np.ndarray) -> "Recommended":
        return Recommended(self.plain[rows], self.blurred[rows])


@dataclass(frozen=True, eq=False)
class Pairing:
    """The challenger against one other model."""

    against: Against
    tests: int  # how many figures could each show harm by chance
    rng: np.random.Generator

    def log_loss(self, challenger: np.ndarray, other: np.ndarray, labels: np.ndarray) -> Paired:
        new, old = row_losses(challenger, labels), row_losses(other, labels)
        rarer = min(labels.sum(), (~labels).sum())
        margin = float(np.clip(LOSS_SCALE / math.sqrt(rarer), *LOSS_MARGINS)) * old.mean()
        lost, error = (new - old).mean(), (new - old).std(ddof=1) / math.sqrt(len(labels))
        return Paired(
            figure="log_loss",
            against=self.against,
            other=old.mean(),
            challenger=new.mean(),
            bound=lost + Z_BOUND * error,
            margin=margin,
            standing=self._standing(lost, error, margin, LOSS_MARGINS[0] * old.mean()),
        )

    def ratios(
        self, challenger: Recommended, other: Recommended, by: Grouping, within: Within | None
    ) -> Iterator[Paired]:
        """Each group's impact ratio under both models.

        Large groups must prove that they are no worse off, against the highest large group.
        Smaller ones, and all groups within an `audit_by` value, can only show harm.
        """
        sizes = by.count()
        kept = np.flatnonzero(sizes >= MIN_GROUP)
        if len(kept) < 2:
            return
        plain = self._draw_rates(challenger.plain, other.plain, by, kept)
        blurred = self._draw_rates(challenger.blurred, other.blurred, by, kept)
        margins = RATIO_SCALE / np.sqrt(np.maximum(sizes[kept] * other.plain.mean(), 1))
        large = (margins <= RATIO_MARGINS[1]) & (within is None)
        large &= large.sum() > 1
        counted = _impact_ratios(plain, plain)
        estimated = _impact_ratios(blurred, blurred[:, large] if large.any() else blurred)
        for i, group in enumerate(kept):
            margin = round(max(margins[i], RATIO_MARGINS[0]), 2) if large[i] else None
            where = {"attributes": by.attributes, "group": by.labels[group], "within": within}
            proof, harm = self._ratio(estimated[:, i], margin), self._ratio(counted[:, i], None)
            only_harm = harm.standing == "worse" and proof.standing != "worse"
            yield (harm if only_harm else proof).model_copy(update=where | {"margin": margin})

    def _draw_rates(
        self, challenger: np.ndarray, other: np.ndarray, by: Grouping, kept: np.ndarray
    ) -> np.ndarray:
        """Both models' rates as seen, then as they could have been: (2, groups, 1 + DRAWS)."""
        sizes, parts = by.count()[kept], (other, challenger - other)
        means = np.array([by.count(part)[kept] / sizes for part in parts])
        squares = np.array([(by.count(part**2)[kept] + 0.5) / sizes for part in parts])
        noise = self.rng.standard_normal((*means.shape, 1 + DRAWS))
        noise[..., 0] = 0
        drawn = means[..., None] + np.sqrt((squares - means**2) / sizes)[..., None] * noise
        return np.maximum(drawn.cumsum(axis=0), 0)

    def _ratio(self, ratios: np.ndarray, margin: float | None) -> Paired:
        lost = ratios[0] - ratios[1]
        error = lost[1:].std()
        return Paired(
            figure="impact_ratio",
            against=self.against,
            other=round(ratios[0, 0], 2),
            challenger=round(ratios[1, 0], 2),
            bound=round(lost[0] + Z_BOUND * error, 3),
            margin=margin,
            standing=self._standing(lost[0], error, margin, RATIO_MARGINS[0]),
        )

    def _standing(
        self, lost: float, error: float, margin: float | None, floor: float
    ) -> Noninferiority:
        if lost > max(floor, ndtri(1 - ALPHA / self.tests) * error):
            return "worse"
        if margin is None:
            return "no_worse"
        if lost > margin:
            return "worse"
        # Proof is asked against the live model. Earlier ones only cap the sum of small losses.
        proved = self.against == "earlier" or lost + Z_BOUND * error <= margin
        return "no_worse" if proved else "unproven"


def _impact_ratios(rates: np.ndarray, references: np.ndarray) -> np.ndarray:
    highest = references.max(axis=1, keepdims=True)
    return np.divide(rates, highest, out=np.ones_like(rates), where=rates < highest)
