"""A Hypothesis state machine that takes the steps in any order, and checks after each."""

import logging
import pickle
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle
from logging.handlers import BufferingHandler
from pathlib import Path
from random import Random

import hypothesis
from hypothesis import HealthCheck, Phase, stateful, strategies

from tests.simulation import check_records as records
from tests.simulation import check_results as results
from tests.simulation.databases import Installation
from tests.simulation.inputs import CROWD, FEATURES, FIRST_SPEC, POOL, SUBJECTS, File
from tests.simulation.plain_pool import PlainPool
from tests.simulation.steps import STEPS
from tests.simulation.world import State, World
from whyhire import Spec
from whyhire_service import orders
from whyhire_service.queue.requests import Training

RUN_LENGTH = 100
# A step is given one seed, so that it sets for itself how likely each of its details is.
_SEEDS = strategies.integers(0, 2**32)
_FACTS = {"identities", "protected", "profiles", "outcomes"}


class _Enough(BaseException):
    """Hypothesis counts runs, and the simulation counts steps. It lets this through."""


@dataclass
class Tally:
    wanted: int  # steps
    runs: int = 0
    failed_at: int | None = None
    ran: Counter = field(default_factory=Counter)  # by step
    had_effect: Counter = field(default_factory=Counter)
    events: Counter = field(default_factory=Counter)

    @property
    def steps(self):
        return self.ran.total()


def _template(folder, postgres, trained):
    """An empty pool, or one whose second model is live and has a fairer alternative."""
    service = Installation(folder, postgres)
    service.create(Spec.parse(FIRST_SPEC))
    world = World(service, State(PlainPool(FIRST_SPEC, FIRST_SPEC["features"])))
    for added in ({}, {"degree": FEATURES["degree"]}) if trained else ():
        world.put_spec(FIRST_SPEC | {"features": FIRST_SPEC["features"] | added})
        world.upload(File(CROWD, "id"))
        orders.train(world.admin, POOL, Training())
        world.drain()
    if trained:
        assert world.events["fairer model offered"] == 2
        world.promote(3)
        world.drain()
    service.stop()
    return world


@contextmanager
def templates(postgres=None):
    """The pools that runs start from, on SQLite unless there is a PostgreSQL server."""
    with tempfile.TemporaryDirectory() as folder:
        empty, trained = (_template(Path(folder), postgres, flag) for flag in (False, True))
        yield [trained] * 6 + [empty]


class PoolMachine(stateful.RuleBasedStateMachine):
    def __init__(self, starts, tally, log):
        super().__init__()
        self.starts, self.tally, self.log = starts, tally, log
        self.world, self.tables, self.plain, self.erased = None, {}, None, set()
        # Taking these in turn halves the time, and a wrong record is still there at the next turn.
        self.data_checks = cycle([records.check_training_data, records.check_audit_data])
        self.subjects = cycle(SUBJECTS)

    @stateful.initialize(seed=_SEEDS)
    def start(self, seed):
        self.seed, self.used = seed, Counter()
        template = Random(seed).choice(self.starts)
        service = Installation(template.service.folder, template.service.postgres, template.service)
        self.world = World(service, template.state, hypothesis.note)
        self.tally.runs += 1

    @stateful.rule(seed=_SEEDS)
    def any_step(self, seed):
        """The first rule by name, with which Hypothesis pads a run. Any other would only repeat."""
        self.take(None, seed)

    def take(self, step, seed):
        self.used[seed] += 1
        random = Random(f"{self.seed} {seed} {self.used[seed]}")
        step = step or random.choices(list(STEPS), list(STEPS.values()))[0]
        self.tally.ran[step.__name__] += 1
        self.tally.had_effect[step.__name__] += bool(step(self.world, random))

    @stateful.invariant()
    def the_rules_hold(self):
        """What is read from unchanged tables, and compared with an unchanged pool, is skipped."""
        world, tables = self.world, self.world.service.tables()
        changed = {name for name, rows in tables.items() if rows != self.tables.get(name)}
        plain = pickle.dumps(world.pool)
        if changed & {"pools", "candidates", *_FACTS} or plain != self.plain:
            results.check_results(world)
            records.check_pool(world)
        if changed & _FACTS or plain != self.plain:
            records.check_people(world)
            next(self.data_checks)(world)
        if changed & {"results", "ranks", "feed", "promotions"}:
            results.check_ranking(world)
            if (id_ := next(self.subjects)) in world.pool.people:
                results.check_history(world, id_)
        results.check_everyone_is_scored(world)
        for name in changed:
            records.check_no_cells(name, tables[name])
        for name in changed if world.pool.erased <= self.erased else tables:
            records.check_erased(world, name, tables[name])
        records.check_no_cells("log", [(self.log.format(r), vars(r)) for r in self.log.buffer])
        self.log.flush()
        self.tables, self.plain, self.erased = tables, plain, set(world.pool.erased)

    def teardown(self):
        if interrupted := sys.exception():
            failed = isinstance(interrupted, Exception)
            self.tally.failed_at = self.tally.failed_at or (self.tally.steps if failed else None)
        if self.world:
            self.tally.events += self.world.events
            self.world.service.delete()
        if self.tally.steps >= self.tally.wanted and not (interrupted or self.tally.failed_at):
            raise _Enough


def _add_rule(step, name):
    def rule(self, seed):
        self.take(step, seed)

    rule.__name__ = name
    setattr(PoolMachine, name, stateful.rule(seed=_SEEDS)(rule))


for _step, _weight in STEPS.items():
    for _copy in range(_weight):  # Hypothesis has no weights
        _add_rule(_step, f"{_step.__name__}_{_copy}")


def simulate(starts, tally, seed, *, shrink=False):
    """Take the steps that the tally wants, and finish the run. Each starts from a template."""
    log, logger = BufferingHandler(10**6), logging.getLogger()
    settings = hypothesis.settings(
        max_examples=tally.wanted,
        stateful_step_count=RUN_LENGTH,
        phases=[Phase.generate, *[Phase.shrink] * shrink],
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    level = logger.level
    logger.addHandler(log)
    logger.setLevel(logging.INFO)
    try:
        with suppress(_Enough):
            factory = hypothesis.seed(seed)(lambda: PoolMachine(starts, tally, log))
            stateful.run_state_machine_as_test(factory, settings=settings)
    finally:
        logger.removeHandler(log)
        logger.setLevel(level)
    return tally
