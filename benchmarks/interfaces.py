"""Each feature through each interface, on small and large pools that nothing was tuned to.

A pool has four numbers, three integers, a boolean, an ordinal and a category in every ten features,
with 3% of cells blank and six features changeable. Its first 20,000 candidates at most have
outcomes. The service is `whyhire serve` on SQLite and the embedded broker. Advice for everyone is
timed up to 10,000 candidates, and so is `whyhire run`, which includes it.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from datetime import date
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import urllib3

from benchmarks.harness import print_table, timed
from benchmarks.installation import QUIET, installation, wait_for_workers
from tests.visitors import session_of
from whyhire import Spec, read_table
from whyhire.audit.run import run_audit
from whyhire.reports.plots import draw
from whyhire.reports.spreadsheet import to_csv
from whyhire_api.pages.guard import SESSION
from whyhire_service.keys import create_key
from whyhire_training import train

DECIDED, ADVISED, PIECE = 20_000, 10_000, 50_000
KINDS = ["number"] * 4 + ["integer"] * 3 + ["boolean", "ordinal", "category"]
WORDS = {"boolean": ["no", "yes"], "ordinal": ["low", "mid", "high"], "category": list("ABCDEFGH")}


def make_spec(width):
    features = {f"f{i}": {"kind": KINDS[i % 10]} for i in range(width)}
    for name, feature in features.items():
        if feature["kind"] == "ordinal":
            feature["levels"] = WORDS["ordinal"]
        if name in ("f0", "f1", "f4", "f5", "f7", "f8"):
            feature["change"] = "up"
    protected = {"sex": {"kind": "sex"}, "race": {"kind": "race"}}
    outcome = {"column": "hired", "positive": ["yes"]}
    parts = {"features": features, "protected": protected, "outcome": outcome}
    return Spec.parse({"name": "timed", "id": "id", **parts})


def make_rows(spec, first, rows):
    random, merit = np.random.default_rng(first), 0
    frame = {"id": np.arange(first, first + rows)}
    for position, (name, feature) in enumerate(spec.features.items()):
        level = random.normal(size=rows)
        merit += level / (1 + position / 3)
        if words := WORDS.get(feature.kind):
            codes = np.clip((level + 2) / 4 * len(words), 0, len(words) - 1).astype(int)
            cells = pd.Series(pd.Categorical.from_codes(codes, words))
        else:
            cells = pd.Series((50 + 10 * level).round(feature.kind == "number"))
        frame[name] = cells.mask(random.random(rows) < 0.03)
    frame["sex"], frame["race"] = (random.choice(list(w), rows) for w in ("FM", "VWXYZ"))
    hired = pd.Series(np.where(merit + random.logistic(size=rows) > 0.5, "yes", "no"))
    return pd.DataFrame(frame | {"hired": hired.mask(frame["id"] >= DECIDED)})


def in_python(file, spec, rows):
    seconds, table = timed(lambda: read_table(file, spec))
    yield "read_table", seconds
    seconds, model = timed(lambda: train(table, spec))
    yield "train", seconds
    calls = {
        "score": lambda: model.score(table),
        "explain": lambda: model.explain(table),
        "run_audit": lambda: run_audit(table, spec, model, when=date(2030, 1, 1), source=""),
        "draw a beeswarm": lambda: draw("beeswarm", model, table),
    }
    if rows <= ADVISED:
        calls["advise"] = lambda: model.advise(table)
    for name, call in calls.items():
        yield name, timed(call, 2 if rows <= ADVISED else 1)[0]


def on_the_command_line(service, file, spec, rows):
    (spec_file := file.with_suffix(".toml")).write_text(spec.dumps())
    options = (file, "--spec", spec_file, "--out", file.parent / "out")
    lines = {"init": (file, "--outcome", "hired"), "audit": options}
    for name, arguments in (lines | ({"run": options} if rows <= ADVISED else {})).items():
        yield name, timed(lambda: service.command(name, *arguments))[0]  # noqa: B023


def over_http(service, address, file, spec, rows):
    _, secret = create_key(service.admin, "admin", name="benchmark")
    headers = {"Authorization": f"Bearer {secret}", "Prefer": "wait=60"}
    headers["Cookie"] = f"{SESSION}={session_of(service, 'recruiter')}"
    client, pool = urllib3.PoolManager(headers=headers, retries=False), "/v1/pools/timed"

    def get(path):
        reply = client.request("GET", address + path, preload_content=False)
        assert reply.status == 200, reply.data
        reply.drain_conn()

    def job(path, method="POST", **body):
        found = client.request(method, address + pool + path, **body).json()
        while found["state"] in ("queued", "running"):
            found = client.request("GET", f"{address}/v1/jobs/{found['id']}").json()
        assert found["state"] == "done", found

    client.request("PUT", address + pool, body=spec.dumps())
    with file.open("rb") as body:
        yield "HTTP", "import", timed(lambda: job("/imports", body=body))[0]
    jobs = {
        "train, audit and score": {"kind": "train", "advice": False},
        "audit": {"kind": "audit"},
        "re-score with nothing new": {"kind": "rescore"},
        **({"advise everyone": {"kind": "advise"}} if rows <= ADVISED else {}),
    }
    for name, order in jobs.items():
        yield "HTTP", name, timed(lambda: job("/jobs", json=order))[0]  # noqa: B023
    profile = make_rows(spec, 7, 1)[list(spec.features)].dropna(axis=1).to_dict("records")[0]
    ids, key = count(), service.pool("timed").keys[rows // 2]
    one = {"method": "PUT", "json": {"features": profile | {"f0": 20, "f1": 20}}}
    yield "HTTP", "one candidate", timed(lambda: job(f"/candidates/n{next(ids)}", **one), 10)[0]
    for interface, name, path, repeats in (
        ("HTTP", "a page of the feed", f"{pool}/results", 3),
        ("HTTP", "a page of the ranking", f"{pool}/candidates", 3),
        ("HTTP", "export as CSV", f"{pool}/results.csv", 1),
        ("Pages", "pool", "/pools/timed", 5),
        ("Pages", "candidate", f"/pools/timed/candidates/{key}", 5),
    ):
        yield interface, name, timed(lambda: get(path), repeats)[0]  # noqa: B023


def measure(rows, width):
    spec = make_spec(width)
    with tempfile.TemporaryDirectory() as folder, installation("SQLite", "embedded") as service:
        with (file := Path(folder, "pool.csv")).open("wb") as out:
            for first in range(0, rows, PIECE):
                out.write(
                    to_csv(make_rows(spec, first, min(PIECE, rows - first)), header=not first)
                )
        yield from (("Python", *timing) for timing in in_python(file, spec, rows))
        yield from (("CLI", *timing) for timing in on_the_command_line(service, file, spec, rows))
        with service.served(environment=QUIET, stdout=subprocess.DEVNULL) as address:
            for queue in ("single", "train"):
                wait_for_workers(service, queue, 1)
            yield from over_http(service, address, file, spec, rows)


def main(rows=(100, 10_000, 1_000_000), features=(10, 200)):
    sizes = {(n, width): f"{n:,} × {width}" for width in features for n in rows}  # noqa: RUF001
    table = defaultdict(lambda: dict.fromkeys(sizes.values(), ""))
    for size, heading in sizes.items():
        for interface, name, seconds in measure(*size):
            print(heading, interface, name, f"{seconds:.3f}", file=sys.stderr, flush=True)
            table[interface, name][heading] = f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"
    lines = [{"Interface": key[0], "Call": key[1]} | cells for key, cells in table.items()]
    print_table("Seconds, by candidates and features", lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--features", type=int, nargs="+", default=[10, 200])
    main(**vars(parser.parse_args()))
