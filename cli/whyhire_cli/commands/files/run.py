from pathlib import Path

import click

from whyhire.spec import Spec
from whyhire_cli.local.pipeline import run_file
from whyhire_cli.paths import FILE, OUT_FOLDER
from whyhire_cli.service import admin
from whyhire_cli.terminal.summary import print_outputs
from whyhire_service.queue.requests import Training


@click.command()
@click.argument("file", type=FILE)
@click.option("--spec", required=True, type=click.Path(path_type=Path), help="The spec, in TOML.")
@click.option(
    "--out",
    default="out",
    show_default=True,
    type=OUT_FOLDER,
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
    training = Training(seed=seed, advice=advice, method=method)
    print_outputs(run_file(admin(), file, Spec.load(spec), out, training, skip_bad_rows), out)
