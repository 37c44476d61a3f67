"""Reading values that were stored under one spec by another, so that each model keeps its own.

A conversion never fails. An ordinal level that the reader lacks becomes the nearest lower one that
it has, a fraction becomes the nearest integer, and whatever else it cannot read is unknown.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from whyhire.intake.columns import feature_column
from whyhire.records import Record, derived
from whyhire.spec import Feature, Kind, Spec
from whyhire.values import fold, to_tags

Value = float | bool | str | None
_TEXT = Feature(kind="category")


class ValueFormat(Record):
    """The part of a feature's spec that says what its stored values mean."""

    kind: Kind
    levels: tuple[str, ...] = ()
    separator: str = ""

    @classmethod
    def of(cls, feature: Feature) -> Self:
        separator = feature.separator if feature.kind == "tags" else ""
        return cls(kind=feature.kind, levels=feature.levels or (), separator=separator)

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "integer", "boolean")

    def fits(self, feature: Feature) -> bool:
        """Whether the feature reads these values as they are."""
        same = self.kind == feature.kind and self.levels == (feature.levels or ())
        return same and self.separator in ("", feature.separator)


@derived
def profile_columns(spec: Spec) -> dict[str, Feature]:
    """What a profile holds: the features, and as text the columns that only the audit uses."""
    return spec.features | dict.fromkeys(spec.context, _TEXT)


def strict_reader(name: str, stored: ValueFormat, feature: Feature) -> Callable[[Any], Value]:
    """Reads a stored value as the feature would read it in a file, or raises ValueError."""
    column = feature_column(name, feature)
    if stored.kind == feature.kind == "tags":
        return lambda value: column.read(to_tags(value, stored.separator))
    if stored.is_number and feature.is_numeric:
        return lambda value: column.read(float(value))
    return column.read


def reader(name: str, stored: ValueFormat, feature: Feature) -> Callable[[Any], Value]:
    read = strict_reader(name, stored, feature)
    levels = list(map(fold, stored.levels))

    def nearest(value: Any) -> Value:
        options = [value]
        if fold(value) in levels:
            rank = levels.index(fold(value))
            options += [*stored.levels[rank::-1], *stored.levels[rank:]]
        elif stored.is_number and feature.kind == "integer":
            options.append(round(value))
        for option in options:
            with suppress(ValueError):
                return read(option)
        return None

    return nearest


def convert_column(name: str, cells: Any, stored: ValueFormat, feature: Feature) -> Any:
    """Numbers and booleans come back as float64 with NaN, and words as objects."""
    if stored.fits(feature):
        return cells
    codes, distinct = pd.factorize(cells)
    values = [*map(reader(name, stored, feature), distinct.tolist()), None]
    return np.array(values, float if ValueFormat.of(feature).is_number else object)[codes]


def convert_table(table: pd.DataFrame, source: Spec, target: Spec) -> pd.DataFrame:
    """A table of the source spec, with the features that both have as the target reads them."""
    known = profile_columns(source)
    formats = {name: ValueFormat.of(known[name]) for name in target.features if name in known}
    changed = {
        name: convert_column(name, table[name], stored, target.features[name])
        for name, stored in formats.items()
        if name in table and not stored.fits(target.features[name])
    }
    return table.assign(**changed) if changed else table
