from pathlib import Path

import click

from whyhire.spec import Spec
from whyhire_cli.paths import FILE, OUT_FILE
from whyhire_cli.service import admin
from whyhire_cli.terminal.imports import print_import
from whyhire_cli.terminal.progress import follow
from whyhire_cli.terminal.tables import format_time, print_rows
from whyhire_service import imports, jobs, results
from whyhire_service.pools import pools
from whyhire_service.queue.requests import Importing

command = click.Group()


@command.command("list")
def list_() -> None:
    """List the pools."""
    rows = (
        (p.name, f"{p.size:,}", live and live.version, "yes" * p.paused, format_time(p.created_at))
        for state in pools.list_pools(admin())
        for p, live in [(state.pool, state.live)]
    )
    print_rows(("Pool", "Candidates", "Live model", "Paused", "Created"), rows)


@command.command()
@click.argument("name")
@click.option("--spec", required=True, type=click.Path(path_type=Path), help="The spec, in TOML.")
def put(name: str, spec: Path) -> None:
    """Create a pool, or change its spec for the next model."""
    _, created = pools.put_spec(admin(), name, Spec.load(spec))
    click.echo(f"Created the pool {name}." if created else "The next model will use this spec.")


@command.command("import")
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--automatic", is_flag=True, help="No person decided these: never train on them.")
@click.option(
    "--correction",
    is_flag=True,
    help="Its values fix mistakes, so training uses them for past decisions too.",
)
def import_(name: str, file: Path, automatic: bool, correction: bool) -> None:
    """Add or update candidates from a file. Needs a running worker."""
    ctx, request = admin(), Importing(automatic=automatic, correction=correction)
    with file.open("rb") as stream:
        job = follow(ctx, imports.import_file(ctx, name, stream, request), "Importing")
    rejected = jobs.list_rejected_rows(ctx, job.id)
    print_import(job.result or {}, jobs.list_conflicts(ctx, job.id), rejected)
    if rejected:
        raise SystemExit(1)


@command.command()
@click.argument("name")
@click.argument("file", type=OUT_FILE)
def export(name: str, file: Path) -> None:
    """Write the current results to a .csv or .parquet file."""
    pieces = results.export_results(
        admin(), name, "parquet" if file.suffix == ".parquet" else "csv"
    )
    with file.open("wb") as out:
        out.writelines(pieces)


@command.command()
@click.argument("name")
@click.argument("changes", nargs=-1, metavar="[KEY=VALUE]...")
def settings(name: str, changes: tuple[str, ...]) -> None:
    """Show or change the settings. An empty value turns one off, and a list is `a,b`."""
    ctx, given = admin(), dict(map(_parse_setting, changes))
    state = pools.change_settings(ctx, name, given) if given else pools.get_pool(ctx, name)
    rows = ((key, ",".join(v) if isinstance(v, list) else v) for key, v in state.pool.settings)
    print_rows(("Setting", "Value"), rows)


def _parse_setting(change: str) -> tuple[str, object]:
    key, equals, value = change.partition("=")
    if not equals:
        raise click.BadParameter(f"{change!r} is not KEY=VALUE. To turn it off, write {change}=")
    if key == "left_out":
        return key, [name.strip() for name in value.split(",") if name.strip()]
    return key, value or None


@command.command()
@click.argument("name")
def pause(name: str) -> None:
    """Stop scoring. Candidates are still stored, and their jobs wait."""
    pools.set_paused(admin(), name, True)
    click.echo(f"The pool {name} is paused.")


@command.command()
@click.argument("name")
def resume(name: str) -> None:
    """Go on scoring."""
    pools.set_paused(admin(), name, False)
    click.echo(f"The pool {name} is scoring.")


@command.command()
@click.argument("name")
@click.confirmation_option(prompt="Delete its candidates, results, models and audits for good?")
def delete(name: str) -> None:
    """Erase a pool and everyone in it."""
    pools.delete_pool(admin(), name)
    click.echo(f"Deleted the pool {name}.")
