"""The sampling method of Nigmatullin and Zinnatullin's post on CatBoost and SHAP for hiring.

Each feature is swapped into the background alone, and whatever the sum of those effects misses is
shared out in proportion to their sizes. That is quick, but it does not converge to Shapley values
when features interact. It uses the whole background, so the seed has no effect.
"""

import numpy as np

from whyhire.explain.explanation import Attribution
from whyhire.explain.game import Game
from whyhire.scoring.cells import Table
from whyhire.scoring.scorer import Scorer
from whyhire.threads import in_chunks


def explain(model: Scorer, table: Table, background: np.ndarray | None, seed: int) -> Attribution:
    game, matrix = Game(model, background), model.encoding.matrix(table)
    players = len(game.players)
    masks = game.masks(np.tile(np.eye(players, dtype=bool), (game.teams(players), 1, 1)))
    log_odds, base_value = game.log_odds(matrix), float(game.background_log_odds.mean())
    values = np.zeros((len(matrix), len(model.encoding.features)))

    def work(rows: slice) -> None:
        for row in range(rows.start, rows.stop):
            effects = game.gains(matrix[row], masks).sum(axis=0)
            sizes = np.abs(effects) if effects.any() else np.ones(players)
            missed = log_odds[row] - base_value - effects.sum()
            values[row, game.players] = effects + missed * sizes / sizes.sum()

    in_chunks(work, len(matrix), most=32)
    return Attribution(values, base_value, log_odds, exact=False)
