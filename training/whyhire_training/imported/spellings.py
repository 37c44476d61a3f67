"""Working out how a model trained elsewhere takes each of the spec's columns.

Intake tidies cells, reads yes and no, and puts labels on protected codes, but the model learnt the
raw spellings and keeps only their hashes. So it is asked: a spelling is one that it knows if it
scores differently from a word that it cannot know.
"""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier

from whyhire.errors import IntakeError, ModelError
from whyhire.intake.words import UNKNOWN
from whyhire.scoring.cells import missing_codes
from whyhire.scoring.encoding import MAX_CATEGORIES, MIN_SHARED, OTHER, Encoding, Input
from whyhire.scoring.forest import describe
from whyhire.spec import Feature, Spec
from whyhire.threads import thread_count
from whyhire.values import fold, to_text

_PROBES = 32
_BLANKS = ("nan", "None", "NaN", "<NA>", "NA", "N/A")
_YES, _NO = ("1", "yes", "y", "true", "t"), ("0", "no", "n", "false", "f")
_BOOLEANS = {"True": _YES, "1": _YES, "False": _NO, "0": _NO}  # a cell is a bool or a float


def foreign_encoding(catboost: CatBoostClassifier, table: pd.DataFrame, spec: Spec) -> Encoding:
    columns = _columns(catboost.feature_names_, table, spec)
    categorical = set(catboost.get_cat_feature_indices())
    floats = describe(catboost)["features_info"].get("float_features", ())
    borders = {described["flat_feature_index"]: described for described in floats}
    features, inputs = {}, []
    for position, (name, column) in enumerate(columns.items()):
        features[column] = feature = _feature(spec, column, position in categorical)
        item = Input(name=name, feature=column, spellings=_codes(spec, column) or None)
        if position in categorical:
            item = item.model_copy(update={"categories": (), "spellings": item.spellings or {}})
        else:
            _refuse_hidden_codes(column, feature, borders[position])
            item = _number(item, feature, table)
        inputs.append(item)
    in_order = {n: features[n] for n in (*spec.features, *spec.protected) if n in features}
    sample = table.sample(min(_PROBES, len(table)), random_state=0)
    probes = Encoding(features=in_order, inputs=tuple(inputs)).matrix(sample).astype(object)
    for position in categorical:
        cells = sample[inputs[position].feature]
        probes[:, position] = [inputs[position].spell(None if pd.isna(v) else v) for v in cells]
    used = catboost.get_feature_importance(type="PredictionValuesChange") > 0
    for position in categorical:
        item = inputs[position]
        counts = _count(table[item.feature])
        words = ["", *(item.spellings or ()), *counts]
        if item.feature in spec.features and spec.features[item.feature].kind == "boolean":
            words = ["", *_BOOLEANS]
        options = {word: _options(word, item, spec) for word in words}
        options[""] = [blank for blank in options[""] if not blank or blank not in counts]
        known = _known(catboost, probes, position, options)
        if used[position] and not known:
            raise ModelError(
                f"The model knows none of the values in {item.feature!r}. "
                "Spell them in the data as they were spelled in its training."
            )
        if item.feature in spec.features:
            lost = _lost_spellings(spec.features[item.feature], counts, known.get(""))
            for word, other in _known(catboost, probes, position, lost).items():
                raise ModelError(
                    f"The model has its own score for {other!r} in {item.feature!r}, which intake "
                    f"reads as {word!r}. Train it again with one spelling for each value.",
                    redacted=f"The model tells apart spellings in {item.feature!r} that intake "
                    "reads as one value. Train it again with one spelling for each value.",
                )
        inputs[position] = _category(item, counts, known)
    return Encoding(features=in_order, inputs=tuple(inputs))


def _columns(names: list[str], table: pd.DataFrame, spec: Spec) -> dict[str, str]:
    """The spec's column for each of the model's inputs."""
    declared = {fold(column): column for column in (*spec.features, *spec.protected)}
    if absent := [name for name in names if fold(name) not in declared]:
        if all(name.isdigit() or not name for name in names):
            raise ModelError(
                "The model's inputs have no names. Call set_feature_names with the spec's column "
                "names, in the order of training, and save it again."
            )
        raise ModelError(
            f"The model takes {', '.join(map(repr, absent))}, which the spec does not name. "
            "Add each under [features] or [protected]."
        )
    columns = {name: declared[fold(name)] for name in names}
    if len(set(columns.values())) < len(names):
        raise ModelError("Two of the model's inputs have the same name. Rename one.")
    if absent := [column for column in columns.values() if column not in table]:
        raise ModelError(f"The model takes {absent[0]!r}, which is not in the data.")
    return columns


def _feature(spec: Spec, column: str, categorical: bool) -> Feature:
    """The column as the model takes it. Advice leaves it alone if the spec sees it otherwise."""
    given = spec.features.get(column)
    if given and given.kind == "tags":
        raise ModelError(f'The model takes {column!r} as one value. Set its kind to "category".')
    kinds = ("category",) if categorical else ("number", "integer", "boolean")
    if given and given.kind in kinds:
        return given.model_copy(update={"monotone": False})
    missing = (given or spec.protected[column]).missing
    return Feature(kind="category" if categorical else "number", missing=missing)


def _codes(spec: Spec, column: str) -> dict[str, str]:
    """The raw code behind each label of a protected column."""
    labels = spec.protected[column].labels if column in spec.protected else {}
    codes = {label: code for code, label in labels.items()}
    if len(codes) < len(labels):
        raise ModelError(
            f"The model tells apart codes of {column!r} that share a label. Give each its own."
        )
    return codes


def _refuse_hidden_codes(column: str, feature: Feature, described: dict[str, Any]) -> None:
    """A model that never met a blank must not be given one for a code that it treats otherwise."""
    lowest = min(described.get("borders") or [np.inf])
    if not described["has_nans"] and any(code > lowest for code in missing_codes(feature)):
        raise ModelError(
            f"The model learnt the missing codes of {column!r} as numbers. "
            "Remove `missing` from that column in the spec, so that the model sees them."
        )


def _number(item: Input, feature: Feature, table: pd.DataFrame) -> Input:
    try:
        alone = Encoding(features={item.feature: feature}, inputs=(item,))
        return item.measured(alone.matrix(table, np.float64)[:, 0])
    except IntakeError as error:
        cause = (
            f"The model takes {item.feature!r} as a number, and its file does not say which number "
            "stands for which word. Put the numbers in the data."
        )
        raise ModelError(f"{cause} {error}", redacted=f"{cause} {error.redacted}") from None


def _count(cells: pd.Series) -> Counter[str]:
    counts: Counter[str] = Counter()
    for value, count in cells.value_counts(dropna=False).items():
        counts["" if pd.isna(value) else to_text(value)] += count
    return +counts


def _options(word: str, item: Input, spec: Spec) -> list[str]:
    """The raw spellings that intake would have turned into this word, likeliest first."""
    declared = spec.features.get(item.feature) or spec.protected[item.feature]
    if not word:
        blanks = ["", *declared.missing, *_BLANKS]
        if declared.kind != "category":  # where intake reads these words as blanks too
            blanks += [
                case(w) for w in sorted(UNKNOWN) for case in (str.capitalize, str, str.upper)
            ]
        return blanks
    words = [item.spell(word), word]
    if declared.kind == "boolean":
        words += [case(w) for w in _BOOLEANS[word] for case in (str, str.title, str.upper)]
    return [form.format(w) for form in ("{}", " {}", "{} ", "{}.0") for w in dict.fromkeys(words)]


def _known(
    catboost: CatBoostClassifier, probes: np.ndarray, position: int, options: dict[str, list[str]]
) -> dict[str, str]:
    """Each word's first spelling that the model knows, for the words that have one."""

    def scores(spellings: list[str]) -> np.ndarray:
        rows = np.tile(probes, (len(spellings), 1))
        rows[:, position] = np.repeat(np.array(spellings, object), len(probes))
        raw = catboost.predict(rows, "RawFormulaVal", thread_count=thread_count())
        return raw.reshape(len(spellings), -1)

    unknown, known = scores([OTHER]), {}
    for word, spellings in list(options.items())[:MAX_CATEGORIES]:
        if (differs := (scores(spellings) != unknown).any(axis=1)).any():
            known[word] = spellings[differs.argmax()]
    return known


def _lost_spellings(
    feature: Feature, words: Collection[str], blank: str | None
) -> dict[str, list[str]]:
    """For each word in the table, the spellings that intake may have merged into it."""
    cases = (str.lower, str.upper, str.title, str.capitalize) if feature.kind == "category" else ()
    lost = {word: sorted({case(word) for case in cases}.difference(words)) for word in words}
    lost[""] = [code for code in feature.missing if code != to_text(blank)]
    return {word: spellings for word, spellings in lost.items() if spellings}


def _category(item: Input, counts: Counter[str], known: dict[str, str]) -> Input:
    spellings = (item.spellings or {}) | {w: raw for w, raw in known.items() if w != raw}
    shared = [word for word, count in counts.most_common(MAX_CATEGORIES) if count >= MIN_SHARED]
    categories = tuple(sorted({spellings.get(word, word) for word in shared}))
    update = {"categories": categories, "spellings": spellings, "high": float(len(categories))}
    return item.model_copy(update=update)
