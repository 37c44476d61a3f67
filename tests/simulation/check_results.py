"""The promises about results: true to their model, immutable, and alike wherever they are read."""

import math
from dataclasses import dataclass, field

import numpy as np

from tests.simulation.inputs import POOL
from tests.simulation.plain_pool import as_read
from whyhire_service import models, results
from whyhire_service.candidates.reading import list_ranked
from whyhire_service.records import Erasure
from whyhire_worker.loading import load

_VIEW = "SELECT candidate, key, score, recommended, model, profile, pending FROM current_results"


@dataclass
class ResultReader:
    """A program that follows the feed, and remembers every result that it has been given."""

    cursor: str = ""
    current: dict = field(default_factory=dict)  # by key
    seen: dict = field(default_factory=dict)  # by key, model and profile
    keys: dict = field(default_factory=dict)  # by id

    def __deepcopy__(self, _):
        return ResultReader(self.cursor, dict(self.current), dict(self.seen), dict(self.keys))

    @property
    def in_view(self):
        return {r.candidate: (r.model, r.profile) for r in self.current.values()}

    def remember(self, result):
        """Only its advice, and the decisive blanks that are found with it, may come later."""
        first = self.seen.setdefault((result.key, result.model, result.profile), result)
        later = {"advice": None, "decisive_blanks": None}
        same = vars(first) | later == vars(result) | later
        assert same, f"a result changed from {first} to {result}"

    def follow(self, ctx):
        """Read to the end of the feed, and return the results."""
        found = []
        while True:
            entries, self.cursor = results.read_feed(ctx, POOL, self.cursor, 500)
            if not entries:
                return found
            for entry in entries:
                if isinstance(entry, Erasure):
                    self.current.pop(entry.key, None)
                else:
                    self.remember(entry)
                    self.current[entry.key] = entry
                    found.append(entry)


def check_results(world):
    pool, reader = world.pool, world.state.reader
    if new := reader.follow(world.admin):
        assert not pool.paused, "someone was scored during a pause"
        _check_new(world, new)
    view = world.service.query(_VIEW)
    reader.keys = {row.candidate: row.key for row in view}
    assert reader.keys.keys() == pool.people.keys(), "the view lists other people"
    assert reader.current.keys() <= set(reader.keys.values()), "the feed kept someone erased"
    for id_, key, *shown, pending in view:
        result = reader.current.get(key)
        fed = result and [result.score, result.recommended, result.model, result.profile]
        assert shown == (fed or [None] * 4), f"the view has {shown} and the feed {fed}"
        up_to_date = shown[2:] == [pool.live, len(pool.people[id_].profiles)]
        assert pending != up_to_date, "the view is wrong about who is pending"


def _check_new(world, new):
    """Each is the live model's own score of the newest profile, as that model's spec reads it."""
    pool = world.pool
    for result in new:
        newest = pool.live, len(pool.people[result.candidate].profiles)
        assert (result.model, result.profile) == newest, "a result is of an old model or profile"
        log_odds = result.base_value + sum(result.contributions.values())
        assert math.isclose(1 / (1 + math.exp(-log_odds)), result.score, abs_tol=1e-5)
        assert result.recommended == (result.score >= result.threshold)
    profiles = [pool.people[result.candidate].profiles[-1] for result in new]
    columns = {
        name: np.array([as_read(profile.get(name), feature) for profile in profiles], object)
        for name, feature in pool.models[pool.live].features.items()
    }
    model = load(world.service.app.db, models.get_model(world.admin, POOL, pool.live)[1].id)
    for result, score in zip(new, model.score(columns), strict=True):
        assert math.isclose(result.score, score, abs_tol=1e-6), (
            f"{result.candidate} scores {result.score}, where the model gives {score}"
        )


def check_ranking(world):
    live = [r for r in world.state.reader.current.values() if r.model == world.pool.live]
    ranked = list_ranked(world.admin, POOL, limit=500)
    assert {row.id: row.score for row in ranked} == {r.candidate: r.score for r in live}
    assert [row.score for row in ranked] == sorted((r.score for r in live), reverse=True)


def check_history(world, id_):
    """A candidate's results are all there, as they first were."""
    reader, history = world.state.reader, results.list_results(world.admin, POOL, id_)
    key = reader.keys[id_]
    assert {(key, r.model, r.profile) for r in history} == {n for n in reader.seen if n[0] == key}
    for result in history:
        reader.remember(result)
    if current := reader.current.get(key):
        assert results.get_result(world.admin, POOL, id_).result.score == current.score


def check_everyone_is_scored(world):
    pool, unfinished = world.pool, world.find_jobs("queued", "running")
    if unfinished:
        assert pool.paused or world.find_jobs("queued", runnable=True), "a job can never end"
    elif pool.live and not world.state.excused:
        wanted = {id_: (pool.live, len(person.profiles)) for id_, person in pool.people.items()}
        assert world.state.reader.in_view == wanted, "all is quiet, and someone is unscored"
