"""Training, evaluating and choosing between models."""

from whyhire_training.fit import train

__all__ = ["train"]
