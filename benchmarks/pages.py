"""How long pages take with a million candidates, against a thousand. The target is 3 times.

Two installations get the same small model, trained on 1,000 sample candidates. The large one then
imports and scores the rest through the real jobs. A signed-in recruiter asks the two for each page
in turn, through Flask's test client, so that no network time flatters the ratio. Each figure is the
median of 30 requests, and each request for a candidate names a random one.

A search reads the pool's ids, names and emails until it has a page, so it does grow with the pool.
"""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table, timed
from tests.servers import Postgres, missing_servers
from tests.service import Service
from tests.visitors import Visitor, session_of
from whyhire.sample import sample_spec, sample_table
from whyhire.spec import ModelSettings
from whyhire_api.app import create_app
from whyhire_service.settings import Settings

SMALL, PIECE, REQUESTS = 1000, 200_000, 30
PAGES = {
    "Pool": "",
    "Pool, deep in the ranking": "?view=ranked&after={key}&score=0.4",
    "Pool, not recommended": "?view=rest",
    "Pool, newest": "?view=newest",
    "Candidate": "/candidates/{key}",
    "What-if form": "/candidates/{key}/what-if",
    "Jobs": "/jobs",
    "Search that finds nobody": "?q=nobody",
}


def candidates(first, rows):
    table = sample_table(rows, seed=first)
    table.index = table.index.str[0] + np.arange(first, first + rows).astype(str)
    table["accepted"] = table["accepted"].map({True: "yes", False: "no"})
    return table.rename_axis(sample_spec().id).reset_index()


def recruiter(home, url, rows):
    """A function that times one page of a new installation with this many candidates."""
    service = Service(Settings(home=home, database_url=url or "", broker_url=None))
    spec = sample_spec().model_copy(update={"model": ModelSettings(iterations=50, depth=4)})
    pool = service.trained_pool(candidates(0, SMALL), spec)
    for first in range(SMALL, rows, PIECE):
        piece = candidates(first, min(PIECE, rows - first))
        service.finish(service.upload(pool, piece, advice=False))
    pool, random = service.pool(pool.name), np.random.default_rng(0)
    assert pool.size == rows
    visitor = Visitor(create_app(service.app), session_of(service, "recruiter"))

    def ask(page):
        path = f"/pools/{pool.name}" + page.format(key=pool.keys[random.integers(rows)])
        seconds, response = timed(lambda: visitor.get(path))
        assert response.status_code == 200
        return 1000 * seconds

    return ask


def compare(small, large, rows):
    for name, page in PAGES.items():
        times = [(small(page), large(page)) for _ in range(REQUESTS + 1)][1:]
        few, many = map(statistics.median, zip(*times, strict=True))
        yield {
            "Page": name,
            f"{SMALL:,} (ms)": f"{few:.1f}",
            f"{rows:,} (ms)": f"{many:.1f}",
            "Ratio": f"{many / few:.2f}",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    for database in ("SQLite", "PostgreSQL"):
        if database in missing_servers():
            print(f"Skipped {database}: it is not installed.")
            continue
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            server = stack.enter_context(Postgres()) if database == "PostgreSQL" else None
            small, large = (
                recruiter(Path(folder, name), server and server.new_database(), size)
                for name, size in (("small", SMALL), ("large", rows))
            )
            print_table(f"Pages on {database}", list(compare(small, large, rows)))


if __name__ == "__main__":
    main()
