"""`whyhire explain`: SHAP values and reasons for the candidates in a file, with no queue."""

from pathlib import Path

import click
import pandas as pd

from whyhire.errors import RequestError
from whyhire.explain.explanation import Explanation
from whyhire.explain.methods import METHODS
from whyhire.model.bundle import to_bytes
from whyhire.reports.spreadsheet import to_csv
from whyhire_cli.local.model_options import load, model_options, write
from whyhire_cli.paths import OUT_FILE

_PRINTED = 3


@click.command("explain")
@model_options
@click.option("--method", type=click.Choice(METHODS), help="By default, exact where it applies.")
@click.option("--id", "ids", multiple=True, help="Explain only this candidate. May be repeated.")
@click.option("--out", type=OUT_FILE, help="A CSV file for the scores and SHAP values.")
@click.option(
    "--save-model", type=OUT_FILE, help="Also save the model; as CatBoost's if named .cbm."
)
def command(
    file: Path,
    spec_path: Path,
    model_path: Path | None,
    seed: int,
    method: str | None,
    ids: tuple[str, ...],
    out: Path | None,
    save_model: Path | None,
) -> None:
    model, table = load(file, spec_path, model_path, seed)
    if absent := [candidate for candidate in ids if candidate not in table.index]:
        raise RequestError(f"There is no candidate {absent[0]!r} in {file}.")
    rows = table.loc[list(ids)] if ids else table if out else table.iloc[:_PRINTED]
    why = model.explain(rows, method, seed=seed)
    click.echo(f"Method: {why.method} ({'exact' if why.exact else 'approximate'} SHAP values).")
    if model.protected_inputs:
        taken = ", ".join(model.protected_inputs)
        click.echo(f"This model takes {taken}, so it can be audited but cannot go live.")
    for position in range(len(ids) or min(_PRINTED, len(rows))):
        _print_reasons(why, rows, position)
    if out:
        write(out, to_csv(_results(why, rows)))
    elif len(rows) < len(table) and not ids:
        click.echo(f"\nThese are {len(rows)} of {len(table):,}. Use --id or --out for others.")
    if save_model:
        as_cbm = save_model.suffix.lower() == ".cbm"
        write(save_model, model.trees.to_bytes() if as_cbm else to_bytes(model, advisers=True))


def _print_reasons(why: Explanation, rows: pd.DataFrame, position: int) -> None:
    found, threshold = why.reasons(position), why.model.threshold
    verdict = "recommended" if why.scores[position] >= threshold else "not recommended"
    lines = [
        f"Candidate {rows.index[position]}: score {found.score_points:.1f}, {verdict} "
        f"(threshold {100 * threshold:.1f}, base score {found.base_points:.1f})",
        *(f"  + {factor.sentence}" for factor in found.top_for),
        *(f"  - {factor.sentence}" for factor in found.top_against),
    ]
    # A cell must not be able to send the terminal control codes.
    click.echo("".join("\n" + "".join(filter(str.isprintable, line)) for line in lines))


def _results(why: Explanation, rows: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "id": rows.index.array,
        "score": why.scores,
        "recommended": why.scores >= why.model.threshold,
        "method": why.method,
        "exact": why.exact,
        "base_value": why.base_value,
    }
    for prefix, numbers in (("why", why.values), ("error", why.error)):
        if numbers is not None:
            columns |= {f"{prefix}:{name}": numbers[:, i] for i, name in enumerate(why.features)}
    return pd.DataFrame(columns)
