"""The paper's two baselines, which search by gradient descent on the surrogate for each row.

RGD (Wachter et al., 2017) lowers the cost of a change. CSGP (Van Looveren and Klaise, 2019) also
lowers its squared size, its autoencoder error, and the distance of its code from the nearest
prototype of recommended candidates. Both add the score's shortfall, under a weight that rises
while a row falls short and eases while it passes, and return the best passing row that they met.
"""

from collections.abc import Callable

from whyhire.neural.layers import decode, encode, log_odds
from whyhire.neural.moves import Moves
from whyhire.neural.runtime import Tensor, Tensors, torch

STEPS = 200
RATE = 0.1  # as a share of each column's room
GROWTH = 1.1
# CSGP's weights beside the cost, whose weight is 1.
SQUARE, AUTOENCODER, PROTOTYPE = 0.1, 1.0, 0.1


def rgd(surrogate: Tensors, moves: Moves, rises: Tensor) -> Tensor:
    return _descend(surrogate, moves, rises, lambda move, points: moves.cost(move))


def csgp(
    surrogate: Tensors, autoencoder: Tensors, prototypes: Tensor, moves: Moves, rises: Tensor
) -> Tensor:
    nearest = prototypes[torch.cdist(encode(autoencoder, moves.points), prototypes).argmin(1)]

    def penalty(move: Tensor, points: Tensor) -> Tensor:
        codes = encode(autoencoder, points)
        return (
            moves.cost(move)
            + SQUARE * move.square().sum(1)
            + AUTOENCODER * (decode(autoencoder, codes) - points).square().sum(1)
            + PROTOTYPE * (codes - nearest).square().sum(1)
        )

    return _descend(surrogate, moves, rises, penalty)


def _descend(
    surrogate: Tensors, moves: Moves, rises: Tensor, penalty: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    low, high = moves.low.clamp(max=0), moves.high.clamp(min=0)
    amounts, best, momentum, power, worth = (torch.zeros_like(low) for _ in range(5))
    goals, weight = log_odds(surrogate, moves.points) + rises, torch.ones_like(rises)
    least_short, least_penalty = (torch.full_like(goals, torch.inf) for _ in range(2))
    for step in range(STEPS):
        rounded = moves.round(amounts)
        nearer = (rounded - amounts).abs() < amounts.abs()
        move = (rounded * (moves.leads(nearer * rounded.abs() * worth) > 0)).requires_grad_()
        points = moves.apply(move)
        short, extra = (goals - log_odds(surrogate, points)).relu(), penalty(move, points)
        (slope,) = torch.autograd.grad((weight * short + extra).sum(), move)
        short, extra, move = short.detach(), extra.detach(), move.detach()

        better = (short < least_short) | ((short == least_short) & (extra < least_penalty))
        best[better] = move[better]
        least_short[better], least_penalty[better] = short[better], extra[better]
        weight = torch.where(short > 0, weight * GROWTH, weight / GROWTH).clamp(max=1e3)

        # Where too many columns want to move, those that have pulled hardest get the places.
        worth = worth.lerp(slope.abs(), 0.1)
        # The cost has no slope at 0, where rounding holds a small amount.
        slope += (move == 0) * amounts.sign() * moves.price
        momentum, power = momentum.lerp(slope, 0.3), power.lerp(slope.square(), 0.1)
        stride = RATE * (1 - step / STEPS) * (high - low) / (power.sqrt() + 1e-9)
        amounts = (amounts - stride * momentum).clamp(low, high)
    return best
