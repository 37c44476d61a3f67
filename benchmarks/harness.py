"""What every benchmark shares: data, timing and printed tables."""

import os
import time
from pathlib import Path

from whyhire import Spec, read_table

DATA = Path(os.environ.get("WHYHIRE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def load_pool(name):
    """A table and its spec, or None, saying why, when the public data is absent."""
    if name == "sample":
        from whyhire.sample import sample_spec, sample_table

        return sample_table(), sample_spec()
    if not (DATA / f"{name}.csv").exists():
        print(f"Skipped {name}: {name}.csv is absent. Set WHYHIRE_DATA to its folder.")
        return None
    spec = Spec.load(DATA / "specs" / f"{name}.toml")
    return read_table(DATA / f"{name}.csv", spec), spec


def timed(call, repeats=1):
    """The shortest time in seconds of several calls, and the last call's value."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        value = call()
        best = min(best, time.perf_counter() - start)
    return best, value


def print_table(title, rows):
    """Print dictionaries with the same keys as a Markdown table."""
    if rows:
        lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
        table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
        print(f"\n### {title}\n\n{table}", flush=True)
