"""`whyhire init`: draft a spec from an export."""

from pathlib import Path

import click

from whyhire.intake.draft import draft_spec
from whyhire.spec import FileHints
from whyhire_cli.paths import FILE


@click.command("init")
@click.argument("file", type=FILE)
@click.option("--outcome", required=True, metavar="COLUMN", help="The column of past decisions.")
@click.option(
    "--positive",
    multiple=True,
    metavar="VALUE",
    help="An outcome that means accepted. Repeat it for several. Not needed for words like Hired.",
)
@click.option("--name", help="The pool's name.  [default: the file's]")
@click.option("--sheet", help="The sheet to read, in a workbook.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The mark in a number like 1,234.")
@click.option("--encoding", help="The text encoding, such as cp1250, if accents come out wrong.")
def command(
    file: Path, outcome: str, positive: tuple[str, ...], name: str | None, **hints: str | None
) -> None:
    """Print a draft spec for an export of past candidates.

    FILE is CSV, TSV, Excel, Parquet or JSON Lines. Save the draft with `> spec.toml`.
    """
    draft = draft_spec(file, outcome, positive, name, FileHints.parse(hints))
    # As bytes, because TOML is UTF-8 whatever the terminal's encoding is.
    click.echo(draft.text.encode(), nl=False)
    roles = [column.role for column in draft.columns]
    click.echo(
        f"Features: {roles.count('feature')}. Protected: {roles.count('protected')}. "
        f"Left out: {roles.count('ignored')}. Check the lines that say UNSURE, and mark what a "
        "candidate can change.",
        err=True,
    )
