"""The networks, as functions of their weights.

The scoring network reads each number through ramps between its values or quantiles, which lets
it follow the sharp steps of a tree model. Ramps and activations only ever rise, so the network is
monotone in a column as long as training keeps the signs of the weights that lead from it.
"""

from whyhire.neural.runtime import Tensor, Tensors, straight_through, torch

# In float64, sums of products of such multiples are exact, so their order cannot matter.
GRAIN = 2.0**-20

softsign = torch.nn.functional.softsign


def to_grain(values: Tensor) -> Tensor:
    return (values / GRAIN).round_().mul_(GRAIN)


def affine(weights: Tensors, layer: str | int, inputs: Tensor) -> Tensor:
    return torch.addmm(weights[f"bias{layer}"], inputs, weights[f"weight{layer}"])


def dense(weights: Tensors, inputs: Tensor, layers: range = range(3)) -> Tensor:
    """A plain stack of layers, with no activation after the last."""
    for layer in layers[:-1]:
        inputs = torch.nn.functional.leaky_relu(affine(weights, layer, inputs), 0.1)
    return affine(weights, layers[-1], inputs)


def ramps(knots: Tensor, points: Tensor) -> Tensor:
    """How far up each ramp, from -0.5 to 0.5, each point stands. Shape (rows, ramps).

    Between a tree model's steps the true gradient is zero and would lead nowhere. So a ramp's slope
    spreads past its ends, fading over the distance `pull`.
    """
    columns, middles, widths, pulls = knots
    values, widths = points[:, columns.long()], widths.clamp(min=GRAIN)
    offsets = values.detach() - middles
    heights = (offsets / widths).clamp_(-0.5, 0.5)
    if not points.requires_grad:
        return heights
    fading = offsets.abs_().sub_(widths / 2).relu_().div_(pulls + 1e-3).add_(1).square_()
    return straight_through(heights, values / fading.mul_(widths + 2 * pulls))


def log_odds(weights: Tensors, points: Tensor, exact: bool = False) -> Tensor:
    """The scoring network. `exact` makes a row's result the same in any batch, on any device."""
    settle = to_grain if exact else lambda values: values
    hidden = inputs = settle(ramps(weights["knots"], points))
    for layer in range(2):
        hidden = settle(softsign(affine(weights, layer, hidden)))
    return (affine(weights, 2, hidden) + affine(weights, "_direct", inputs))[:, 0]


def encode(autoencoder: Tensors, points: Tensor) -> Tensor:
    return dense(autoencoder, points, range(2))


def decode(autoencoder: Tensors, codes: Tensor) -> Tensor:
    return dense(autoencoder, codes, range(2, 4))


def strangeness(autoencoder: Tensors, points: Tensor) -> Tensor:
    """The paper's realism, ‖AE(x) - x‖², in which lower is more realistic. Shape (rows,)."""
    return (decode(autoencoder, encode(autoencoder, points)) - points).square().sum(1)
