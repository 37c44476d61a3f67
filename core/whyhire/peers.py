"""What comparable accepted candidates have, which limits advice and focuses reasons.

Candidates are comparable when they share the value of one fixed feature, such as the department.
Every figure here stands for several candidates. Importing this loads no model code.
"""

from whyhire.records import Record
from whyhire.values import fold


class PeerGroup(Record):
    """One feature among one group of candidates."""

    add: tuple[str, ...] = ()  # the tags or categories that advice may offer
    remove: tuple[str, ...] = ()  # the tags that it may ask a candidate to drop
    span: tuple[float, float] | None = None  # the usual range of a number that it may lower
    # What each tag adds to the log-odds, against the average candidate, when held and when missing.
    held: dict[str, float] = {}
    missing: dict[str, float] = {}


class Peers(Record):
    """One feature's groups."""

    by: str | None = None  # the feature whose value makes candidates comparable
    groups: dict[str, PeerGroup] = {}  # by its folded value
    others: PeerGroup  # for any other value, and for everyone without `by`

    def group(self, value: object) -> PeerGroup:
        return self.groups.get(fold(value), self.others)
