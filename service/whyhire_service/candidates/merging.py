"""Which of a known candidate's facts change when a file or a person says something of them.

A person's word, on a page or through the API, always counts. A file is merged three ways, against
what files said last: repeating that changes nothing, and where both have changed a fact, the
person's stands. What files said is stored only where it differs from what is held.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

from whyhire.intake.words import group_key
from whyhire.spec import Spec
from whyhire.values import fold


@dataclass
class Merge:
    by_file: bool
    file_values: dict[str, Any]  # by "section:name"
    spec: Spec
    conflicts: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def start(cls, by_file: bool, stored: str | None, spec: Spec) -> "Merge":
        return cls(by_file, orjson.loads(stored) if stored else {}, spec)

    def _kept(self, section: str, name: str, value: Any) -> Any:
        """Tags are kept one to a line, since the spec's separator may change."""
        feature = self.spec.features.get(name) if section == "profile" else None
        if value and feature and feature.kind == "tags":
            return value.replace(feature.separator, "\n")
        return value

    def _key(self, section: str, name: str, value: Any) -> object:
        """What the spellings of one value share, and the orders of one set of tags."""
        if section == "protected":
            return group_key(self.spec.protected[name].kind, value)
        kept = self._kept(section, name, value)
        return set(map(fold, kept.split("\n") if isinstance(kept, str) else [kept]))

    def changes(
        self,
        section: str,
        held: Mapping[str, Any],
        said: Mapping[str, Any],
        cleared: Collection[str] = (),
    ) -> dict[str, Any]:
        """The values that replace those held. A file's None counts only for the `cleared`."""
        changed = {}
        for name, value in said.items():
            fact, now = f"{section}:{name}", held.get(name)
            if self.by_file and value is None and name not in cleared:
                continue  # a blank wipes nothing
            if fact in self.file_values and self.file_values[fact] == self._kept(
                section, name, now
            ):
                del self.file_values[fact]  # new labels have made one group of the two
            if self.by_file and fact in self.file_values:
                new, filed = (self._key(section, name, v) for v in (value, self.file_values[fact]))
                if value == now or new == self._key(section, name, now) != filed:
                    del self.file_values[fact]
                elif new != filed:
                    self.file_values[fact] = self._kept(section, name, value)
                    self.conflicts.append((section, name))
            elif value != now:
                changed[name] = value
                if not self.by_file:
                    filed = self.file_values.setdefault(fact, self._kept(section, name, now))
                    if filed == self._kept(section, name, value):
                        del self.file_values[fact]
        return changed

    def forget(self, section: str, names: Collection[str]) -> None:
        """For values that are no longer held, so that a file can give them again."""
        for name in names:
            self.file_values.pop(f"{section}:{name}", None)

    def overruled(self, section: str, name: str) -> bool:
        """Whether a person's value stands against the file's."""
        return self.by_file and f"{section}:{name}" in self.file_values
