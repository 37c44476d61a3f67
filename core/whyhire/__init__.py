"""Explainable hiring: specs, intake, models, explanations, advice and audits."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whyhire.errors import WhyhireError
    from whyhire.intake.table import read_table
    from whyhire.model.model import Model
    from whyhire.spec import Spec

__all__ = ["Model", "Spec", "WhyhireError", "read_table"]

# Loaded on first use, so that the command line and the API start without the numeric libraries.
_HOMES = {
    "Model": "whyhire.model.model",
    "Spec": "whyhire.spec",
    "WhyhireError": "whyhire.errors",
    "read_table": "whyhire.intake.table",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whyhire' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
