"""Reading files, against pandas on the same file and one core.

The sample is written in each format and read in a fresh process, whose peak resident memory
includes the libraries. pandas only parses: it checks no cell and finds no repeated id, and it is
told the separator and decimal mark. Its pyarrow engine is the fastest bare parse at hand. Times
are the best of three, or of one past 100,000 rows, and leave out the imports.
"""

import multiprocessing
import re
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa

from benchmarks.harness import print_table, timed
from whyhire import Spec, read_table
from whyhire.intake.batches import read_batches
from whyhire.intake.draft import draft_spec
from whyhire.intake.record import read_record
from whyhire.intake.table import conform
from whyhire.sample import sample_spec, sample_table

EUROPEAN = {"sep": ";", "decimal": ","}
FORMATS = {
    "CSV": (pd.DataFrame.to_csv, pd.read_csv, {}),
    "CSV, decimal commas": (pd.DataFrame.to_csv, pd.read_csv, EUROPEAN),
    "Parquet": (pd.DataFrame.to_parquet, pd.read_parquet, {}),
    "JSON Lines": (pd.DataFrame.to_json, pd.read_json, {"orient": "records", "lines": True}),
    "Excel": (pd.DataFrame.to_excel, lambda path: pd.read_excel(path, engine="calamine"), {}),
}
# Rows, copies of the sample's features, and formats.
CASES = [
    (100, 1, ["CSV"]),
    (10_000, 1, list(FORMATS)),
    (10_000, 6, ["CSV"]),
    (100_000, 1, ["CSV, decimal commas", "JSON Lines"]),
    (1_000_000, 1, ["CSV", "Parquet"]),
]


def export(rows, copies):
    """The sample as a frame to save, with its features repeated, and its spec."""
    table, spec = sample_table(rows, seed=rows), sample_spec()
    extra = {f"{name}_{n}": name for n in range(1, copies) for name in spec.features}
    table = pd.concat([table, table[list(extra.values())].set_axis(list(extra), axis=1)], axis=1)
    features = spec.features | {copy: spec.features[name] for copy, name in extra.items()}
    whole = {name: "Int64" for name, feature in features.items() if feature.kind == "integer"}
    return table.astype(whole).reset_index(), Spec.parse(dict(spec) | {"features": features})


def measure(reader, form, path, spec, repeats):
    """Seconds and peak megabytes, where Linux reports them."""
    pa.set_cpu_count(1)
    _, peer, options = FORMATS[form]
    seconds, _ = timed(
        {
            "read_table": lambda: read_table(path, spec),
            "batches": lambda: sum(len(batch.table) for batch in read_batches(path, spec)),
            "pandas": lambda: peer(path, **options),
            "pyarrow": lambda: peer(path, engine="pyarrow", **options),
        }[reader],
        repeats,
    )
    status = Path("/proc/self/status")
    peak = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return seconds, f"{int(peak[1]) / 1024:,.0f}" if peak else "-"


def files(folder):
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for rows, copies, forms in CASES:
            frame, spec = export(rows, copies)
            for form in forms:
                write, _, options = FORMATS[form]
                path = folder / ("sample.xlsx" if form == "Excel" else "sample")
                write(frame, path, index=False, **options)
                readers = ["read_table", "batches", "pandas", *["pyarrow"] * ("CSV" in form)]
                case = (form, path, spec, 3 if rows < 100_000 else 1)
                found = {reader: pool.apply(measure, (reader, *case)) for reader in readers}
                yield {
                    "Format": form,
                    "Rows": f"{rows:,}",
                    "Features": len(spec.features),
                    "read_table (s)": f"{found['read_table'][0]:.3f}",
                    "In batches (s)": f"{found['batches'][0]:.3f}",
                    "pandas (s)": f"{found['pandas'][0]:.3f}",
                    "pandas, pyarrow engine (s)": (
                        f"{found['pyarrow'][0]:.3f}" if "pyarrow" in found else "-"
                    ),
                    "pandas / read_table": f"{found['pandas'][0] / found['read_table'][0]:.2f}",
                    "Peak in batches (MB)": found["batches"][1],
                    "Peak in pandas (MB)": found["pandas"][1],
                }


def steps():
    frame, spec = export(100_000, 1)
    table, data = conform(frame, spec), frame.to_csv(index=False).encode()
    record = table[list(spec.features)].iloc[:1].to_dict("records")[0]
    calls = {
        "read_record, 33 features": lambda: read_record(spec, record),
        "conform, 100,000 rows from read_table": lambda: conform(table, spec),
        "draft_spec, 100,000 rows of CSV": lambda: draft_spec(data, "accepted"),
    }
    return [
        {"Step": n, "Time (ms)": f"{timed(call, 3)[0] * 1000:,.2f}"} for n, call in calls.items()
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table("Reading a file", list(files(Path(folder))))
    print_table("Other steps of intake", steps())


if __name__ == "__main__":
    main()
