"""The sections of an audit that question the model itself, and the rows that each is given."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from whyhire.audit.error_rates import error_tables
from whyhire.audit.gaps import split_gaps
from whyhire.audit.records import Section
from whyhire.audit.recourse import recourse_tables
from whyhire.audit.rows import held_out_of
from whyhire.audit.sampling import sample, sample_by_group
from whyhire.audit.sections import ErrorTable, Gap, ModelSummary, RateTable, RecourseTable, Swap
from whyhire.audit.swaps import swap
from whyhire.errors import ModelError
from whyhire.grouping import Grouping

if TYPE_CHECKING:
    from whyhire.model.model import Model

EXPLAINED = 20_000
EXPLAINED_SLOWLY = 600
ADVISED = 2_000
SWAPPED = 20_000


@dataclass(frozen=True, eq=False)
class ModelChecks:
    model: "Model"
    table: pd.DataFrame
    groupings: list[Grouping]
    scores: np.ndarray
    seed: int
    notes: dict[Section, str] = field(default_factory=dict)

    def summary(self) -> ModelSummary:
        rows = sample(len(self.table), self._explained // 5, self.seed)
        why = self.model.explain(self.table.iloc[rows], seed=self.seed)
        sizes = np.abs(why.values).mean(axis=0)
        return ModelSummary(
            kind=self.model.kind,
            threshold=self.model.threshold,
            features=self.model.spec.features,
            protected_inputs=tuple(self.model.protected_inputs),
            evaluation=self.model.evaluation,
            importance={why.features[i]: sizes[i] for i in np.argsort(-sizes, kind="stable")},
        )

    def errors(self, decided: np.ndarray, accepted: np.ndarray, share: float) -> list[ErrorTable]:
        if self.model.evaluation is None:
            self.notes["errors"] = (
                "Not measured: the model was trained elsewhere, so no row is known to be held out."
            )
            return []
        rows = np.flatnonzero(decided & held_out_of(self.model, self.table))
        if not len(rows):
            self.notes["errors"] = "Not measured: no held-out candidate has a recorded decision."
            return []
        self.notes["errors"] = f"Measured on {len(rows):,} decisions that no model trains on."
        groupings = [by.take(rows) for by in self.groupings]
        threshold = self.model.threshold
        return error_tables(groupings, accepted[rows], self.scores[rows], threshold, share)

    def gaps(self, tables: list[RateTable]) -> list[Gap]:
        rows, groupings = self._sample("gaps", np.arange(len(self.table)), self._explained)
        if not len(rows):
            return []
        why = self.model.explain(self.table.iloc[rows], seed=self.seed)
        return list(split_gaps(why, groupings, tables))

    def recourse(self, share: float) -> list[RecourseTable]:
        rejected = np.flatnonzero(self.scores < self.model.threshold)
        if all(feature.change == "fixed" for feature in self.model.spec.features.values()):
            reason = "the spec marks no feature as one that a candidate can change."
        elif self.model.kind != "catboost" and self.model.advisers is None:
            reason = "this model cannot advise until its GAN has been trained."
        else:
            rows, groupings = self._sample("recourse", rejected, ADVISED)
            reason = "everyone in a known group is recommended."
            try:
                if len(rows):
                    advice = self.model.advise(self.table.iloc[rows], durable=False)
                    return recourse_tables(advice, groupings, share)
            except ModelError as error:
                reason = f"the model cannot advise. {error}"
        self.notes["recourse"] = f"Not measured: {reason}"
        return []

    def swaps(self) -> list[Swap]:
        rows = self.table.iloc[sample(len(self.table), SWAPPED, self.seed)]
        if self.model.protected_inputs and len(rows) < len(self.table):
            self.notes["swaps"] = f"Measured on {len(rows):,} candidates drawn at random."
        swaps = (swap(self.model, rows, name) for name in self.model.protected_inputs)
        return [found for found in swaps if found]

    @property
    def _explained(self) -> int:
        return EXPLAINED if self.model.tabular else EXPLAINED_SLOWLY

    def _sample(
        self, section: Section, among: np.ndarray, most: int
    ) -> tuple[np.ndarray, list[Grouping]]:
        rows, groupings = sample_by_group(self.groupings, among, most, self.seed)
        if len(among) > most:
            self.notes[section] = (
                f"Measured on {len(rows):,} of {len(among):,} candidates, drawn at random "
                "with an equal quota for each group."
            )
        return rows, groupings
