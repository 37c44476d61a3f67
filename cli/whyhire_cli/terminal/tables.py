"""Records as a table in the terminal."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_rows(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Nothing is cut short, so that an id can be copied, and cells are never read as markup."""
    table = Table(*headers, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else str(cell)) for cell in row))
    Console(width=10_000).print(table)


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")
