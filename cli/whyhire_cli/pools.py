from pathlib import Path

import click

from whyhire_cli.listing import moment, print_rows
from whyhire_cli.service import actor, connect, reading, writing


@click.group()
def command() -> None:
    """Create, fill, set up, pause and delete pools."""


@command.command("list")
def list_() -> None:
    """List the pools."""
    from whyhire_db.stores.pools import models, pools

    with connect().read() as conn:
        rows = [
            (p.name, f"{p.size:,}", live and live.version, "yes" * p.paused, moment(p.created_at))
            for p in pools.every(conn)
            for live in [models.live(conn, p)]
        ]
    print_rows(("Pool", "Candidates", "Live model", "Paused", "Created"), rows)


@command.command()
@click.argument("name")
@click.option("--spec", required=True, type=click.Path(path_type=Path), help="The spec, in TOML.")
def put(name: str, spec: Path) -> None:
    """Create a pool, or change its spec for the next model."""
    from whyhire.spec import Spec
    from whyhire_worker.dispatch.intake import put_spec

    parsed = Spec.load(spec)
    with connect().write() as conn:
        _, created = put_spec(conn, name, parsed, actor())
    click.echo(f"Created the pool {name}." if created else "The next model will use this spec.")


@command.command("import")
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--automatic", is_flag=True, help="No person decided these: never train on them.")
def import_(name: str, file: Path, automatic: bool) -> None:
    """Add or update candidates from a file. Needs a running worker."""
    from whyhire_cli.following import follow
    from whyhire_db.stores.jobs import files
    from whyhire_worker.dispatch.intake import start_import
    from whyhire_service.queue.requests import Importing

    with reading(name) as (_, pool), file.open("rb") as stream:
        job = start_import(connect(), pool, stream, Importing(automatic=automatic), actor())
    job = follow(connect(), job, "Importing")
    click.echo(", ".join(f"{count:,} {what}" for what, count in (job.result or {}).items()))
    with connect().read() as conn:
        if rejected := files.rejections(conn, job.id):
            print_rows(("Row", "Column", "Reason", "Id"), rejected)
            raise SystemExit(1)


@command.command()
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def export(name: str, file: Path) -> None:
    """Write the current results to a .csv or .parquet file."""
    from whyhire_db.stores.results import exports
    from whyhire_db.stores.pools import models

    with reading(name) as (conn, pool):
        tables = exports.result_tables(connect().db, pool, models.require_live(conn, pool))
    with file.open("wb") as out:
        out.writelines(exports.encode(tables, "parquet" if file.suffix == ".parquet" else "csv"))


@command.command()
@click.argument("name")
@click.argument("changes", nargs=-1, metavar="[KEY=VALUE]...")
def settings(name: str, changes: tuple[str, ...]) -> None:
    """Show or change the schedule and the retention period. An empty value turns one off."""
    from pydantic import ValidationError

    from whyhire_db.stores.pools import pools
    from whyhire_db.stores.pools.settings import PoolSettings

    given = {key: value or None for key, _, value in (change.partition("=") for change in changes)}
    with writing(name) as (conn, pool):
        try:
            wanted = PoolSettings.model_validate(pool.settings.model_dump() | given)
        except ValidationError as error:
            problems = (f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
            raise click.ClickException("\n".join(problems)) from None
        if wanted != pool.settings:
            pools.set_settings(conn, pool, wanted, actor())
    print_rows(("Setting", "Value"), wanted)


@command.command()
@click.argument("name")
def pause(name: str) -> None:
    """Stop scoring. Candidates are still stored, and their jobs wait."""
    _set_paused(name, True)


@command.command()
@click.argument("name")
def resume(name: str) -> None:
    """Go on scoring."""
    _set_paused(name, False)


def _set_paused(name: str, paused: bool) -> None:
    from whyhire_worker.dispatch.control import set_paused

    with writing(name) as (conn, pool):
        set_paused(conn, pool.id, paused, actor())
    click.echo(f"The pool {name} is {'paused' if paused else 'scoring'}.")


@command.command()
@click.argument("name")
@click.confirmation_option(prompt="Delete its candidates, results, models and audits for good?")
def delete(name: str) -> None:
    """Erase a pool and everyone in it."""
    from whyhire_db.rights import delete_pool

    with writing(name) as (conn, pool):
        delete_pool(conn, pool.id, actor())
    click.echo(f"Deleted the pool {name}.")
