"""One candidate by the rules for records, in plain Python that shares no code with the product.

Where the product stores differences and pointers, this keeps whole copies: all that files last
said, and with each decision the values that training is to see. No label is stored, only words.
"""

from collections import Counter
from dataclasses import dataclass, field


class Level(str):
    """A degree. `scale` is the levels that it was stored among, and empty for a category."""

    scale = ()


@dataclass
class Statement:
    source: str
    said: str | bool
    automatic: bool
    values: dict  # what training sees
    in_view: tuple | None  # the model and profile version of the result
    counts: bool  # false where a file spoke and a person's decision stood


@dataclass
class Report:
    """What storing some rows did."""

    counts: Counter = field(default_factory=Counter)
    conflicts: list = field(default_factory=list)


def meaning(statement, mapping):
    """True, False, or None for undecided or no statement. `mapping` has each word's meaning."""
    said = statement and statement.said
    return mapping[said] if isinstance(said, str) else said


@dataclass
class Person:
    contact: dict
    protected: dict
    profiles: list  # oldest first, each with a key for every column that it collected
    filed: dict  # what files last said, by section and name. It starts as the first word on them.
    stored_at: int  # how many models there were when the newest profile arrived
    statements: list = field(default_factory=list)
    hold: bool = False

    def merge(self, section, held, said, source, conflicts):
        """The values that change."""
        if source != "import":
            return {name: value for name, value in said.items() if value != held.get(name)}
        changes, filed = {}, self.filed[section]
        for name, value in said.items():
            if value is None or value == filed.get(name):
                continue
            if held.get(name) == filed.get(name):
                changes[name] = value
            elif held.get(name) != value:
                conflicts.append(name)
            filed[name] = value
        return changes

    def add_profile(self, values):
        self.profiles.append(values)
        self.filed["profile"] = {n: v for n, v in self.filed["profile"].items() if n in values}
        for statement in self.statements:
            known = {name: value for name, value in values.items() if value is not None}
            statement.values = known | statement.values

    def correct(self, names, wrong=None):
        """Have training see these newest values: always, or where it saw the `wrong` ones."""
        for statement in self.statements:
            for name in names:
                if wrong is None or statement.values.get(name) == wrong.get(name):
                    statement.values[name] = self.profiles[-1][name]

    def standing(self):
        return next((s for s in reversed(self.statements) if s.counts), None)

    def decision(self, mapping, by_people=False):
        """The statement that training or the audit goes by, unless it is a withdrawal."""
        for statement in reversed(self.statements):
            decided = meaning(statement, mapping) is not None
            if statement.counts and not (by_people and decided and statement.automatic):
                return statement if decided else None
        return None

    def hear(self, new, mapping, counts):
        """Take a statement. Returns "changed", "conflict" or None."""
        standing = self.standing()
        own = next((s for s in reversed(self.statements) if s.source == new.source), None)
        says, said, stands = (meaning(s, mapping) for s in (new, own, standing))
        if own and says == said and (new.source == "import" or says is None):
            return _restate(own, new, mapping, counts)
        if new.source == "api" and standing and says == stands and _adds_nothing(new, standing):
            return _restate(standing, new, mapping, counts)
        self.statements.append(new)
        if new.source == "import" and standing and standing.source != "import" and stands != said:
            new.counts = False
            return "conflict" if says not in (stands, said) else None
        counts["withdrawn"] += says is None and stands is not None
        return None if says is stands is None else "changed"


def _adds_nothing(new, standing):
    """Whether a program only agrees: it takes over no automatic decision, nor differs in words."""
    other_word = standing.source == "import" and isinstance(new.said, str)
    if other_word and new.said != standing.said:
        return False
    return new.automatic or not standing.automatic


def _restate(old, new, mapping, counts):
    was_automatic, decided = old.automatic, meaning(old, mapping) is not None
    if isinstance(old.said, str) and isinstance(new.said, str) and old.said != new.said:
        old.said, old.automatic = new.said, old.automatic and decided
    old.automatic |= new.automatic and old.source != "page"
    if old.automatic and not was_automatic and decided and old.counts:
        counts["marked_automatic"] += 1
        return "changed"
    return None
