"""How well a model did on the rows that were held out of its training."""

from whyhire.records import Record


class ClassScores(Record):
    precision: float | None  # None when the model put nobody in the class
    recall: float
    f1: float
    support: int


class Evaluation(Record):
    trained_on: int
    held_out: int
    accuracy: float
    roc_auc: float
    brier: float
    log_loss: float
    positive: ClassScores
    negative: ClassScores
