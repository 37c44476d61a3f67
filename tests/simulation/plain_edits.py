"""Which spec edits the rules refuse, and what the others do to a plain pool."""

from tests.simulation.plain_person import Level
from tests.simulation.plain_pool import as_read, fits, mapping_of, with_audited


def is_refused(pool, spec):
    live = pool.models[pool.live].features if pool.live else {}
    people = pool.people.values()
    words = {s.said for person in people for s in person.statements if isinstance(s.said, str)}
    columns = with_audited(spec, pool.collected | spec["features"])
    edited = [name for name, feature in columns.items() if feature != pool.columns.get(name)]
    return bool(
        (spec["id"] != pool.spec["id"] and pool.first_columns)
        or live.keys() & spec["protected"].keys()
        or spec["features"].keys() <= pool.left_out
        or words - mapping_of(spec).keys()
        or any(len(_labels(pool, spec, p.protected.get("region"))) > 1 for p in people)
        or any(
            _loses_meaning(profile.get(name), columns[name], live.get(name))
            for name in edited
            for person in people
            for profile in person.profiles
        )
    )


def _loses_meaning(value, feature, live):
    if not fits(value, feature):
        return True
    if not (live and isinstance(value, Level)):
        return False
    restored = Level(value)
    restored.scale = tuple(feature.get("levels", ()))
    return as_read(restored, live) != as_read(value, live)


def _labels(pool, spec, word):
    """What a stored region may be called under the new spec."""
    old, new = (s["protected"].get("region", {}).get("labels", {}) for s in (pool.spec, spec))
    if old == new and "region" in pool.spec["protected"]:
        return {word}
    renamed = {new.get(code, word) for code, label in old.items() if label == word}
    return renamed or {new.get(word, word)}


def apply(pool, spec):
    for person in pool.people.values():
        for groups in (person.protected, person.filed["protected"]):
            if groups.get("region") and len(labels := _labels(pool, spec, groups["region"])) == 1:
                [groups["region"]] = labels
    pool.spec = spec
    pool.collect()
