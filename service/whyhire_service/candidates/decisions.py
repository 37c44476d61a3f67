"""What a source's word on a candidate's outcome does to their recorded decision.

A source is compared with what it said last. A file that repeats itself undoes nothing, and where a
person has decided otherwise since, the file's new word is kept but does not count.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import orjson

from whyhire.intake.conversion import Value
from whyhire.values import fold
from whyhire_service.records import Outcome

Values = Mapping[str, Value]


@dataclass(frozen=True)
class Origin:
    """Where some facts came from, and how their decisions were made."""

    source: Literal["import", "api", "page"]
    automatic: bool = False  # made by a rule or a score, with no person's judgement
    score_shown: bool | None = None  # None: assume so wherever the candidate had a result
    reason: str | None = None
    correction: bool = False  # the values were wrong before, so training must not see the old ones


@dataclass
class Decisions:
    """The changes to a batch of candidates' outcomes."""

    origin: Origin
    actor: str
    statements: dict[int, list[Outcome]]  # as stored
    added: list[Outcome] = field(default_factory=list)
    amended: dict[tuple[int, int], Outcome] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    news: int = 0  # changes that a training would see

    def standing(self, key: int) -> Outcome | None:
        return next((o for o in reversed(self.statements.get(key, ())) if o.effective), None)

    def record(
        self,
        key: int,
        version: int,
        positive: bool | None,
        word: str | None,
        result: tuple[int, int] | None,
    ) -> Literal["unchanged", "changed", "conflict"]:
        """`result` is the model and profile version of the candidate's current result."""
        origin, said, held = self.origin, self.statements.get(key, []), self.standing(key)
        last = next((o for o in reversed(said) if o.source == origin.source), None)
        before, now = (outcome and outcome.positive for outcome in (last, held))
        if origin.source == "import" and last and before == positive:
            return self._repeat(last, word)
        if origin.source == "api" and last and before is positive is None:
            return self._repeat(last, word)
        agrees = held is not None and now == positive
        if origin.source == "api" and held and agrees and self._only_confirms(held, word):
            return self._repeat(held, word if held.said else None)
        overruled = origin.source == "import" and held is not None and held.source != "import"
        overruled = overruled and before != now
        shown = result is not None if origin.score_shown is None else origin.score_shown
        model, profile = result if result and shown else (None, None)
        self.added.append(
            Outcome(
                key=key,
                number=len(said) + 1,
                version=version,
                positive=positive,
                source=origin.source,
                score_shown=shown,
                automatic=origin.automatic,
                reason=origin.reason,
                actor=self.actor,
                created_at=time.time(),
                said=word,
                effective=not overruled,
                shown_model=model,
                shown_profile=profile,
                corrections=None,
            )
        )
        if overruled:
            return "unchanged" if agrees or before is positive is None else "conflict"
        if positive is now is None:
            return "unchanged"
        self.counts["withdrawn"] += positive is None
        self.news += positive is None or not origin.automatic
        return "changed"

    def _only_confirms(self, held: Outcome, word: str | None) -> bool:
        """Another word for a file's decision is news, since a new mapping may part the two."""
        if held.source == "import" and word and held.said and fold(word) != fold(held.said):
            return False
        return self.origin.automatic or not held.automatic

    def _repeat(self, outcome: Outcome, word: str | None) -> Literal["unchanged", "changed"]:
        """The same decision may come in a new word, or marked automatic. It keeps its profile."""
        reworded = word is not None and fold(word) != fold(outcome.said)
        automatic = outcome.automatic or (self.origin.automatic and outcome.source != "page")
        if outcome.positive is None and reworded:
            automatic = self.origin.automatic
        if reworded or automatic != outcome.automatic:
            self._amend(outcome, said=word if reworded else outcome.said, automatic=automatic)
        if automatic == outcome.automatic or outcome.positive is None or not outcome.effective:
            return "unchanged"
        self.counts["marked_automatic"] += 1
        self.news += 1
        return "changed"

    def correct(
        self, key: int, history: Sequence[Values], version: int, right: Values, *, always: bool
    ) -> bool:
        """Have training read the `right` values from this profile version. True if that is news.

        Unless `always`, only where it saw the values that they replace, which end the `history`.
        """
        mended = False
        for outcome in self.statements.get(key, ()):
            seen = {name: _seen(history, outcome, name) for name in right}
            wrong = [n for n, value in seen.items() if always or value == history[-1].get(n)]
            if names := [name for name in wrong if seen[name] != right[name]]:
                corrected = outcome.corrected | dict.fromkeys(names, version)
                self._amend(outcome, corrections=orjson.dumps(corrected).decode())
                mended |= outcome.positive is not None
        self.news += mended
        return mended

    def _amend(self, outcome: Outcome, **values: object) -> None:
        name = outcome.key, outcome.number
        self.amended[name] = self.amended.get(name, outcome)._replace(**values)  # type: ignore[arg-type]


def _seen(history: Sequence[Values], outcome: Outcome, name: str) -> Value:
    """The value that training sees for a decision."""
    first, *later = history[outcome.corrected.get(name, outcome.version) - 1 :]
    if name in first:
        return first[name]
    return next((values[name] for values in later if values.get(name) is not None), None)
