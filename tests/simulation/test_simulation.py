"""A short form of `scripts/simulate`, the same at every run."""

import pytest

from tests.simulation import faults
from tests.simulation.machine import Tally, simulate, templates


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def starts(request):
    server = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    with templates(server) as pools:
        yield pools


def test_the_rules_hold_after_steps_in_any_order(starts):
    assert simulate(starts, Tally(400), seed=0).had_effect.total() > 150


def test_the_simulation_notices_a_blank_that_wipes_a_value(starts):
    error, _ = faults.catch(faults.blanks_wipe, starts, steps=400, seed=0)
    assert error
