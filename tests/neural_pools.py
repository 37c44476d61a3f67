"""Neural models that train in a few seconds."""

from contextlib import ExitStack
from unittest import mock

from tests.advice_pools import quick


def briefly(share=0.15):
    """Within this context, every network trains for a share of its usual steps."""
    from whyhire.neural import descent
    from whyhire_training.neural import advisers, autoencoder, countergan, scorer

    stack = ExitStack()
    for module, name in (
        (countergan, "STEPS"),
        (autoencoder, "STEPS"),
        (scorer, "SURROGATE_STEPS"),
        (scorer, "CLASSIFIER_STEPS"),
        (advisers, "MAX_PRACTICE_ROWS"),
        (descent, "STEPS"),
    ):
        steps = int(getattr(module, name) * share)
        stack.enter_context(mock.patch.object(module, name, steps))
    return stack


def quick_neural(table, spec, share=0.15, **options):
    with briefly(share):
        return quick(table, spec, gan=True, **options)
