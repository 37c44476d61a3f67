"""Run the simulation at length, or show that it catches faults that are put back."""

import argparse
import sys
import time
from contextlib import nullcontext

from tests.servers import Postgres
from tests.simulation.faults import FAULTS, catch
from tests.simulation.machine import Tally, simulate, templates


def report(tally):
    print(f"{'Step':<24}{'Ran':>8}{'Had an effect':>16}")
    for name, count in sorted(tally.ran.items()):
        print(f"{name:<24}{count:>8,}{tally.had_effect[name]:>16,}")
    print()
    for name, count in sorted(tally.events.items()):
        print(f"{name:<40}{count:>8,}")
    print(f"\nTook {tally.steps:,} steps in {tally.runs:,} runs.")


def report_faults(starts, steps, seed):
    """Returns how many were missed."""
    missed = longest = 0
    for fault in FAULTS:
        error, taken = catch(fault, starts, steps, seed)
        missed, longest = missed + (error is None), max(longest, taken if error else 1)
        ending = f"caught at step {taken:,}: {error!s:.110}" if error else "MISSED"
        print(f"{fault.__doc__}\n    {ending.splitlines()[0]}", flush=True)
    simulate(starts, Tally(longest), seed)  # or a catch might be of something else
    caught = len(FAULTS) - missed
    print(f"\nCaught {caught} of {len(FAULTS)} faults. The same steps pass without them.")
    return missed


def main():
    parser = argparse.ArgumentParser("scripts/simulate", description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000, help="at least; default 20,000")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", action="store_true", help="put faults back, one at a time")
    parser.add_argument("--shrink", action="store_true", help="shorten a failing run, slowly")
    options, started = parser.parse_args(), time.monotonic()
    server = Postgres("fsync=off") if options.database == "postgresql" else nullcontext()
    with server as postgres, templates(postgres) as starts:
        if options.faults:
            sys.exit(report_faults(starts, options.steps, options.seed) > 0)
        tally = Tally(options.steps)
        try:
            simulate(starts, tally, options.seed, shrink=options.shrink)
        finally:
            report(tally)
    seconds = time.monotonic() - started
    print(f"All passed, in {seconds:.0f} s, with {time.process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main()
