"""The game that the estimators play, which needs only a scoring function."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyhire.scoring.scorer import Scorer

_CELLS = 2**22  # in one matrix of mixed rows


@dataclass(frozen=True)
class Game:
    """A coalition's worth is the mean log-odds of the background with its features swapped in."""

    model: Scorer
    given: np.ndarray | None

    @property
    def background(self) -> np.ndarray:
        return self.model.background.rows if self.given is None else self.given

    @cached_property
    def players(self) -> np.ndarray:
        """The features that have an input."""
        return np.unique(self.model.encoding.owners)

    @cached_property
    def background_log_odds(self) -> np.ndarray:
        return self.log_odds(self.background)

    def log_odds(self, matrix: np.ndarray) -> np.ndarray:
        return self.model.log_odds(matrix)

    def _mixed_log_odds(self, matrix: np.ndarray) -> np.ndarray:
        """An estimate needs these by the thousand, and not to the last bit."""
        return getattr(self.model.classifier, "rough_log_odds", self.log_odds)(matrix)

    def teams(self, coalitions: int) -> int:
        """How many background rows can be mixed with this many coalitions at once."""
        room = _CELLS // (coalitions * len(self.model.encoding.inputs))
        return max(1, min(room, len(self.background)))

    def masks(self, members: np.ndarray) -> np.ndarray:
        """From (teams, coalitions, players) flags to (inputs, teams, coalitions)."""
        seats = np.searchsorted(self.players, self.model.encoding.owners)
        return np.ascontiguousarray(members.transpose(2, 0, 1)[seats])

    def gains(self, row: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """What each team adds to each of its coalitions' worth. Shape (teams, coalitions).

        The background's rows are dealt out to the teams in turn.
        """
        inputs, teams, coalitions = masks.shape
        gains = np.zeros((teams, coalitions))
        for start in range(0, len(self.background), teams):
            part = slice(start, start + teams)
            others = self.background[part].T
            dealt = others.shape[1]
            mixed = np.where(masks[:, :dealt], row[:, None, None], others[:, :, None])
            scored = self._mixed_log_odds(mixed.reshape(inputs, -1).T).reshape(dealt, coalitions)
            gains[:dealt] += scored - self.background_log_odds[part, None]
        return gains / len(self.background)
