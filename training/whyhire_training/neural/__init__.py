"""Training the network model kind and the neural advice methods.

Only `fit` knows of models and tables. The other modules need just torch and numpy, so `fit` is
loaded on first use.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whyhire_training.neural.fit import fit_advisers

__all__ = ["fit_advisers"]


def __getattr__(name: str) -> Any:
    if name != "fit_advisers":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from whyhire_training.neural.fit import fit_advisers

    return fit_advisers
