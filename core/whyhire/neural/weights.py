"""The neural advisers as plain arrays, so that storing and loading them needs no torch."""

from pydantic import Field

from whyhire.records import Array, Record

ADVISERS_VERSION = 1

Weights = dict[str, Array]


class Advisers(Record):
    """What the `countergan`, `rgd` and `csgp` advice methods need, for one trained model."""

    version: int = Field(default=ADVISERS_VERSION, le=ADVISERS_VERSION)
    space: Weights
    surrogate: Weights
    generator: Weights
    autoencoder: Weights
    prototypes: Array  # means of the autoencoder's codes over many candidates, never one's own
    margins: dict[str, float]  # the log-odds by which each method aims past its target
