"""Fairer models: the search for a less discriminatory alternative."""

from whyhire_training.alternatives.search import (
    Trial,
    best_trial,
    search_alternatives,
    with_alternatives,
)

__all__ = ["Trial", "best_trial", "search_alternatives", "with_alternatives"]
