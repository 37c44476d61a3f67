"""Training the networks of the three neural advice methods, on arrays alone."""

from bisect import bisect_left
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from whyhire.neural.layers import encode
from whyhire.neural.moves import MoveBounds, Moves
from whyhire.neural.proposer import Proposer
from whyhire.neural.runtime import Tensors, array, arrays, one_thread, tensor, torch
from whyhire.neural.space import Space
from whyhire_training.neural.autoencoder import MIN_PER_PROTOTYPE, fit_autoencoder, fit_prototypes
from whyhire_training.neural.countergan import Loss, fit_generator
from whyhire_training.neural.scorer import Oracle, distil

# Practice rows are made up, so their number follows from their width, whatever the pool's size.
MAX_PRACTICE_ROWS = 40_000
MAX_PRACTICE_CELLS = 20_000_000
MARGINS = (0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.4, 0.6, 0.9)
CALIBRATION_ROWS = {"countergan": 4000, "rgd": 400, "csgp": 400}  # descent is slow
CALIBRATED_SHARE = 0.99


@one_thread()
def fit_parts(
    rng: np.random.Generator,
    space: Space,
    reach: MoveBounds,
    oracle: Oracle,
    goals: list[float],
    loss: Loss = "white",
    surrogate: Tensors | None = None,
) -> dict[str, Any]:
    """The fields of `Advisers`. `goals` are log-odds, highest first; the last is the threshold.

    A classifier that is already a network is given as its own `surrogate`.
    """
    real, scores = tensor(space.points(reach.start)), oracle(reach.start)
    autoencoder = fit_autoencoder(rng, real)
    best = np.argsort(-scores, kind="stable")[: max((scores >= goals[-1]).sum(), MIN_PER_PROTOTYPE)]
    generator: Tensors = {}
    if len(reach.movable):
        rows = min(MAX_PRACTICE_ROWS, MAX_PRACTICE_CELLS // len(space.ramp_columns))
        if surrogate is None:
            surrogate = distil(rng, space, _synthetic_rows(rng, reach, rows), oracle, fmean(goals))
        practice, rises = _training_tasks(rng, _synthetic_rows(rng, reach, rows), oracle, goals)
        moves, chances = Moves.of(space, practice), torch.sigmoid(tensor(scores))
        generator = fit_generator(
            rng, moves, tensor(rises), real, chances, surrogate, autoencoder, loss
        )
    parts = {
        "space": vars(space),
        "surrogate": arrays(surrogate or {}),
        "generator": arrays(generator),
        "autoencoder": arrays(autoencoder),
        "prototypes": fit_prototypes(rng, array(encode(autoencoder, real))[best]),
    }
    proposer, rejected = Proposer.load(parts), rng.permutation(np.flatnonzero(scores < goals[-1]))
    margins = {
        method: _calibrate(proposer, method, reach.take(rejected[:count]), oracle, goals[-1])
        for method, count in CALIBRATION_ROWS.items()
    }
    return parts | {"margins": margins}


def _synthetic_rows(rng: np.random.Generator, reach: MoveBounds, rows: int) -> MoveBounds:
    """Real rows with some features swapped for another's, so that a small pool is not memorised."""
    own, other = rng.integers(len(reach.start), size=(2, rows, 1))
    swapped = rng.random((rows, len(reach.most))) < rng.uniform(0, 0.5, (rows, 1))
    return reach.mix(np.where(swapped, other, own)[:, reach.owners])


def _training_tasks(
    rng: np.random.Generator, reach: MoveBounds, oracle: Oracle, goals: list[float]
) -> tuple[MoveBounds, np.ndarray]:
    """Rows below a goal, some with features frozen as by a request, and the log-odds they lack."""
    rows = len(reach.start)
    frozen = rng.random((rows, len(reach.most))) < rng.choice([0, 0, 0.25], (rows, 1))
    rises = rng.uniform(goals[-1], goals[0] + 0.4, rows) - oracle(reach.start)
    # Even a model that passes everyone leaves the generator some rows to learn from.
    wanted = rises >= min(0, np.quantile(rises, 0.9))
    return replace(reach, free=reach.free & ~frozen[:, reach.owners]).take(wanted), rises[wanted]


def _calibrate(
    proposer: Proposer, method: str, reach: MoveBounds, oracle: Oracle, goal: float
) -> float:
    """The least margin at which nearly as many rows pass on the real model as at the widest."""
    rises = goal - oracle(reach.start)

    def passing(margin: float) -> int:
        return int((oracle(proposer.propose(method, reach, rises, margin)[0]) >= goal).sum())

    return MARGINS[bisect_left(MARGINS[:-1], CALIBRATED_SHARE * passing(MARGINS[-1]), key=passing)]
