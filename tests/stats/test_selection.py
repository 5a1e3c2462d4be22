import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from modelcmp.errors import InputError
from modelcmp.stats.selection import picked_scores, rank_intervals

AHEAD = np.triu(np.ones((4, 4), dtype=bool), 1)
REPEATS = np.array([7, 2, 7, 2, 7, 2, 2])
tables = arrays(int, (7, 3), elements=st.integers(0, 4))


def square(pairs):
    pvalues = np.zeros((4, 4))
    pvalues[AHEAD] = pairs
    return pvalues + pvalues.T


def test_each_model_is_corrected_over_its_own_pairs():
    # apply(p, 1, \(row) p.adjust(na.omit(row), "holm")) < .05: the pair with 0.02 passes in the
    # first model's row, and not in the third's.
    intervals = rank_intervals(square([0.4, 0.02, 0.001, 0.3, 0.01, 0.2]), AHEAD, alpha=0.05)
    assert intervals.tolist() == [[1, 2], [1, 3], [1, 4], [3, 4]]


def test_a_pair_without_a_pvalue_rules_nothing_out():
    intervals = rank_intervals(square([np.nan, 0, 0, 0, 0, 0]), AHEAD, alpha=0.05)
    assert intervals.tolist() == [[1, 2], [1, 2], [3, 3], [4, 4]]
    assert rank_intervals([[np.nan]], [[False]], alpha=0.05).tolist() == [[1, 1]]


@given(tables, st.permutations(range(3)))
def test_picked_scores_equal_brute_force_in_any_order_of_the_models(points, order):
    expected = []
    for split, repeat in enumerate(REPEATS):
        totals = points[np.equal(REPEATS, repeat)].sum(axis=0) - points[split]
        expected.append(points[split, totals == totals.max()].mean() / 10)
    assert picked_scores(points[:, order] / 10, REPEATS) == pytest.approx(expected)


@given(tables)
def test_a_fold_on_which_all_diverge_changes_no_other_pick(points):
    calm, wild = (np.vstack([[last] * 3, points[1:]]) for last in (0, -1e30))
    assert np.array_equal(picked_scores(calm, REPEATS)[1:], picked_scores(wild, REPEATS)[1:])


def test_picking_needs_other_folds_and_finite_scores():
    with pytest.raises(InputError, match="two or more folds"):
        picked_scores(np.eye(3), [0, 0, 1])
    with pytest.raises(InputError, match="finite"):
        picked_scores([[1, np.nan], [1, 2]], [0, 0])
