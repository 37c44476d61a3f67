"""What advice needs of a model, beyond scoring."""

from typing import Protocol

from whyhire.advice.records import Durability
from whyhire.scoring.scorer import Scorer


class AdvisedModel(Scorer, Protocol):
    @property
    def durability(self) -> Durability | None: ...
