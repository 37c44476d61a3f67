"""What the pictures share: safe text, sampled rows and names for coded values."""

import pandas as pd

from whyhire.scoring.encoding import Encoding


def plain(text: str, most: int = 44) -> str:
    """Users' text, cut to fit, so that matplotlib draws it as written and never as mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return (text if len(text) <= most else f"{text[: most - 1]}…").replace("$", r"\$")


def sampled(table: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """At most so many rows, and a phrase that says how many."""
    if len(table) <= most:
        return table, f"{len(table):,} candidate{'s' * (len(table) != 1)}"
    return table.sample(most, random_state=0), f"a sample of {most:,} of {len(table):,} candidates"


def code_names(encoding: Encoding, name: str) -> list[str] | None:
    """What 0, 1, 2 and so on mean in a feature's input, or None if they are plain numbers."""
    feature = encoding.features[name]
    if feature.kind == "category":
        item = encoding.inputs[encoding.columns[name][0]]
        words = {raw: word for word, raw in (item.spellings or {}).items()}
        return [*(words.get(raw, raw) or "not given" for raw in item.categories or ()), "(other)"]
    return ["no", "yes"] if feature.kind == "boolean" else list(feature.levels or ()) or None
