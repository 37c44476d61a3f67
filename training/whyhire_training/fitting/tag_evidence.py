"""The chance that each tag has a real effect in each group of candidates.

A regression estimates every tag's effect in every group. One estimate says little, so they are
judged together, by empirical Bayes. An effect is zero or one of a few sizes, and a tag has either
one effect in all groups or its own in each. How common each case is, is learnt from all the tags.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from whyhire.scoring.scorer import Scorer
from whyhire_training.fitting.logistic import fit_logistic

_SIZES = np.array([0.4, 0.7, 1.1, 1.8])  # in log-odds
EFFECTS = np.r_[0, _SIZES, -_SIZES]
_PRIOR = np.r_[2.0, np.full(2 * len(_SIZES), 1 / len(_SIZES))]  # in tags' worth
_CERTAIN = 3.5  # standard errors, from which an effect is real however small
_ROUNDS = 20


class TagChances(NamedTuple):
    helps: np.ndarray  # (groups, tags): the chance that the tag has a positive effect
    harms: np.ndarray
    log_likelihood: float  # against no tag having any effect


@dataclass(frozen=True, eq=False)
class TagEvidence:
    """One logistic regression on a feature's tags, beside the rest of the model."""

    flags: np.ndarray  # (rows, tags)
    slopes: np.ndarray  # (tags,)
    residuals: np.ndarray  # (rows, 1)
    variances: np.ndarray

    @classmethod
    def fit(cls, model: Scorer, name: str, matrix: np.ndarray, labels: np.ndarray) -> Self:
        at = model.encoding.columns[name]
        flags, bare = matrix[:, at].astype(np.float64), matrix.copy()
        bare[:, at] = 0
        columns = np.column_stack([model.log_odds(bare), flags])
        fit = fit_logistic(columns, labels)
        chance = expit(fit.log_odds(columns))[:, None]
        return cls(flags, fit.weights[1:], labels[:, None] - chance, chance * (1 - chance))

    def judge(self, members: np.ndarray, counted: np.ndarray | bool = True) -> TagChances:
        """`members` (groups, rows) is 0 or 1. `counted` (groups, tags) masks the estimates used."""
        weight = members @ (self.variances * self.flags)
        share = weight / np.maximum(members @ self.variances, 1e-12)
        precision = weight * np.maximum(1 - share, 0) * counted  # rounding can put a share past 1
        # The slope of the log-likelihood at no effect, by one Newton step from the overall fit.
        score = members @ (self.residuals * self.flags) - share * (members @ self.residuals)
        score = score * counted + self.slopes * precision
        posterior, total = _mixture(
            score[..., None] * EFFECTS - precision[..., None] * EFFECTS**2 / 2
        )
        sure = _CERTAIN * np.sqrt(precision) + 1e-9
        return TagChances(
            helps=np.where(score > sure, 1, posterior[..., EFFECTS > 0].sum(axis=2)),
            harms=np.where(score < -sure, 1, posterior[..., EFFECTS < 0].sum(axis=2)),
            log_likelihood=total,
        )


def _mixture(logs: np.ndarray) -> tuple[np.ndarray, float]:
    """From log-likelihoods (groups, tags, effects) to posteriors and the whole log-likelihood."""
    shared_prior = own_prior = _PRIOR / _PRIOR.sum()
    sharing = 0.5
    for _ in range(_ROUNDS):
        shared, if_shared = _normalise(logs.sum(axis=0) + np.log(shared_prior))
        own, if_own = _normalise(logs + np.log(own_prior))
        cases = np.c_[if_shared + np.log(sharing), if_own.sum(axis=0) + np.log(1 - sharing)]
        chances, totals = _normalise(cases)
        shared, own = shared * chances[:, :1], own * chances[:, 1:]
        shared_prior, own_prior = (
            counts / counts.sum()
            for counts in (_PRIOR + shared.sum(axis=0), _PRIOR + own.sum(axis=(0, 1)))
        )
        sharing = (chances[:, 0].sum() + 1) / (len(chances) + 2)
    return shared + own, float(totals.sum())


def _normalise(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities along the last axis, and the logarithm of what they were divided by."""
    totals = np.logaddexp.reduce(logs, axis=-1)
    return np.exp(logs - totals[..., None]), totals
