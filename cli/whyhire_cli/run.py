from pathlib import Path

import click

from whyhire_cli.service import connect


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--spec", required=True, type=click.Path(path_type=Path), help="The spec, in TOML.")
@click.option(
    "--out",
    default="out",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results and the audit.",
)
@click.option("--seed", default=0, type=click.IntRange(0, 2**31 - 1), help="For training.")
@click.option("--advice/--no-advice", default=True, help="Whether to advise those who fall short.")
@click.option("--method", help="Of advice: exact, countergan, rgd or csgp.")
@click.option(
    "--skip-bad-rows", is_flag=True, help="Report unreadable rows and go on without them."
)
def command(
    file: Path,
    spec: Path,
    out: Path,
    seed: int,
    advice: bool,
    method: str | None,
    skip_bad_rows: bool,
) -> None:
    """Train on a file, then score, explain, advise and audit."""
    from whyhire.spec import Spec
    from whyhire_cli.pipeline import Choices, run_file
    from whyhire_cli.summary import print_outputs, print_summary

    parsed, dispatcher = Spec.load(spec), connect()
    pool = run_file(dispatcher, file, parsed, out, Choices(seed, advice, method, skip_bad_rows))
    print_summary(dispatcher, pool, out)
    print_outputs(pool, out)
