"""Kernel SHAP: a weighted regression on coalitions, for any kind of model.

SHAP values against a background are the mean of those against each of its rows. So each background
row gets a small design of its own, and their independent errors average away, which a single large
design cannot match for the same number of predictions. Every coalition is paired with its
complement, which cancels interactions of even order, and every single feature is in each design.
The regression is solved once, with the values constrained to add up, and serves the whole batch.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import comb

from whyhire.explain.explanation import Attribution
from whyhire.explain.game import Game
from whyhire.scoring.cells import Table
from whyhire.scoring.scorer import Scorer
from whyhire.threads import in_chunks

PAIRS_A_PLAYER = 4
LEAST_PAIRS = 12_800  # over the whole background


@dataclass(frozen=True)
class _Design:
    members: np.ndarray  # (teams, 2 * pairs + 1, players): coalitions, complements, then everyone
    signs: np.ndarray  # (teams, pairs, players): half of +-1 for in or out, less the row's mean
    sizes: np.ndarray  # (teams, pairs): that mean
    solver: np.ndarray  # (teams, players, pairs)
    noise: np.ndarray  # (players, teams * pairs): each squared residual's part in the variance


def explain(model: Scorer, table: Table, background: np.ndarray | None, seed: int) -> Attribution:
    game, matrix = Game(model, background), model.encoding.matrix(table)
    players = len(game.players)
    every = 2 ** (players - 1) - 1
    pairs = min(every, max(PAIRS_A_PLAYER * players, LEAST_PAIRS // len(game.background)))
    design = _design(players, pairs, game.teams(2 * pairs + 1), seed)
    masks = game.masks(design.members)
    values = np.zeros((len(matrix), len(model.encoding.features)))
    error = np.zeros_like(values)

    def work(rows: slice) -> None:
        for row in range(rows.start, rows.stop):
            gains = game.gains(matrix[row], masks)
            totals = gains[:, -1:]
            targets = (gains[:, :pairs] - gains[:, pairs:-1]) / 2 - totals * design.sizes
            fitted = np.einsum("tpc,tc->tp", design.solver, targets)
            residuals = targets - np.einsum("tcp,tp->tc", design.signs, fitted)
            values[row, game.players] = fitted.sum(axis=0) + totals.sum() / players
            error[row, game.players] = np.einsum("pc,c->p", design.noise, residuals.ravel() ** 2)

    in_chunks(work, len(matrix), most=4)
    # The model's stand-in rows only approximate its training population.
    exact = pairs == every and background is not None
    base_value = float(game.background_log_odds.mean())
    return Attribution(values, base_value, game.log_odds(matrix), exact, np.sqrt(error))


@lru_cache(maxsize=2)
def _design(players: int, pairs: int, teams: int, seed: int) -> _Design:
    if pairs == 2 ** (players - 1) - 1:
        inside, weights, drawn = _every_coalition(players, teams)
    else:
        inside, weights, drawn = _some_coalitions(players, pairs, teams, seed)
    sizes = inside.mean(axis=2) - 0.5
    signs = inside - 0.5 - sizes[..., None]
    weighted = (signs * weights[..., None]).transpose(0, 2, 1)
    # Adding a constant makes the matrix invertible, and leaves solutions that sum to zero alone.
    solver = np.linalg.solve(weighted @ signs + 1, weighted)
    leverage = np.einsum("tcp,tpc->tc", signs, solver)
    inflation = np.divide(1, 1 - leverage, out=np.zeros_like(leverage), where=drawn)
    noise = (solver**2 * inflation[:, None]).transpose(1, 0, 2).reshape(players, -1)
    members = np.concatenate([inside, ~inside, np.ones((teams, 1, players), bool)], axis=1)
    return _Design(members, signs, sizes, solver, noise)


def _every_coalition(players: int, teams: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One coalition of each pair, its Shapley kernel weight, and whether it was drawn by chance."""
    inside = (np.arange(1, 2 ** (players - 1))[:, None] >> np.arange(players) & 1).astype(bool)
    sizes = inside.sum(axis=1)
    weights = 1 / (comb(players, sizes) * sizes * (players - sizes))
    return np.tile(inside, (teams, 1, 1)), np.tile(weights, (teams, 1)), np.zeros(len(sizes), bool)


def _some_coalitions(
    players: int, pairs: int, teams: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_every_coalition`: each player alone, then sizes drawn evenly, as leverage scores say."""
    random, count = np.random.default_rng(seed), pairs - players
    spread = (np.arange(count) + random.random((teams, 1))) / count
    sizes = 2 + (spread * (players - 3)).astype(int)
    order = random.permuted(np.tile(np.arange(players), (teams, count, 1)), axis=2)
    alone = np.tile(np.eye(players, dtype=bool), (teams, 1, 1))
    # The kernel gives a whole size 1 / (s (M - s)). A drawn pair covers two sizes.
    weights = (players - 3) / (2 * count * sizes * (players - sizes))
    return (
        np.concatenate([alone, order < sizes[..., None]], axis=1),
        np.hstack([np.full((teams, players), 1 / (players * (players - 1))), weights]),
        np.arange(pairs) >= players,
    )
