"""The audit's speed, and how often the audit and the gate are right.

Speed: whyhire builds the tables by sex, by race and by both, with intervals and tests, from text
columns of 1,000,000 rows. fairlearn's MetricFrame builds the one table by both, with intervals from
100 bootstrap resamples, on the first 100,000. The whole audit with a model is timed on the sample,
and its memory is what tracemalloc sees in another call, which includes NumPy's arrays.

Findings: 1,000 seeded pools for each row, each put through `run_audit`. The 14 groups are two sexes
by seven races, the rarest 1.5% of the pool.

Gate: models are trained once, on the sample. Each pair is then judged on fresh pools with those 14
groups, of which the held-out fifth is compared.
"""

import tracemalloc

import numpy as np
from fairlearn.metrics import MetricFrame, selection_rate

from benchmarks.harness import print_table, timed
from tests.audit_pools import audit_of, fourteen_groups, sample_of_fourteen, spec_of, without_proxy
from whyhire.audit.rows import outcomes
from whyhire.audit.tables import Selection, rate_tables
from whyhire.grouping import groupings
from whyhire.reports.files import audit_files
from whyhire.sample import sample_spec
from whyhire.threads import thread_count
from whyhire_training import train
from whyhire_training.gate import judge

POOLS = 1000
CONTESTS = 50


def table_speed():
    spec = spec_of("sex", "race")
    table = fourteen_groups(np.random.default_rng(0), 1_000_000)
    table = table.astype({"sex": "str", "race": "str"})

    def ours(rows):
        decided, accepted = outcomes(rows, spec)
        return rate_tables({"outcome": Selection.of(accepted, decided)}, groupings(rows, spec))

    def theirs(rows):
        hired = rows["hired"].to_numpy(int)
        return MetricFrame(
            metrics=selection_rate,
            y_true=hired,
            y_pred=hired,
            sensitive_features=rows[["sex", "race"]],
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )

    peer, frame = timed(lambda: theirs(table[:100_000]))
    rates = [row.rate for row in ours(table[:100_000])[-1].groups]
    np.testing.assert_allclose(rates, frame.by_group)
    own, _ = timed(lambda: ours(table), 5)
    row = {
        "whyhire, 1,000,000 rows": f"{own * 1000:.0f} ms",
        "fairlearn, 100,000 rows": f"{peer:.1f} s",
        "Times faster": f"{peer / own:.0f}",
    }
    print_table("Group tables with intervals", [row])


def whole_audit(model):
    rows = []
    for size in (3000, 100_000, 1_000_000):
        table = sample_of_fourteen(size, 0)
        seconds, audit = timed(lambda t=table: audit_of(t, model.spec, model), 1 + (size < 10_000))
        files, _ = timed(lambda a=audit: audit_files(a), 2)
        tracemalloc.start()
        audit_of(table, model.spec, model)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        rows.append(
            {
                "Candidates": f"{size:,}",
                "Audit, scoring included": f"{seconds:.2f} s",
                "Files": f"{files:.2f} s",
                "Table": f"{table.memory_usage(deep=True).sum() / 2**20:,.0f} MB",
                "Peak allocated beside it": f"{peak:,.0f} MB",
            }
        )
    print_table(f"A whole audit of the sample, with threads: {thread_count()}", rows)


def findings():
    rng, both = np.random.default_rng(0), spec_of("sex", "race")
    offices = spec_of("sex", "race", audit_by=["office"])

    def gap(rows, ratio):
        table = fourteen_groups(rng, rows).assign(sex=np.repeat(["F", "M"], rows // 2))
        table["hired"] &= (table["sex"] == "M") | (rng.random(rows) < ratio)
        return table

    def in_offices():
        return fourteen_groups(rng, 3000).assign(office=rng.choice(list("NSEW"), 3000))

    cases = {
        "No difference, 14 groups, 300 candidates": (lambda: fourteen_groups(rng, 300), both),
        "No difference, 14 groups, 3,000": (lambda: fourteen_groups(rng, 3000), both),
        "No difference, 14 groups, 30,000": (lambda: fourteen_groups(rng, 30_000), both),
        "No difference, 14 groups, 3,000 at 5%": (lambda: fourteen_groups(rng, 3000, 0.05), both),
        "No difference, 14 groups, 3,000 in 4 offices": (in_offices, offices),
        "Ratio 0.7, two groups of 1,000": (lambda: gap(2000, 0.7), spec_of("sex")),
        "Ratio 0.7, the same among 14 groups": (lambda: gap(2000, 0.7), both),
        "Ratio 0.8, two groups of 1,000": (lambda: gap(2000, 0.8), spec_of("sex")),
        "Ratio 0.7, two groups of 200": (lambda: gap(400, 0.7), spec_of("sex")),
    }
    rows = []
    for name, (draw, spec) in cases.items():
        audits = (audit_of(draw(), spec) for _ in range(POOLS))
        found = sum(any(finding.significant for finding in a.findings) for a in audits)
        rows.append(
            {"Pool (40% selected unless stated)": name, f"Significant, of {POOLS:,}": found}
        )
    print_table("Significant findings in simulated pools", rows)


def gate(history, with_proxy):
    spec = without_proxy(sample_spec())
    column = spec.outcome.column

    def fit(rows, seed=0):
        return train(rows, spec, seed, durable=False)

    live, weak, first = fit(history[:3000]), fit(history[:1000]), history[:3000]
    careless = first.assign(**{column: first[column] ^ (np.arange(3000) % 4 == 0)})
    pairs = {
        "Equal: another seed": (fit(first, 1), live),
        "Equal: a tenth more outcomes": (fit(history), live),
        "Better: three times the outcomes": (live, weak),
        "Worse: a third of the outcomes": (weak, live),
        "Worse: a quarter of the outcomes wrong": (fit(careless), live),
        "Biased: more accurate, with the proxy": (with_proxy, live),
    }
    rows = {name: {"Challenger": name} for name in pairs}
    for size in (1000, 3000, 15_000):
        pools = [sample_of_fourteen(size, seed) for seed in range(100, 100 + CONTESTS)]
        for name, (challenger, other) in pairs.items():
            promoted = np.mean([judge(challenger, other, [], pool).promote for pool in pools])
            rows[name][f"{size:,} outcomes"] = f"{promoted:.0%}"
    print_table(f"Challengers promoted, in {CONTESTS} pools of each size", list(rows.values()))


def main():
    history = sample_of_fourteen(3300, 1)
    model = train(history[:3000], sample_spec(), durable=False)
    whole_audit(model)
    table_speed()
    findings()
    gate(history, model)


if __name__ == "__main__":
    main()
