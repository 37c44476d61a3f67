"""Which of a known candidate's facts change when a file or a person says something of them.

A person's word, on a page or through the API, always counts. A file is merged three ways, against
what files said last: repeating that changes nothing, and where both have changed a fact, the
person's stands. What files said is stored only where it differs from what is held.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

from whyhire.values import fold


@dataclass
class Merge:
    by_file: bool
    file_values: dict[str, Any]  # by "section:name"
    conflicts: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def start(cls, by_file: bool, stored: str | None) -> "Merge":
        return cls(by_file, orjson.loads(stored) if stored else {})

    def changes(
        self, section: str, held: Mapping[str, Any], said: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The values that replace those held."""
        changed = {}
        for name, value in said.items():
            fact, now = f"{section}:{name}", held.get(name)
            if self.by_file and value is None:
                continue  # a blank wipes nothing
            if self.by_file and fact in self.file_values:
                if value == now:
                    del self.file_values[fact]
                elif fold(value) != fold(self.file_values[fact]):
                    self.file_values[fact] = value
                    self.conflicts.append((section, name))
            elif value != now:
                changed[name] = value
                if not self.by_file and self.file_values.setdefault(fact, now) == value:
                    del self.file_values[fact]
        return changed

    def overruled(self, section: str, name: str) -> bool:
        """Whether a person's value stands against the file's."""
        return self.by_file and f"{section}:{name}" in self.file_values
