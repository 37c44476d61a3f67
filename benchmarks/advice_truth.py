"""How much advice names a change with no true effect, on pools where the truth is known.

Both the lasting and the least change count as advice. "Advised" is the share who get advice, of the
rejected candidates whom the best allowed changes would truly lift into the recommended share, and
"with room" of those whom they would lift half a unit of log-odds further. The
applicant tracking export does not give the size of its effects, so there it is the share of those
for whom the model has any answer among the skills that truly count. "Unlimited" is the same model
without its peers and its marks of noise.
"""

import numpy as np

from benchmarks.harness import DATA, print_table
from tests.advice_pools import unlimited
from tests.truth_pools import judge_advice, truth_pool
from whyhire import Spec, read_table
from whyhire.advice.records import Limit
from whyhire.values import to_tags
from whyhire_training import train

SEEDS = range(100, 110)
STAGES = ["Applied", "Phone screen", "Onsite", "Offer", "Hired"]
COUNTS = {
    "Engineering": ("Python", "Java", "Go", "Kubernetes", "LLM", "AWS", "SQL"),
    "Sales": ("Salesforce", "Negotiation", "Prospecting", "MEDDIC"),
    "Support": ("Zendesk", "Spanish", "Troubleshooting", "Excel"),
    "Finance": ("CPA", "Excel", "SQL", "NetSuite"),
}
ATS = {
    **{name: {"kind": "category"} for name in ("Job Title", "Department", "Office", "Source")},
    "Job Level": {"kind": "ordinal", "levels": ["Junior", "Mid", "Senior"]},
    **{name: {"kind": "integer"} for name in ("Years of Experience", "Career Gap (months)")},
    "Desired Salary": {"kind": "integer"},
    "Are you legally authorized to work?": {"kind": "boolean"},
    "Will you require visa sponsorship?": {"kind": "boolean"},
    "Skills": {"kind": "tags", "separator": ";", "change": "up", "max_change": 2},
}


def judge_ats(table, model):
    idle, advised, could = [], [], []
    rejected = table[model.score(table) < model.threshold]
    for department, rows in rejected.groupby("Department"):
        limits = {"Skills": Limit(choices=COUNTS[department])}
        could += [bool(item.changes) for item in unlimited(model).advise(rows, limits=limits)]
        for held, item in zip(rows["Skills"], model.advise(rows), strict=True):
            advised.append(bool(item.changes))
            for option in filter(lambda option: option and option.changes, (item, item.least)):
                added = {*to_tags(option.changes["Skills"], ";")} - {*to_tags(held, ";")}
                idle.append(not added <= {*COUNTS[department]})
    return np.mean(idle), np.array(advised)[could].mean(), np.nan


def line(name, models, judge):
    idle, advised, clearly = np.array([judge(data, model) for data, model in models]).T
    before = [judge(data, unlimited(model))[0] for data, model in models]
    return {
        "Pool": name,
        "No true effect": f"{idle.mean():.1%}",
        "In the worst pool": f"{idle.max():.1%}",
        "Advised": f"{advised.mean():.1%}",
        "Advised, with room": "" if np.isnan(clearly).any() else f"{clearly.mean():.1%}",
        "No true effect, unlimited": f"{np.mean(before):.1%}",
    }


def main():
    lines = []
    for shape in ("own", "mixed", "shared"):
        for rows in (1000, 4000):
            truths = [truth_pool(shape, rows, seed) for seed in SEEDS]
            models = [(truth, train(truth.table, truth.spec)) for truth in truths]
            lines.append(line(f"Generated, {shape} skills, {rows:,} rows", models, judge_advice))
    for stage in (1, 4) if (DATA / "ats").exists() else ():
        outcome = {
            "column": "Stage Reached",
            "positive": STAGES[stage:],
            "negative": STAGES[:stage],
        }
        spec = Spec.parse(
            {"name": "ats", "id": "Application ID", "outcome": outcome, "features": ATS}
        )
        table = read_table(DATA / "ats" / "applications.csv", spec)
        models = [(table, train(table, spec))]
        lines.append(line(f"ats, reached {STAGES[stage]}", models, judge_ats))
    if not (DATA / "ats").exists():
        print("Skipped ats: it is absent. Set WHYHIRE_DATA to the folder that holds it.")
    print_table("Advice with no true effect", lines)


if __name__ == "__main__":
    main()
