"""Every method, by the keyword that chooses it."""

from modelcmp.analysis.methods import one_test_set, over_datasets, over_splits
from modelcmp.analysis.methods.corrections import CORRECTIONS
from modelcmp.analysis.methods.ranks import OMNIBUS_TESTS, POSTHOC_TESTS

__all__ = ["CORRECTIONS", "OMNIBUS_TESTS", "PAIR_TESTS", "PAIR_TEST_NAMES", "POSTHOC_TESTS"]

# A name may recur, for settings that do not overlap.
PAIR_TESTS = (*over_splits.TESTS, *one_test_set.TESTS, *over_datasets.TESTS)
PAIR_TEST_NAMES = tuple(dict.fromkeys(test.name for test in PAIR_TESTS))
