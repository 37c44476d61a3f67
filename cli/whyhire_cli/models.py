from pathlib import Path

import click

from whyhire_cli.listing import moment, print_rows
from whyhire_cli.service import actor, connect, reading, writing

_reason = click.option("--reason", required=True, help="Kept in the log with your name.")


@click.group()
def command() -> None:
    """List, promote, roll back, import and export a pool's models."""


@command.command("list")
@click.argument("pool")
def list_(pool: str) -> None:
    """List the versions, with what the gate said of each."""
    from whyhire_db.stores.pools import models

    with reading(pool) as (conn, found):
        versions = models.every(conn, found)
    rows = (
        (
            v.version,
            "yes" * (v.id == found.live_model_id),
            f"{v.card.origin} {v.card.kind}",
            v.card.evaluation and f"{v.card.evaluation.roc_auc:.3f}",
            moment(v.created_at),
            v.card.note or (v.card.verdict and v.card.verdict.reasons[0]),
        )
        for v in versions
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
    from whyhire_worker.dispatch import control

    with writing(pool) as (conn, found):
        if version is None:
            version = control.previous_version(conn, found)
        job = control.promote(conn, found.id, version, actor(), reason)
    click.echo(f"Version {version} is live. The job {job.id} re-scores the pool.")


@command.command("import")
@click.argument("pool")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_(pool: str, file: Path) -> None:
    """Take in and audit a CatBoost .cbm model. Needs a running worker."""
    from whyhire_cli.following import follow
    from whyhire_worker.dispatch.intake import upload
    from whyhire_service.queue.requests import Training

    with reading(pool) as (_, found), file.open("rb") as stream:
        job = upload(connect(), found, "import_model", stream, Training(), actor())
    result = follow(connect(), job, "Importing the model").result or {}
    standing = "It is live." if result["promoted"] else "It is not live."
    click.echo(" ".join([f"Stored as version {result['model']}.", standing, *result["reasons"]]))


@command.command()
@click.argument("pool")
@click.argument("version", type=int)
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def export(pool: str, version: int, file: Path) -> None:
    """Write a version as a bundle, or as CatBoost's own file if FILE ends in .cbm."""
    from whyhire.model.bundle import from_bytes
    from whyhire_db.stores.pools import models

    with reading(pool) as (conn, found):
        bundle = models.bundle(conn, models.get(conn, found, version).id)
    file.write_bytes(from_bytes(bundle).trees.to_bytes() if file.suffix == ".cbm" else bundle)
