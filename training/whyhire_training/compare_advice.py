"""Measuring every advice method on a pool's held-out candidates, as the CounteRGAN paper does."""

import time
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from whyhire.advice.apply import apply_advice
from whyhire.advice.records import Advice
from whyhire.advice.region import FeasibleRegion
from whyhire.errors import RequestError, TrainingError
from whyhire.explain.reasons import shown
from whyhire.intake.table import conform
from whyhire.model.model import Model
from whyhire.neural.advise import advisers_of, propose
from whyhire.neural.comparison import Comparison, Estimate, Example, Measures
from whyhire.neural.layers import strangeness
from whyhire.neural.proposer import METHODS
from whyhire.neural.runtime import array, device, one_thread, tensor
from whyhire.neural.space import Space
from whyhire_training.fitting.boosting import recipe_of
from whyhire_training.fitting.split import Split, split
from whyhire_training.fitting.threshold import choose_threshold
from whyhire_training.neural.autoencoder import fit_autoencoder
from whyhire_training.neural.fit import MAX_ROWS
from whyhire_training.pipeline import fit_classifier

TIMED_ALONE = 20


@one_thread()
def compare(
    model: Model,
    table: pd.DataFrame,
    seed: int = 0,
    *,
    durable: bool = False,
    rows: int = 1000,
    refits: int = 5,
    candidate: str | None = None,
) -> Comparison:
    """Compare the methods on up to `rows` rejected candidates who did not train the model.

    They aim at the threshold, as in the paper, unless `durable`. `candidate` is the id to show.
    """
    space, table = Space(**advisers_of(model).space), conform(table, model.spec)
    # A stream of its own, so that the refits and the autoencoder are new to every method.
    rng, parts = np.random.default_rng([seed, 3]), split(table, model.spec)
    methods = [*METHODS, *(["exact"] if model.kind == "catboost" and model.trees.tabular else [])]
    example = None if candidate is None else _example(model, table, candidate, methods, durable)
    rejected = parts.test[model.score(parts.test) < model.threshold]
    rejected = rejected.iloc[rng.permutation(len(rejected))[:rows]]
    # Without exact search, an answer is known to exist only where some method finds one.
    finders = ["exact"] if "exact" in methods else methods
    least = np.fmin.reduce([_costs(_raw(model, rejected, name, False)[1]) for name in finders])
    answered, least = rejected[np.isfinite(least)], least[np.isfinite(least)]
    if not len(answered):
        raise RequestError(
            f"There is no advice to compare: none of the {len(rejected):,} rejected held-out "
            "candidates can reach the threshold. Let more features change in the spec."
        )

    start, before = space.points(model.encoding.matrix(answered)), model.score(answered)
    known = parts.train.iloc[rng.permutation(len(parts.train))[:MAX_ROWS]]
    judge = fit_autoencoder(rng, tensor(space.points(model.encoding.matrix(known))))
    runs = {name: _timed(model, answered, name, durable) for name in methods}
    passes = _survive(model, parts, np.concatenate([run[0] for run in runs.values()]), refits, rng)
    measures, everywhere = {}, np.ones(len(answered), bool)
    for place, (name, (matrix, advice, batch_s, alone_s)) in enumerate(runs.items()):
        points, costs = space.points(matrix), _costs(advice)
        valid = np.isfinite(costs)
        everywhere &= valid
        survives = passes.reshape(len(passes), len(runs), len(valid))[:, place, valid]
        some = valid.any()
        measures[name] = Measures(
            realism=_estimate(array(strangeness(judge, tensor(points)))),
            prediction_gain=_estimate(expit(model.classifier.log_odds(matrix)) - before),
            actionability=_estimate(np.abs(points - start).sum(1)),
            latency_ms=_estimate(1000 * alone_s),
            batch_latency_s=batch_s,
            validity=_estimate(valid),
            sparsity=_estimate(np.array([len(a.changes) for a in advice])[valid]) if some else None,
            survival=_estimate(survives.mean(0)) if survives.size else None,
            cost_ratio=costs[valid].sum() / least[valid].sum()
            if some and "exact" in runs
            else None,
        )
    return Comparison(
        rejected=len(rejected),
        candidates=len(answered),
        threshold=model.threshold,
        durable=durable and model.durability is not None,
        refits=len(passes),
        device=device().type,
        methods=measures,
        example=example
        or _example(model, answered, str(answered.index[everywhere.argmax()]), methods, durable),
    )


def _raw(
    model: Model, table: pd.DataFrame, method: str, durable: bool
) -> tuple[np.ndarray | None, list[Advice]]:
    """Advice without repair and, where some of it may be invalid, the rows that were proposed."""
    if method == "exact":
        return None, model.advise(table, method, durable=durable)
    return propose(model, FeasibleRegion.measure(model, table), method, durable)


def _timed(
    model: Model, table: pd.DataFrame, method: str, durable: bool
) -> tuple[np.ndarray, list[Advice], float, np.ndarray]:
    """The proposed rows, their advice, and the seconds for the batch and for single rows."""
    run = partial(_raw, model, method=method, durable=durable)
    seconds = []
    # The first call loads the method, and is not counted.
    for part in (table[:1], *(table[i : i + 1] for i in range(len(table))[:TIMED_ALONE]), table):
        began = time.perf_counter()
        matrix, advice = run(part)
        seconds.append(time.perf_counter() - began)
    if matrix is None:
        matrix = model.encoding.matrix(apply_advice(table, advice))
    return matrix.astype(np.float32), advice, seconds[-1], np.array(seconds[1:-1])


def _costs(advice: list[Advice]) -> np.ndarray:
    return np.array([item.cost for item in advice], float)


def _survive(
    model: Model, parts: Split, proposed: np.ndarray, refits: int, rng: np.random.Generator
) -> np.ndarray:
    """Whether each proposed row passes on each refitted model. Shape (refits, rows)."""
    everyone, passes = model.encoding.matrix(parts.train), []
    recipe = recipe_of(model) if model.kind == "catboost" else None
    for seed in rng.integers(2**31, size=refits).tolist():
        drawn = rng.integers(len(everyone), size=len(everyone))
        matrix, labels = everyone[drawn], parts.train_labels[drawn]
        with suppress(TrainingError):  # a small table can lose a whole class in the draw
            refit = fit_classifier(matrix, labels, model.encoding, recipe, seed)
            bar = choose_threshold(model.spec, expit(refit.log_odds(matrix)), labels)
            passes.append(expit(refit.log_odds(proposed)) >= bar)
    return np.array(passes)


def _estimate(values: np.ndarray) -> Estimate:
    values, count = values.astype(np.float64), len(values)
    margin = stats.t.ppf(0.975, count - 1) * stats.sem(values) if count > 1 else None
    return Estimate(mean=values.mean(), margin=margin)


def _example(
    model: Model, table: pd.DataFrame, candidate: str, methods: list[str], durable: bool
) -> Example:
    spec, row = model.spec, table[table.index.astype(str) == candidate]
    if not len(row):
        raise RequestError(
            f"No candidate has the id {candidate!r}.", redacted="No candidate has the given id."
        )
    names = [name for name, feature in spec.features.items() if feature.change != "fixed"]
    cells = row[names].astype(object).where(row[names].notna(), None).iloc[0]
    advice = {method: _raw(model, row, method, durable)[1][0] for method in methods}
    return Example(
        candidate=candidate,
        score=model.score(row)[0],
        labels={name: spec.label(name) for name in names},
        values={name: shown(spec, name, cells[name]) for name in names},
        advice=advice,
        changes={
            method: {name: shown(spec, name, value) for name, value in item.changes.items()}
            for method, item in advice.items()
        },
    )
