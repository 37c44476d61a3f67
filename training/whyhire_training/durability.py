"""How far past the threshold advice must aim to outlast retraining."""

from whyhire.advice.records import Durability
from whyhire.model.model import Model
from whyhire_training.split import Split


def calibrate(model: Model, rows: Split, seed: int) -> Durability | None:
    return None
