"""The promotion gate: whether a new model may go live without a person's decision."""

from whyhire_training.gate.judging import judge

__all__ = ["judge"]
