from pathlib import Path

import click
import pandas as pd

from whyhire.sample import write_sample
from whyhire.spec import Spec
from whyhire_cli.commands.roles import serve
from whyhire_cli.local.pipeline import run_file
from whyhire_cli.paths import OUT_FOLDER
from whyhire_cli.service import admin
from whyhire_cli.terminal.summary import print_candidate, print_outputs
from whyhire_service import results
from whyhire_service.queue.requests import Training


@click.command()
@click.option(
    "--out",
    default="out/demo",
    show_default=True,
    type=OUT_FOLDER,
    help="The folder for the sample, the results and the audit.",
)
@click.option("--serve", "then_serve", is_flag=True, help="Then serve the pages and the API.")
@click.option("--port", default=8000, show_default=True, help="With --serve.")
@click.pass_context
def command(context: click.Context, out: Path, then_serve: bool, port: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    file, spec = write_sample(out)
    click.echo(f"Wrote synthetic candidates to {file}, and their spec to {spec}.")
    click.echo("The first run also compiles the numeric kernels, which takes longer.\n")
    ctx = admin()
    pool = run_file(ctx, file, Spec.load(spec), out, Training(advice=True))
    advised = pd.read_csv(out / "results.csv").dropna(subset="advice_changes").sort_values("score")
    print_candidate(results.get_result(ctx, pool, str(advised["id"].iloc[len(advised) * 3 // 4])))
    print_outputs(pool, out)
    if then_serve:
        context.invoke(serve.command, port=port)
