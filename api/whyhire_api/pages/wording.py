"""How numbers, times and records read on a page. These are the templates' filters."""

from collections.abc import Callable, Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from flask import g

from whyhire.audit.wording import group_name, listed, ratio, scope

_JOBS = {
    "score": "Score new profiles",
    "explain": "Explain",
    "advise": "Find advice",
    "rescore": "Re-score the pool",
    "chunk": "Score part of the pool",
    "whatif": "What-if",
    "import": "Import a file",
    "plot": "Draw a plot",
    "train": "Train a model",
    "threshold": "Set the threshold",
    "import_model": "Import a model",
    "audit": "Audit",
    "audit_export": "Export rows for an auditor",
    "gan": "Train the GAN",
    "compare": "Compare advice methods",
}


def points(score: float, threshold: float | None = None) -> str:
    """A score out of 100. One just under the threshold never reads as equal to it."""
    text = f"{100 * score:.1f}"
    if threshold is not None and score < threshold and text == f"{100 * threshold:.1f}":
        return f"<{text}"
    return text


def signed(value: float) -> str:
    return f"{value:+.1f}".replace("-", "\N{MINUS SIGN}") if round(value, 1) else "0.0"


def figure(value: float | None, style: str = ".0%") -> str:
    return "\N{EN DASH}" if value is None else format(value, style)


def _local(seconds: float) -> datetime:
    zone = g.pool.settings.time_zone if "pool" in g else "UTC"
    return datetime.fromtimestamp(seconds, ZoneInfo(zone))


def day(seconds: float) -> str:
    local = _local(seconds)
    return f"{local.day} {local:%b %Y}"


def moment(seconds: float) -> str:
    return f"{day(seconds)}, {_local(seconds):%H:%M %Z}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.0f} ms"
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def action(name: str, detail: Mapping[str, object]) -> str:
    """A log entry's action, such as "model.promoted"."""
    if name == "candidates.stored" and detail.get("outcomes") == 1 and not detail.get("profiles"):
        return "Decision recorded"
    if name == "candidate.protected_read":
        return "Protected attributes read"
    subject, _, verb = name.partition(".")
    if verb == "requested" and subject in _JOBS:
        return f"Job: {_JOBS[subject]}"
    return f"{subject} {verb}".replace("_", " ").capitalize()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


FILTERS: dict[str, Callable[..., object]] = {
    "points": points,
    "signed": signed,
    "figure": figure,
    "day": day,
    "moment": moment,
    "duration": duration,
    "action": action,
    "counted": counted,
    "ratio": ratio,
    "scope": scope,
    "listed": listed,
    "group_name": group_name,
    "thousands": "{:,}".format,
    "percent": "{:.0%}".format,
    "person": lambda actor: actor.removeprefix("user:"),
    "job_title": lambda job: _JOBS.get(job.kind, job.kind),
}
