"""Training, evaluating and choosing between models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whyhire_training.imported.adopt import import_catboost
    from whyhire_training.pipeline import train, with_threshold

__all__ = ["import_catboost", "train", "with_threshold"]

# Loaded on first use, so that the GAN's training needs only torch and numpy.
_MODULES = {"import_catboost": "imported.adopt", "train": "pipeline", "with_threshold": "pipeline"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'whyhire_training' has no attribute {name!r}")
    return getattr(import_module(f"whyhire_training.{_MODULES[name]}"), name)
