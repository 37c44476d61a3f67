"""Training CounteRGAN's generator against its discriminator, on arrays alone.

Under the white-box loss, the surrogate's gradient tells the generator how to reach its goal.
Under the black-box loss, the discriminator weighs real rows by their score, and nothing else does.
"""

from typing import Literal

import numpy as np

from whyhire.neural.generator import read, view
from whyhire.neural.layers import dense, log_odds, strangeness
from whyhire.neural.moves import Moves
from whyhire.neural.runtime import Tensor, Tensors, tensor, torch
from whyhire_training.neural.optimiser import Learner, batch, new_layers

Loss = Literal["white", "black"]

STEPS = 4000
WIDTH = 64
RATE = 0.008
# The white-box loss's weights beside the cost of a change, whose weight is 1.
SHORTFALL, DISCRIMINATOR, AUTOENCODER = 75.0, 0.1, 1.4
# The black-box loss's weights on the cost and the squared size of a change.
BLACK_COST, BLACK_SQUARE = 0.05, 0.01

softplus = torch.nn.functional.softplus


def fit_generator(
    rng: np.random.Generator,
    moves: Moves,
    rises: Tensor,
    real: Tensor,
    real_scores: Tensor,
    surrogate: Tensors,
    autoencoder: Tensors,
    loss: Loss,
) -> Tensors:
    """Learn to gain `rises` log-odds within `moves`, while looking like the `real` points."""
    seen, movable = view(surrogate["knots"], moves, rises), len(moves.movable)
    goals = log_odds(surrogate, moves.points) + rises
    # Where log-odds are easy to gain, each counts for less.
    urgency = SHORTFALL / rises.abs().mean()
    trust = real_scores / real_scores.mean() if loss == "black" else torch.ones_like(real_scores)
    generator = Learner(new_layers(rng, seen.shape[1], WIDTH, WIDTH, 2 * movable), RATE, STEPS)
    discriminator = Learner(new_layers(rng, real.shape[1], 64, 1), 0.002, STEPS // 2)
    for step in range(STEPS):
        rows = batch(rng, len(seen))
        some, outputs = moves.take(rows), dense(generator.weights, seen[rows])
        # Noise on the gates tries other features, and saturated outputs would stop learning.
        noise = tensor(rng.logistic(size=some.low.shape)) * (1 - 0.8 * step / STEPS)
        saturation = 0.01 * (outputs.abs() - 3).relu().square().sum(1)
        gates, amounts = read(outputs + torch.nn.functional.pad(noise, (0, movable)), some)
        fake, cost = some.apply(gates * amounts), (gates * amounts.abs()) @ moves.price
        caught = softplus(-_judge(discriminator.frozen, fake))
        if loss == "white":
            shortfall = softplus(goals[rows] - log_odds(surrogate, fake), beta=20)
            unreal = DISCRIMINATOR * caught + AUTOENCODER * strangeness(autoencoder, fake)
            losses = urgency * shortfall + cost + unreal
        else:
            losses = caught + BLACK_COST * cost + BLACK_SQUARE * (gates * amounts.square()).sum(1)
        generator.step((losses + saturation).mean())
        if step % 2:
            rows = batch(rng, len(real))
            doubted = trust[rows] * softplus(-_judge(discriminator.weights, real[rows]))
            discriminator.step(
                (doubted + softplus(_judge(discriminator.weights, fake.detach()))).mean()
            )
    return generator.frozen


def _judge(discriminator: Tensors, points: Tensor) -> Tensor:
    """The log-odds that each point is a real profile."""
    return dense(discriminator, points, range(2))[:, 0]
