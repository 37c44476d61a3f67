"""CounteRGAN's residual generator: from a profile to the changes to make, in one pass.

For each column that may move, it says whether to move and how far across the row's own room. So
no output can touch a fixed feature, go the wrong way or leave a range.
"""

from whyhire.neural.layers import dense, ramps
from whyhire.neural.moves import Moves
from whyhire.neural.runtime import Tensor, Tensors, straight_through, torch


def view(knots: Tensor, moves: Moves, rises: Tensor) -> Tensor:
    """What the generator is shown: the profile, its room, and the log-odds that it must gain."""
    graded = moves.movable[moves.movable < len(knots)]
    fine = ramps(knots[graded], moves.points[:, graded])
    # Fixed features matter mostly through the score, and at full size would drown it.
    profile = moves.points.clamp(-4, 4) * 0.2
    room = torch.cat([moves.low, moves.high], dim=1).clamp(-4, 4)
    rise = rises[:, None]
    return torch.cat([profile, fine, room, rise / 2 - 1, 2 * (rise - 1).tanh()], dim=1)


def read(outputs: Tensor, moves: Moves) -> tuple[Tensor, Tensor]:
    """The generator's outputs as 0/1 gates and rounded amounts, each (rows, movable)."""
    wishes, shares = outputs.chunk(2, dim=1)
    leads = moves.leads(wishes)
    gates = straight_through((leads > 0).to(leads.dtype), torch.sigmoid(leads))
    return gates, moves.round(torch.lerp(moves.low, moves.high, torch.sigmoid(shares)))


def generate(generator: Tensors, knots: Tensor, moves: Moves, rises: Tensor) -> Tensor:
    """Moves that keep every limit. Shape (rows, movable)."""
    gates, amounts = read(dense(generator, view(knots, moves, rises)), moves)
    return gates * amounts
