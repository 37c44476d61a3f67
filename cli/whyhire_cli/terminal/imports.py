"""What an import did, for the terminal."""

from collections.abc import Mapping, Sequence

import click

from whyhire_cli.terminal.tables import print_rows
from whyhire_service.records import Conflict, Rejection

_ALWAYS_SHOWN = ("created", "updated", "unchanged", "outcomes", "rejected")
_NOTES = {
    "erased": "Rows skipped because their candidates were erased: {:,}.",
    "withdrawn": "Outcomes withdrawn: {:,}.",
    "marked_automatic": "Earlier outcomes now marked automatic: {:,}.",
    "changed_after_decision": "Candidates whose values changed after their decision: {:,}. "
    "Training keeps the values that the decision was made on. If those were mistakes, import the "
    "file again with --correction.",
    "conflicts": "Facts that both the file and a person changed: {:,}. The person's value stands.",
}


def print_import(
    counts: Mapping[str, int], conflicts: Sequence[Conflict], rejected: Sequence[Rejection]
) -> None:
    click.echo(", ".join(f"{counts[name]:,} {name}" for name in _ALWAYS_SHOWN))
    for name, note in _NOTES.items():
        if counts[name]:
            click.echo(note.format(counts[name]))
    if conflicts:
        print_rows(("Id", "Column"), ((conflict.id, conflict.column) for conflict in conflicts))
    if rejected:
        print_rows(("Row", "Column", "Reason", "Id"), rejected)
