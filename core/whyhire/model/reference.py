"""A population in aggregate, kept so that a later one can be compared with it.

Nothing here describes one person: a bin or a word stands for several candidates, a bin's edge lies
between two values, and small groups are left out.
"""

from collections import Counter
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from whyhire.grouping import MIN_GROUP, groupings
from whyhire.records import Record
from whyhire.scoring.encoding import MIN_SHARED
from whyhire.spec import Feature, Spec
from whyhire.values import fold, to_tags

BINS = 10
MAX_WORDS = 20


class Histogram(Record):
    """Counts between edges and then of blanks, or of each word and then of all other words."""

    edges: tuple[float, ...] | None = None
    words: tuple[str, ...] = ()
    separator: str | None = None  # set when a cell holds several words
    counts: tuple[int, ...] = ()

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> Self:
        known = np.sort(numbers[np.isfinite(numbers)])
        cuts = [0]
        deciles = known[np.arange(BINS) * len(known) // BINS] if len(known) else known
        for cut in np.union1d(known.searchsorted(deciles), known.searchsorted(deciles, "right")):
            if min(cut - cuts[-1], len(known) - cut) >= max(MIN_SHARED, len(known) // 50):
                cuts.append(cut)
        edges = tuple(known[cut - 1] / 2 + known[cut] / 2 for _, cut in pairwise(cuts))
        return cls(edges=edges).recount(numbers)

    @classmethod
    def of_feature(cls, cells: pd.Series, feature: Feature) -> Self:
        if feature.is_numeric:
            return cls.of_numbers(cells.to_numpy(np.float64, na_value=np.nan))
        separator = feature.separator if feature.kind == "tags" else None
        found = _count_words(cells, separator)
        shared = [word for word in sorted(found) if found[word] >= MIN_SHARED]
        words = sorted(shared, key=lambda word: -found[word])[:MAX_WORDS]
        return cls(words=tuple(words), separator=separator).recount(cells)

    def recount(self, cells: pd.Series | np.ndarray) -> Self:
        """The same bins, filled from other candidates."""
        if self.edges is None:
            found = _count_words(pd.Series(cells), self.separator)
            counts = [*(found.pop(word, 0) for word in self.words), found.total()]
        else:
            numbers = pd.Series(cells).to_numpy(np.float64, na_value=np.nan)
            blank = len(self.edges) + 1
            bins = np.where(np.isnan(numbers), blank, np.searchsorted(self.edges, numbers))
            counts = np.bincount(bins, minlength=blank + 1).tolist()
        return self.model_copy(update={"counts": tuple(counts)})


class GroupCount(Record):
    attributes: tuple[str, ...]
    group: tuple[str, ...]
    applicants: int
    selected: int


class Reference(Record):
    rows: int
    features: dict[str, Histogram]
    scores: Histogram | None
    groups: tuple[GroupCount, ...]  # who was recommended

    @classmethod
    def measure(
        cls, rows: pd.DataFrame, spec: Spec, scores: np.ndarray | None, threshold: float | None
    ) -> Self:
        """Summarise rows of a table from `read_table`, and their scores if they have any."""
        groups = []
        if scores is not None and threshold is not None:
            groups = [
                GroupCount(attributes=by.attributes, group=label, applicants=n, selected=int(k))
                for by in groupings(rows, spec)
                for label, n, k in zip(
                    by.labels, by.count().tolist(), by.count(scores >= threshold), strict=True
                )
                if n >= MIN_GROUP
            ]
        return cls(
            rows=len(rows),
            features={
                name: Histogram.of_feature(rows[name], feature)
                for name, feature in spec.features.items()
                if name in rows
            },
            scores=None if scores is None else Histogram.of_numbers(scores),
            groups=tuple(groups),
        )


def _count_words(cells: pd.Series, separator: str | None) -> Counter[str]:
    codes, values = pd.factorize(cells)
    counts = np.bincount(codes + 1, minlength=len(values) + 1).tolist()
    found: Counter[str] = Counter()
    for value, count in zip((None, *values.tolist()), counts, strict=True):
        for word in (to_tags(value, separator) or [""]) if separator else [value]:
            found[fold(word)] += count
    return found
