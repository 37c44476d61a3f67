from pathlib import Path

import click

from whyhire_cli.paths import FILE, OUT_FILE
from whyhire_cli.service import admin
from whyhire_cli.terminal.progress import follow
from whyhire_cli.terminal.tables import format_time, print_rows
from whyhire_service import imports, models
from whyhire_service.pools.pools import get_pool

_reason = click.option("--reason", required=True, help="Kept in the log with your name.")

command = click.Group()


@command.command("list")
@click.argument("pool")
def list_(pool: str) -> None:
    """List the versions, with what the gate said of each."""
    found = models.list_models(admin(), pool)
    rows = (
        (
            v.version,
            "yes" * (v.id == found.pool.live_model_id),
            f"{v.card.origin} {v.card.kind}",
            v.card.evaluation and f"{v.card.evaluation.roc_auc:.3f}",
            format_time(v.created_at),
            v.card.note or (v.card.verdict and v.card.verdict.reasons[0]),
        )
        for v in found.versions
    )
    print_rows(("Version", "Live", "Kind", "AUC", "Created", "Note"), rows)


@command.command()
@click.argument("pool")
@click.argument("version", type=int)
@_reason
def promote(pool: str, version: int, reason: str) -> None:
    """Put a version live, and queue a re-score."""
    _promote(pool, version, reason)


@command.command()
@click.argument("pool")
@_reason
def rollback(pool: str, reason: str) -> None:
    """Go back to the model that was live before."""
    _promote(pool, None, reason)


def _promote(pool: str, version: int | None, reason: str) -> None:
    ctx = admin()
    job = models.promote(ctx, pool, version, reason)
    if live := get_pool(ctx, pool).live:
        click.echo(f"Version {live.version} is live. The job {job.id} re-scores the pool.")


@command.command()
@click.argument("pool")
@click.argument("score", type=float, required=False)
@click.option("--recommend", type=float, help="In place of SCORE, the share of the pool, as 0.15.")
@_reason
def threshold(pool: str, score: float | None, recommend: float | None, reason: str) -> None:
    """Change the live model's threshold to SCORE, between 0 and 1. Needs a running worker."""
    ctx = admin()
    job = models.set_threshold(ctx, pool, threshold=score, recommend=recommend, reason=reason)
    result = follow(ctx, job, "Changing the threshold").result or {}
    click.echo(f"Version {result['model']} is live, with a threshold of {result['threshold']:.3f}.")


@command.command("import")
@click.argument("pool")
@click.argument("file", type=FILE)
def import_(pool: str, file: Path) -> None:
    """Take in and audit a CatBoost .cbm model. Needs a running worker."""
    ctx = admin()
    with file.open("rb") as stream:
        job = imports.import_model(ctx, pool, stream)
    result = follow(ctx, job, "Importing the model").result or {}
    status = "It is live." if result["promoted"] else "It is not live."
    click.echo(" ".join([f"Stored as version {result['model']}.", status, *result["reasons"]]))


@command.command()
@click.argument("pool")
@click.argument("version", type=int)
@click.argument("file", type=OUT_FILE)
def export(pool: str, version: int, file: Path) -> None:
    """Write a version as a bundle, or as CatBoost's own file if FILE ends in .cbm."""
    file.write_bytes(models.export_model(admin(), pool, version, trees_only=file.suffix == ".cbm"))
