from pathlib import Path

import click

from whyhire_cli import serve
from whyhire_cli.service import connect


@click.command()
@click.option(
    "--out",
    default="out/demo",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the sample, the results and the audit.",
)
@click.option("--serve", "then_serve", is_flag=True, help="Then serve the pages and the API.")
@click.option("--port", default=8000, show_default=True, help="With --serve.")
@click.pass_context
def command(context: click.Context, out: Path, then_serve: bool, port: int) -> None:
    """Run the whole product on synthetic sample data."""
    import pandas as pd

    from whyhire.sample import write_sample
    from whyhire.spec import Spec
    from whyhire_cli.pipeline import Choices, run_file
    from whyhire_cli.summary import print_candidate, print_outputs, print_summary

    out.mkdir(parents=True, exist_ok=True)
    file, spec = write_sample(out)
    click.echo(f"Wrote synthetic candidates to {file}, and their spec to {spec}.")
    click.echo("The first run also compiles the numeric kernels, which takes longer.\n")
    dispatcher = connect()
    pool = run_file(dispatcher, file, Spec.load(spec), out, Choices())
    print_summary(dispatcher, pool, out)
    advised = pd.read_csv(out / "results.csv").dropna(subset="advice_changes").sort_values("score")
    print_candidate(dispatcher, pool, advised["id"].iloc[len(advised) * 3 // 4])
    print_outputs(pool, out)
    if then_serve:
        context.invoke(serve.command, port=port)
