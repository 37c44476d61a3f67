"""Faults that the rules for records exclude, each as a patch that puts it into the product."""

from collections import Counter
from unittest import mock

from tests.simulation.machine import Tally, simulate
from whyhire.errors import WhyhireError
from whyhire.intake.conversion import ValueFormat
from whyhire_db.stores.candidates import candidates
from whyhire_service import backups, datasets, models
from whyhire_service.candidates.decisions import Decisions
from whyhire_service.candidates.merging import Merge
from whyhire_service.pools import spec_edits, specs
from whyhire_service.queue import backfill

FAULTS = []


def fault(owner, name):
    """The function replaces that attribute, and is given the real one first."""

    def register(wrong):
        def patch():
            real = getattr(owner, name)
            return mock.patch.object(owner, name, lambda *a, **options: wrong(real, *a, **options))

        patch.__doc__ = wrong.__doc__
        FAULTS.append(patch)
        return patch

    return register


def catch(patch, starts, steps, seed):
    """The check that failed, or None, and the steps that it took."""
    tally = Tally(steps)
    try:
        with patch():
            simulate(starts, tally, seed)
    except AssertionError as error:
        if "An unexpected" in str(error):  # the patch no longer fits the product
            raise
        return error, tally.failed_at
    return None, tally.steps


@fault(Merge, "start")
def compared_with_what_is_stored(real, by_file, _, spec):
    """A repeated file undoes a person's correction."""
    return real(by_file, None, spec)


@fault(Decisions, "record")
def no_withdrawals(real, self, key, version, positive, *rest):
    """An undecided word withdraws no decision."""
    return "unchanged" if positive is None else real(self, key, version, positive, *rest)


@fault(Merge, "changes")
def blanks_wipe(real, self, section, held, said, *rest):
    """A blank in a file wipes a value."""
    wiped = {name: None for name, value in said.items() if value is None and held.get(name)}
    return real(self, section, held, said, *rest) | wiped


@fault(ValueFormat, "fits")
def separator_ignored(real, self, feature):
    """A model reads tags that were stored with another separator as they are."""
    return self.kind == feature.kind == "tags" or real(self, feature)


@fault(spec_edits.outcomes, "relabel")
def no_relabelling(*_):
    """Stored outcomes keep their meaning under a new mapping."""
    return 0


@fault(spec_edits, "header_key")
def id_may_change(*_):
    """The id column of a pool with candidates can be changed."""
    return ""


@fault(specs, "rollback_trail")
def only_the_live_model(real, conn, pool):
    """What a rollback would need is no longer collected."""
    return real(conn, pool)[-1:]


@fault(backfill, "unscored")
def no_backfill(*_):
    """After a cancelled job, people stay unscored."""
    return []


@fault(datasets, "for_gate")
def groups_dropped(real, conn, pool, challenger, earlier):
    """The gate loses a protected attribute that the spec has dropped."""
    return real(conn, pool, challenger, [s.model_copy(update={"protected": {}}) for s in earlier])


@fault(datasets, "_load")
def automatic_not_audited(real, *arguments, by_people):
    """The audit misses automatic decisions."""
    return real(*arguments, by_people=True)


@fault(models, "save_settings")
def choice_forgotten(_, conn, ctx, pool, settings):
    """What a person's choice of model left out comes back."""
    return pool


@fault(WhyhireError, "__init__")
def errors_quote_cells(real, self, message, redacted=None):
    """A job's error quotes the file."""
    real(self, message)


@fault(candidates, "erased_among")
def erased_come_back(*_):
    """An import brings back someone who was erased."""
    return set()


@fault(backups, "_replay_pool")
def nothing_replayed(*_):
    """A restore undoes erasures and holds."""
    return Counter()
