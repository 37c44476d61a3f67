"""The figures of "Building Explainable Hiring Models with CatBoost and SHAP", reproduced.

Nigmatullin and Zinnatullin's model is `CatBoostClassifier(iterations=100)` on all ten columns of
the recruitment data, split by `train_test_split(test_size=0.2, random_state=42)`. The post's "ROC
AUC" is that of the yes-or-no predictions, which is the mean of the two classes' recalls. The usual
figure, which ranks by probability, is beside it.

whyhire's default model takes neither age nor gender, and is monotone in what a candidate can
change. It is tested on the same 300 rows: once fitted on the same 1,200, and once through `train`,
which holds out a further fifth of them.
"""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from scipy.special import expit
from sklearn import metrics
from sklearn.model_selection import train_test_split

from benchmarks.harness import DATA, load_pool, print_table
from whyhire.scoring.encoding import Encoding
from whyhire_training import train
from whyhire_training.pipeline import fit_classifier, plan


def figures(name, labels, scores):
    return {
        "Model": name,
        "Accuracy": f"{metrics.accuracy_score(labels, scores >= 0.5):.4f}",
        "AUC of predictions": f"{metrics.roc_auc_score(labels, scores >= 0.5):.4f}",
        "AUC of probabilities": f"{metrics.roc_auc_score(labels, scores):.4f}",
    }


def main():
    if not (pool := load_pool("recruitment")):
        return
    table, spec = pool
    raw = pd.read_csv(DATA / "recruitment.csv")
    labels = raw.pop(spec.outcome.column).to_numpy()
    fit, test = train_test_split(np.arange(len(raw)), test_size=0.2, random_state=42)
    theirs = CatBoostClassifier(iterations=100, verbose=False, allow_writing_files=False)
    post = theirs.fit(raw.iloc[fit], labels[fit]).predict_proba(raw.iloc[test])[:, 1]

    encoding = Encoding.fit(table.iloc[fit], spec.features)
    matrix = encoding.matrix(table)
    rows = matrix[fit], labels[fit].astype(bool)
    ours = expit(fit_classifier(*rows, *plan(*rows, encoding, spec, 0), 0).log_odds(matrix[test]))
    trained = train(table.iloc[fit], spec, durable=False).score(table.iloc[test])
    models = {
        "The post's, reproduced": post,
        "whyhire, same training rows": ours,
        "whyhire, through `train`": trained,
    }
    lines = [figures(name, labels[test], scores) for name, scores in models.items()]
    printed = dict(zip(lines[0], ("The post, as printed", "0.9567", "0.9413", "-"), strict=True))
    print_table("The post's split", [printed, *lines])

    report = metrics.classification_report(labels[test], post >= 0.5, output_dict=True)
    del report["accuracy"]
    print_table(
        "The post's classification report, reproduced",
        [
            {"Class": name} | {k: f"{v:.{0 if k == 'support' else 2}f}" for k, v in line.items()}
            for name, line in report.items()
        ],
    )


if __name__ == "__main__":
    main()
