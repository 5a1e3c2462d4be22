from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import rankdata

from modelcmp import stats
from modelcmp.stats.ranks.signed_rank import wilcoxon_pairs
from modelcmp.stats.ties import differences, rank_rows


def test_noise_is_relative_to_the_scores():
    assert differences([0.1 + 0.2, 2e-19, 1e9 + 1e-6], [0.3, 1e-19, 1e9]).tolist() == [0, 1e-19, 0]


def test_an_infinite_score_ties_only_with_its_like():
    gaps = differences([-np.inf, -np.inf, 0.5], [-np.inf, 0.5, -np.inf])
    assert gaps.tolist() == [0, -np.inf, np.inf]


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=7),
        elements=st.sampled_from([-np.inf, np.inf, np.nan, -1, 0, 1e-9, 2e-9, 0.3, 7]),
    )
)
def test_ranks_are_scipys_on_the_scores_without_noise(table):
    noisy = table * (1 + np.random.default_rng(0).uniform(-1e-15, 1e-15, table.shape))
    np.testing.assert_array_equal(rank_rows(noisy), rankdata(-table, axis=1, nan_policy="omit"))


def on_folds(run):
    return lambda a, b: run(a.reshape(5, 2), b.reshape(5, 2))


def on_table(run):
    return lambda a, b: run(np.column_stack([a, b]))


PVALUES = {
    **{run.__name__: run for run in (stats.paired_t, stats.cosine_t, stats.diebold_mariano)},
    **{run.__name__: run for run in (stats.wilcoxon, stats.sign_test, stats.permutation_test)},
    **{run.__name__: on_folds(run) for run in (stats.t_5x2cv, stats.f_5x2cv, stats.balanced_t)},
    **{run.__name__: on_table(run) for run in (stats.quade, stats.aligned_ranks, stats.friedman)},
    "wilcoxon_pairs": on_table(lambda table: wilcoxon_pairs(table, [0], [1])),
    "bayes_t": partial(stats.bayes_correlated_t, test_train_ratio=0.1, rope=0.05),
    "bayes_signed_rank": partial(stats.bayes_signed_rank, rope=0.05, n_resamples=500),
}


@pytest.mark.parametrize("run", PVALUES.values(), ids=PVALUES)
@pytest.mark.parametrize(("level", "gap"), [(1e12, 0), (-1e200, 0), (1e11, 0.125), (1e12, -1.25)])
def test_a_fold_on_which_both_diverge_counts_by_its_difference_alone(run, level, gap):
    def answer(last):
        a = np.random.default_rng(0).normal(1, 0.1, 10)
        b = a - np.random.default_rng(1).normal(0.1, 0.08, 10)
        a[-1], b[-1] = last + gap, last
        result = run(a, b)
        return result.pvalue if hasattr(result, "pvalue") else result.p_greater

    assert answer(level) == pytest.approx(answer(1.0))
