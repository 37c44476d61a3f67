"""Training, evaluating and choosing between models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whyhire_training.fit import train
    from whyhire_training.importing import import_catboost

__all__ = ["import_catboost", "train"]

# Loaded on first use, so that the GAN's training needs only torch and numpy.
_HOMES = {"import_catboost": "importing", "train": "fit"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whyhire_training' has no attribute {name!r}")
    return getattr(import_module(f"whyhire_training.{_HOMES[name]}"), name)
