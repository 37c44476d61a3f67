"""Fitting the scoring network: to outcomes as a classifier, or to another model as a surrogate."""

from collections.abc import Callable

import numpy as np

from whyhire.neural.layers import log_odds
from whyhire.neural.moves import MoveBounds, Moves
from whyhire.neural.runtime import Tensor, Tensors, one_thread, tensor, torch
from whyhire.neural.space import AMOUNT, Space
from whyhire_training.neural.optimiser import Learner, batch, new_layers

# A model's log-odds for each row of a matrix.
Oracle = Callable[[np.ndarray], np.ndarray]

HIDDEN = 48
RATE = 0.01
CLASSIFIER_STEPS = 600
SURROGATE_STEPS = 2000
SHRINKAGES = (1.0, 4.0, 16.0)
MAX_ASIDE = 5000

binary_cross_entropy_with_logits = torch.nn.functional.binary_cross_entropy_with_logits


@one_thread()
def fit_scorer(
    rng: np.random.Generator,
    space: Space,
    matrix: np.ndarray,
    labels: np.ndarray,
    directions: np.ndarray,
) -> Tensors:
    """A classifier that only rises with inputs whose direction is 1, and falls with those of -1.

    How hard its weights are shrunk is chosen on a fifth of the rows, set aside for the trials.
    """
    signs = np.where(space.code == AMOUNT, directions[space.source], 0)[space.ramp_columns, None]
    floor, ceiling = tensor(np.where(signs > 0, 0, -np.inf)), tensor(np.where(signs < 0, 0, np.inf))

    def error(weights: Tensors, rows: np.ndarray) -> Tensor:
        scores = log_odds(weights, tensor(space.points(matrix[rows])))
        return binary_cross_entropy_with_logits(scores, tensor(labels[rows] * 1.0))

    def fit(rows: np.ndarray, shrinkage: float) -> Tensors:
        learner = Learner(_new_scorer(rng, space), RATE, CLASSIFIER_STEPS)
        weights, stored = learner.weights, learner.frozen
        for _ in range(CLASSIFIER_STEPS):
            size = sum(weights[f"weight{layer}"].square().sum() for layer in (0, 1, 2, "_direct"))
            learner.step(error(weights, rng.choice(rows, 256)) + shrinkage * size / len(rows))
            for name in ("weight0", "weight_direct"):
                stored[name].clamp_(floor, ceiling)
            for name in ("weight1", "weight2") if signs.any() else ():
                stored[name].clamp_(min=0)
        return stored

    rows = rng.permutation(len(matrix))
    aside, rest = np.split(rows, [min(len(rows) // 5, MAX_ASIDE)])
    return fit(
        rows, min(SHRINKAGES, key=lambda shrinkage: error(fit(rest, shrinkage), aside).item())
    )


def distil(
    rng: np.random.Generator, space: Space, reach: MoveBounds, oracle: Oracle, goal: float
) -> Tensors:
    """A surrogate that knows what moves within the rows' room gain, best of all near the goal."""
    moves = Moves.of(space, reach)
    move = _wander(rng, moves)
    points = torch.stack([moves.points, moves.apply(move)])
    truth = tensor(np.stack([oracle(reach.start), oracle(reach.matrix(space, move))]))
    care = 1 / (1 + ((truth[1] - goal) / 2).square())
    learner = Learner(_new_scorer(rng, space), RATE / 2, SURROGATE_STEPS)
    for _ in range(SURROGATE_STEPS):
        rows = batch(rng, len(care), 128)
        scores = log_odds(learner.weights, points[:, rows].flatten(0, 1))
        before, after = scores.view(2, -1) - truth[:, rows]
        learner.step((care[rows] * ((after - before).square() + 0.2 * after.square())).mean())
    return learner.frozen


def _wander(rng: np.random.Generator, moves: Moves) -> Tensor:
    """Random allowed moves, some of them to the end of the room, where advice often goes."""
    shape = moves.low.shape
    shares = tensor(rng.uniform(-0.1, 1.2, shape).clip(0, 1))
    wishes = tensor(rng.random(shape) - rng.uniform(0, 0.7, (shape[0], 1)))
    return moves.round(torch.lerp(moves.low, moves.high, shares)) * (moves.leads(wishes) > 0)


def _new_scorer(rng: np.random.Generator, space: Space) -> Tensors:
    width = len(space.ramp_columns)
    return new_layers(rng, width, HIDDEN, HIDDEN, 1) | {
        "weight_direct": tensor(np.zeros((width, 1))),
        "bias_direct": tensor(np.zeros(1)),
        "knots": tensor(space.knots),
    }
