"""Start-up, and the first call on a machine that has not compiled the kernels yet.

Each figure is a whole process, and the best of several where the cache is warm.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import print_table, timed
from whyhire.sample import write_sample

WHYHIRE = str(Path(sys.executable).with_name("whyhire"))
FIRST_CALLS = """
import time
from whyhire import Model, read_table
model = Model.load("out/model.whyhire")
table = read_table("synthetic-candidates.csv", model.spec)[:20]
for call in (model.score, model.explain, model.advise):
    start = time.perf_counter()
    call(table)
    print(time.perf_counter() - start)
"""


def main():
    with tempfile.TemporaryDirectory() as folder:

        def run(*line, cache="cache", repeats=1):
            places = {"WHYHIRE_HOME": f"{folder}/home", "NUMBA_CACHE_DIR": f"{folder}/{cache}"}
            options = {"cwd": folder, "env": os.environ | places, "capture_output": True}
            seconds, done = timed(lambda: subprocess.run(line, check=True, **options), repeats)
            return seconds, done.stdout

        peer = run(sys.executable, "-c", "import catboost, shap", repeats=5)[0]
        ours = run(WHYHIRE, "--help", repeats=5)[0]
        file, spec = write_sample(Path(folder))
        whole = [run(WHYHIRE, "run", file, "--spec", spec)[0] for _ in range(2)]
        calls = [run(sys.executable, "-c", FIRST_CALLS, cache="other")[1].split() for _ in range(2)]
    row = {"`whyhire --help`, s": f"{ours:.2f}", "`import catboost, shap`, s": f"{peer:.2f}"}
    print_table("Start-up", [row | {"Ratio": f"{ours / peer:.2f}"}])
    names = ("`model.score`", "`model.explain`", "`model.advise`", "`whyhire run` on the sample")
    print_table(
        "The first call in a process",
        [
            {
                "Call": name,
                "Compiling, s": f"{float(cold):.2f}",
                "Compiled, s": f"{float(warm):.2f}",
            }
            for name, cold, warm in zip(
                names, [*calls[0], whole[0]], [*calls[1], whole[1]], strict=True
            )
        ],
    )


if __name__ == "__main__":
    main()
