"""`whyhire compare`: every advice method side by side, in the CounteRGAN paper's two tables."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from whyhire_cli.listing import print_rows
from whyhire_cli.local_model import load, model_options

if TYPE_CHECKING:
    from whyhire.neural.comparison import Comparison


@click.command("compare")
@model_options
@click.option("--candidate", metavar="ID", help="Whose advice to show side by side.")
@click.option("--durable", is_flag=True, help="Aim at the durable score, not just the threshold.")
@click.option(
    "--rows",
    type=click.IntRange(1),
    default=1000,
    show_default=True,
    help="The most rejected held-out candidates to measure.",
)
@click.option(
    "--loss",
    type=click.Choice(["white", "black"]),
    help="Train CounteRGAN with the white-box loss, which is the default, or the black-box one.",
)
def command(
    file: Path,
    spec_path: Path,
    model_path: Path | None,
    seed: int,
    candidate: str | None,
    durable: bool,
    rows: int,
    loss: Literal["white", "black"] | None,
) -> None:
    """Compare the advice methods on FILE's held-out candidates."""
    from whyhire_training.compare_advice import compare
    from whyhire_training.fitting.durability import calibrate
    from whyhire_training.fitting.split import split
    from whyhire_training.neural import fit_advisers

    click.echo("Training and measuring. This takes about a minute on a CPU.", err=True)
    model, table = load(file, spec_path, model_path, seed)
    parts = split(table, model.spec)
    if durable and model_path is None and model.kind == "catboost":
        model = replace(model, durability=calibrate(model, parts, seed))
    if loss or model.advisers is None:
        model = replace(model, advisers=fit_advisers(model, parts.train, seed, loss or "white"))
    print_comparison(compare(model, table, seed, durable=durable, rows=rows, candidate=candidate))


def print_comparison(comparison: "Comparison") -> None:
    from whyhire.neural.tables import example_table, metrics_table

    aim = "the durable score" if comparison.durable else "the threshold"
    metrics, example = metrics_table(comparison), example_table(comparison)
    click.echo(
        f"{comparison.candidates:,} of {comparison.rejected:,} rejected held-out candidates have "
        f"an answer. Their proposals aim at {aim}\nand are not repaired. Means with 95% "
        f"intervals, on {comparison.device}. Survival is over {comparison.refits} refits.\n"
    )
    print_rows(list(metrics[0]), (list(row.values()) for row in metrics))
    click.echo(
        f"\nAdvice for candidate {comparison.example.candidate}, "
        f"at a threshold of {comparison.threshold:.3f}:\n"
    )
    print_rows(list(example[0]), (list(row.values()) for row in example))
