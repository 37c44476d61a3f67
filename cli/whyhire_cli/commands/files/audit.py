"""`whyhire audit`: audit a file of recorded decisions, with no model and no queue."""

from datetime import UTC, datetime
from pathlib import Path

import click

from whyhire import Spec, read_table
from whyhire.audit.records import Audit
from whyhire.audit.run import run_audit
from whyhire.errors import IntakeError, RequestError
from whyhire.reports.files import audit_files
from whyhire_cli.paths import FILE, OUT_FOLDER

_DATE = click.DateTime(["%Y-%m-%d"])


@click.command("audit")
@click.argument("file", type=FILE)
@click.option("--spec", "spec_path", type=FILE, required=True, help="The pool's spec.")
@click.option(
    "--out",
    type=OUT_FOLDER,
    required=True,
    help="The folder for report.html, audit.json and the summary tables.",
)
@click.option("--score", metavar="COLUMN", help="Also audit another tool's scores in this column.")
@click.option("--first-used", type=_DATE, help="The day on which that tool was first used.")
@click.option("--previous", type=FILE, help="An earlier audit.json, to measure drift from.")
def command(
    file: Path,
    spec_path: Path,
    out: Path,
    score: str | None,
    first_used: datetime | None,
    previous: Path | None,
) -> None:
    spec = Spec.load(spec_path)
    earlier = Audit.load(previous) if previous else None
    columns = spec.model_dump()
    if score is not None:
        taken = (spec.id, spec.outcome.column, *spec.protected, *spec.context)
        feature = columns["features"].setdefault(score, {"kind": "number"})
        if score in taken or feature["kind"] not in ("number", "integer"):
            raise RequestError(f"--score needs a column of scores, and {score!r} is not one.")
    try:
        table = read_table(file, Spec.parse(columns))
    except IntakeError as error:
        if score is None or repr(score) not in str(error):
            raise
        raise RequestError(f"--score needs a column of numbers named {score!r}. {error}") from None
    audit = run_audit(
        table,
        spec,
        scores=None if score is None else table[score].to_numpy(),
        previous=earlier,
        when=datetime.now(UTC).astimezone(),
        source=file.name,
        first_used=first_used,
    )
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, content in audit_files(audit).items():
            (out / name).write_bytes(content)
    except OSError as error:
        raise RequestError(f"Cannot write to {out}: {error.strerror}.") from None
    click.echo(f"Audited {audit.candidates:,} candidates. Findings: {len(audit.findings)}.")
    for finding in audit.findings:
        click.echo(f"  {finding.severity:<6}  {finding.title}")
    click.echo(f"Open {out / 'report.html'}")
