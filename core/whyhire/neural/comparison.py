"""The advice methods side by side on one pool. Importing this loads no model code."""

from whyhire.advice.records import Advice
from whyhire.records import Record


class Estimate(Record):
    """A mean over candidates, and half the width of its 95% interval if there are two or more."""

    mean: float
    margin: float | None


class Measures(Record):
    """One method's raw proposals, before any repair.

    The last three figures are of the valid proposals, and are None if there were none.
    """

    realism: Estimate  # ‖AE(x') - x'‖², under an autoencoder that no method has seen
    prediction_gain: Estimate  # C(x') - C(x)
    actionability: Estimate  # ‖x' - x‖₁, with numbers in standard deviations
    latency_ms: Estimate
    batch_latency_s: float
    validity: Estimate
    sparsity: Estimate | None  # features changed
    survival: Estimate | None  # the share of bootstrap refits on which it still passes
    cost_ratio: float | None  # total cost over the same candidates' cheapest; needs CatBoost


class Example(Record):
    """One candidate's advice from each method, before any repair."""

    candidate: str
    score: float
    labels: dict[str, str]  # of the features that advice may change
    values: dict[str, str]  # their present values, as people read them
    advice: dict[str, Advice]
    changes: dict[str, dict[str, str]]  # each method's new values, as people read them


class Comparison(Record):
    rejected: int  # held-out candidates, or a sample of them, below the threshold
    candidates: int  # those of them who have an answer, on whom the methods are measured
    threshold: float
    durable: bool
    refits: int
    device: str
    methods: dict[str, Measures]
    example: Example
