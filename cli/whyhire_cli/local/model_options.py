"""The arguments of the commands that work on a file in this process, with no queue."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import pandas as pd

import whyhire_training
from whyhire import Model, Spec, read_table
from whyhire.errors import RequestError
from whyhire_cli.paths import FILE


def model_options(command: Callable[..., None]) -> Any:
    for option in (
        click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True),
        click.option(
            "--model",
            "model_path",
            type=FILE,
            help="A saved model or a CatBoost .cbm file. Without it, one is trained on FILE.",
        ),
        click.option("--spec", "spec_path", type=FILE, required=True, help="The pool's spec."),
        click.argument("file", type=FILE),
    ):
        command = option(command)
    return command


def load(
    file: Path, spec_path: Path, model_path: Path | None, seed: int
) -> tuple[Model, pd.DataFrame]:
    spec = Spec.load(spec_path)
    table = read_table(file, spec)
    if model_path is None:
        return whyhire_training.train(table, spec, seed, gan=False, durable=False), table
    if zipfile.is_zipfile(model_path):
        return Model.load(model_path), table
    return whyhire_training.import_catboost(model_path, table, spec, seed), table


def write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise RequestError(f"Cannot write to {path}: {error.strerror}.") from None
    click.echo(f"Wrote {path}")
