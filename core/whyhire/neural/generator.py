"""CounteRGAN's residual generator: from a profile to the changes to make, without a search.

For each column that may move, it says whether to move and how far across the row's own room. So
no output can touch a fixed feature, go the wrong way or leave a range.
"""

from whyhire.neural.layers import dense, ramps
from whyhire.neural.moves import Moves
from whyhire.neural.runtime import Tensor, Tensors, straight_through, torch

_MORE = 0.25  # the share by which a second request exceeds the first


def view(knots: Tensor, moves: Moves, rises: Tensor) -> Tensor:
    """What the generator is shown: the profile, its room, and the log-odds that it must gain."""
    fine = ramps(knots[:, torch.isin(knots[0].long(), moves.movable)], moves.points)
    # The profile has many columns, which at full size would drown the room and the rise.
    profile = 0.15 * torch.cat([moves.points.clamp(-4, 4), fine], dim=1)
    room = torch.cat([moves.low, moves.high], dim=1).clamp(-4, 4)
    rise = rises[:, None]
    return torch.cat([profile, room, rise / 2 - 1, 2 * (rise - 1).tanh()], dim=1)


def read(outputs: Tensor, moves: Moves) -> tuple[Tensor, Tensor]:
    """The generator's outputs as 0/1 gates and rounded amounts, each (rows, movable)."""
    wishes, shares = outputs.chunk(2, dim=1)
    leads = moves.leads(wishes)
    gates = straight_through((leads > 0).to(leads.dtype), torch.sigmoid(leads))
    return gates, moves.round(torch.lerp(moves.low, moves.high, torch.sigmoid(shares)))


def generate(generator: Tensors, surrogate: Tensors, moves: Moves, rises: Tensor) -> Tensor:
    """Moves that keep every limit. Shape (rows, movable).

    Asking once more where the surrogate expects too little costs less than asking more of all.
    """

    def ask(moves: Moves, rises: Tensor) -> Tensor:
        gates, amounts = read(dense(generator, view(surrogate["knots"], moves, rises)), moves)
        return gates * amounts

    move = ask(moves, rises)
    if (short := moves.gain(surrogate, move) < rises).any():
        move[short] = ask(moves.take(short), (rises + _MORE * rises.clamp(min=1))[short])
    return move
