"""`whyhire plot`: draw one picture of a model's explanations or data."""

from pathlib import Path

import click

from whyhire.errors import RequestError
from whyhire.reports.plots import KINDS, LOCAL_KINDS, check_plot, draw
from whyhire_cli.local.model_options import load, model_options, write
from whyhire_cli.paths import OUT_FILE


@click.command("plot")
@model_options
@click.option("--kind", type=click.Choice(KINDS), default="beeswarm", show_default=True)
@click.option("--out", type=OUT_FILE, required=True, help="The picture, ending in .svg or .png.")
@click.option("--id", "candidate", help="The candidate, for waterfall and local_bar.")
@click.option("--feature", help="The feature, for dependence. By default, the most important.")
def command(
    file: Path,
    spec_path: Path,
    model_path: Path | None,
    seed: int,
    kind: str,
    out: Path,
    candidate: str | None,
    feature: str | None,
) -> None:
    format = out.suffix.lower().removeprefix(".")
    check_plot(kind, format)
    if kind in LOCAL_KINDS and candidate is None:
        raise RequestError(f"A {kind} plot shows one candidate. Name one with --id.")
    model, table = load(file, spec_path, model_path, seed)
    write(out, draw(kind, model, table, row=candidate, feature=feature, format=format))
