"""Run the benchmarks, each in a process of its own, and put their tables in docs/benchmarks.md.

Usage: python -m benchmarks [NAME ...]
"""

import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
SECTION = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def main(wanted):
    names = SECTION.findall(PAGE.read_text())
    if unknown := set(wanted) - set(names):
        sys.exit(f"There is no benchmark {min(unknown)!r}. Use {', '.join(names)}.")
    failed = []
    for name in wanted or names:
        print(f"Running {name}", file=sys.stderr)
        line = [sys.executable, "-m", f"benchmarks.{name}"]
        done = subprocess.run(line, cwd=PAGE.parents[1], stdout=subprocess.PIPE, text=True)
        print(done.stdout, flush=True)
        if done.returncode:
            failed.append(name)
        elif "Skipped " not in done.stdout:  # a partial run must not replace a whole one
            before, _, rest = PAGE.read_text().partition(f"<!-- {name} -->")
            after = rest[rest.index("<!-- end -->") :]
            PAGE.write_text(f"{before}<!-- {name} -->\n\n{done.stdout.strip()}\n\n{after}")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main(sys.argv[1:])
