"""Every statistic on a small table, against the answer of the command above it.

R 4.2 or 4.5, with coin 1.4.2, exact2x2 1.7.0, exactRankTests 0.8.35, forecast 8.20, metafor 3.8.1,
PMCMRplus 1.9.12, pROC 1.18.0, PropCIs 0.3.0 and survey 4.1.1. A formula that none of them has is
written out in R. Python peers are named: mlxtend 0.25.0, baycomp 1.0.3 and statsmodels 0.15.0.
In the commands, the constants below are in lower case, and d is a - b.
"""

from functools import partial

import numpy as np
import pytest

from modelcmp import stats
from modelcmp.errors import ModelcmpWarning
from modelcmp.rows import Rows
from modelcmp.stats.one_test_set.auc import placements
from modelcmp.stats.one_test_set.planning import sample_size_for
from modelcmp.stats.one_test_set.resampling import by_weighting_rows, collapse, jackknife
from modelcmp.stats.one_test_set.serial import lag_one_autocorrelation
from modelcmp.stats.ranks.posthoc import rank_z_pvalues

A = np.array([91, 85, 78, 96, 88, 70, 82, 77, 93, 64])
B = np.array([88, 86, 72, 91, 84, 68, 75, 85, 81, 55])
X = np.array(
    [
        [81, 78, 70, 74],
        [66, 69, 60, 61],
        [92, 85, 85, 80],
        [75, 77, 64, 70],
        [58, 51, 53, 49],
        [88, 84, 86, 71],
        [79, 79, 72, 76],
    ]
)
Y = np.array([0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1])
U = np.array([1, 3, 2, 5, 4, 2, 7, 6, 5, 9, 4, 8])
V = np.array([2, 6, 1, 3, 7, 5, 4, 3, 8, 5, 2, 9])
E1 = np.array([5, 7, 8, 6, 4, 5, 7, 9, 8, 6, 5, 6, 9, 8, 7, 3])
E2 = np.array([4, 5, 5, 5, 4, 4, 5, 6, 6, 5, 5, 4, 5, 6, 8, 4])
P = [0.001, 0.04, 0.012, 0.3, 0.02, 0.045]

close = partial(pytest.approx, rel=1e-7)


def check(result, statistic, pvalue, interval=None):
    assert (result.statistic, result.pvalue) == close((statistic, pvalue))
    if interval:
        assert result.confidence_interval() == close(interval)


def test_t_tests():
    # t.test(a, b, paired = TRUE)
    check(stats.paired_t(A, B), 2.22343472399, 0.05326460666, (-0.06792082076, 7.86792082076))
    # t.test(a, b[1:7])
    check(stats.welch_t(A, B[:7]), 0.3925740143, 0.7004481792, (-8.1459436385, 11.8030864956))
    # t.test(a, mu = 75)
    check(stats.one_sample_t(A, 75), 2.27719258312, 0.04878594621, (75.0488593328, 89.7511406672))
    # se <- sd(d) * sqrt(1/10 + 1/9); t <- mean(d) / se
    # 2 * pt(-t, 9); mean(d) + qt(c(.025, .975), 9) * se
    result = stats.corrected_t(A, B, test_train_ratio=1 / 9)
    check(result, 1.530272727, 0.160306127, (-1.865255291, 9.665255291))


def test_twofold_tests():
    a, b = A.reshape(5, 2), B.reshape(5, 2)
    # mlxtend's paired_ttest_5x2cv and combined_ftest_5x2cv, with a scorer that gives these scores.
    check(stats.t_5x2cv(a, b), 0.5940885258, 0.5783106439)
    check(stats.f_5x2cv(a, b), 1.6823529412, 0.2944755483)
    # t <- mean(d) / sqrt(mean((d - mean(d))^2)); 2 * pt(-t, 5)
    check(stats.balanced_t(a, b), 0.7411449080, 0.4919243878)
    # z <- mean(d) / sqrt(1.5 * mean(c(var(d[1:5]), var(d[6:10]))) / 10); 2 * pnorm(-z)
    check(stats.balanced_z((A - B).reshape(2, 5)), 1.71938018529, 0.08554516783)


def test_the_half_sample_t():
    # v <- mean((x[, 1] - x[, 2] - x[, 3] + x[, 4])^2) / 4; c <- var(d) * (1/10 + 1/9)
    # t <- mean(d) / sqrt(max(v, 2 * (c - v))); 2 * pt(-t, 1 / (1/7 + 1/49))
    options = {"halves_a": X[:, :2], "halves_b": X[:, 2:], "n_units": 50}
    check(
        stats.half_sample_t(A, B, test_train_ratio=1 / 9, **options), 1.39450978277, 0.21164533260
    )


def test_bayesian_tests():
    def regions(result):
        return result.p_greater, result.p_equivalent, result.p_less

    # baycomp.CorrelatedTTest.probs(a, b, rope=1.25)
    result = stats.bayes_correlated_t(A, B, test_train_ratio=1 / 9, rope=1.25)
    assert regions(result) == close((0.8372204096, 0.1257631305, 0.0370164599))
    # baycomp.SignTest.probs(a, b, rope=3.25, nsamples=400_000), and SignedRankTest likewise.
    for run, expected in [
        (stats.bayes_sign, (0.7410, 0.2508, 0.0082)),
        (stats.bayes_signed_rank, (0.7508, 0.2488, 0.0004)),
    ]:
        assert regions(run(A, B, rope=3.25)) == pytest.approx(expected, abs=0.006)


def test_two_models_over_datasets():
    # wilcox.test(a, b, paired = TRUE, conf.int = TRUE)
    check(stats.wilcoxon(A, B), 46, 0.064453125, (-0.5, 7.5))
    assert (stats.wilcoxon(A, B).estimate, stats.wilcoxon(A, B).effect_size) == (4.5, 37 / 55)
    # wilcox.test(a, b, paired = TRUE, exact = FALSE, correct = FALSE)
    check(stats.wilcoxon(A, B, method="normal"), 46, 0.05933611988)
    # exactRankTests::wilcox.exact(c(3, -1, 3, 0, 5, 1, 2, -2, 6, 3))
    assert stats.wilcoxon([3, -1, 3, 0, 5, 1, 2, -2, 6, 3], [0] * 10).pvalue == 0.0390625
    # binom.test(sum(d > 0), 10)
    check(stats.sign_test(A, B), 8, 0.109375)
    # exactRankTests::perm.test(a, b, paired = TRUE, exact = TRUE)
    check(stats.permutation_test(A, B), 3.9, 0.064453125)


def test_omnibus_tests():
    # friedman.test(x)
    check(stats.friedman(X, method="chi2"), 12.661764705882, 0.005428195228)
    # r <- t(apply(x, 1, rank)); anova(lm(c(r) ~ factor(c(col(r))) + factor(c(row(r)))))
    result = stats.friedman(X, method="iman-davenport")
    assert (result.f_statistic, result.pvalue) == close((9.111111111111, 0.000692699929))
    # quade.test(x)
    check(stats.quade(X), 5.367734282325, 0.008109013107)
    # r <- matrix(rank(x - rowMeans(x)), 7); pchisq(t, 3, lower.tail = FALSE), with
    # t <- 3 * (sum(colSums(r)^2) - 49 * 29^2) / (28 * 29 * 57 / 6 - sum(rowSums(r)^2) / 4)
    check(stats.aligned_ranks(X), 12.842995839112, 0.004988735919)
    # x[1, 2] <- x[4, 4] <- x[6, 1] <- NA; PMCMRplus::skillingsMackTest(x)
    with_gaps = X.astype(float)
    with_gaps[[0, 3, 5], [1, 3, 0]] = np.nan
    check(stats.skillings_mack(with_gaps), 8.95853585336, 0.02984728504)


def test_posthoc_tests():
    # PMCMRplus::frdAllPairsNemenyiTest(x), whose statistic is z * sqrt(2)
    result = stats.nemenyi(X)
    assert result.statistic[0, 1:] == close([0.9315885051, 2.6912556814, 3.0017851831])
    assert result.pvalue[np.triu_indices(4, 1)] == close(
        [0.78788207311, 0.03584276082, 0.01427768022, 0.29298723085, 0.16290375715, 0.98962542326]
    )
    # PMCMRplus::frdManyOneDemsarTest(x, p.adjust.method = "none")
    expected = [0.351549225912, 0.007118361627, 0.002684015045]
    assert rank_z_pvalues(result.statistic[0, 1:]) == close(expected)
    # c(qtukey(.95, 4, Inf) / sqrt(2), qnorm(1 - .05 / 6)) * sqrt(4 * 5 / 6 / 7)
    assert stats.critical_difference(4, 7) == close(1.77280035)
    assert stats.critical_difference(4, 7, method="bonferroni-dunn") == close(1.65200301)


ADJUSTED = {
    # p.adjust(p, method), where fdr_bh is "BH"
    "holm": [0.006, 0.12, 0.06, 0.3, 0.08, 0.12],
    "bonferroni": [0.006, 0.24, 0.072, 1, 0.12, 0.27],
    "hochberg": [0.006, 0.09, 0.06, 0.3, 0.08, 0.09],
    "hommel": [0.006, 0.08, 0.05, 0.3, 0.06, 0.09],
    "fdr_bh": [0.006, 0.054, 0.036, 0.3, 0.04, 0.054],
    "none": P,
    # cummax(1 - (1 - sort(p))^(6:1))[rank(p)], and with the exponents 6 / (1:6)
    "holland": [0.005985019985, 0.115264, 0.058577176569, 0.3, 0.07763184, 0.115264],
    "finner": [0.005985019985, 0.059395938771, 0.035569728, 0.3, 0.0396, 0.059395938771],
    # p / (p + 1 - max(p))
    "li": [0.001426533524, 0.054054054054, 0.016853932584, 0.3, 0.027777777778, 0.060402684564],
    # cummax(sort(p) * c(6, 3, 3, 3, 2, 1))[rank(p)], Shaffer's numbers for four models.
    # test_corrections.py has this and Bergmann–Hommel by brute force.
    "shaffer": [0.006, 0.12, 0.036, 0.3, 0.06, 0.12],
}


@pytest.mark.parametrize("method", ADJUSTED)
def test_corrections(method):
    assert stats.adjust_pvalues(P, method=method) == close(ADJUSTED[method])


def mcnemar(only_a, only_b, n, **options):
    counts = [only_a, only_b, n - only_a - only_b]
    a, b = np.repeat([1, 0, 1], counts), np.repeat([0, 1, 1], counts)
    return stats.mcnemar([1] * n, a, b, **options)


@pytest.mark.parametrize(
    ("b", "c", "n", "pvalue", "interval"),
    [
        # exact2x2::mcnemarExactDP(x = b, m = b + c, n = n), which integrates to about 5 digits
        (9, 4, 60, 0.26684570313, (-0.05206076178, 0.21839714783)),
        (80, 50, 900, 0.010694055124, (0.007460661008, 0.059381768752)),
        (6, 0, 40, 0.03125, (0.009745827773, 0.298382121929)),
    ],
)
def test_the_exact_mcnemar_test(b, c, n, pvalue, interval):
    check(mcnemar(b, c, n), c, pvalue)
    assert mcnemar(b, c, n).confidence_interval() == pytest.approx(interval, abs=5e-5)


def test_the_other_tests_of_discordant_rows():
    # mcnemar.test(matrix(c(40, 4, 9, 7), 2), correct = FALSE), and with TRUE
    check(mcnemar(9, 4, 60, method="chi2"), 1.9230769231, 0.1655178587)
    check(mcnemar(9, 4, 60, method="corrected"), 1.2307692308, 0.2672574932)
    # PropCIs::scoreci.mp(4, 9, 60, .95)
    interval = mcnemar(9, 4, 60, method="chi2").confidence_interval()
    assert interval == pytest.approx((-0.03818918268, 0.20937466125), abs=1e-6)
    # exactci::binom.exact(9, 13, midp = TRUE)
    check(mcnemar(9, 4, 60, method="midp"), 4, 0.1795654297)
    # h <- cbind(y == (u > 4), y == (v > 4), y == (u > 7))
    # coin::symmetry_test(as.numeric(h) ~ factor(col(h)) | factor(row(h)), teststat = "quad")
    check(stats.cochran_q(Y, 1 * (U > 4), 1 * (V > 4), 1 * (U > 7)), 1.142857143, 0.564718122)


def test_planning():
    # By brute force, the sum over all b and c of
    # dmultinom(c(b, c, 60 - b - c), prob = c(.225, .075, .7))
    # * (binom.test(b, b + c)$p.value < .05)
    assert stats.mcnemar_power(60, 0.15, 0.3) == close(0.49539642106)
    assert stats.mcnemar_sample_size(0.15, 0.3, power=0.495) == 60
    # ceiling((.3 * (qnorm(.975) + qnorm(.9)) / .02)^2); power.t.test gives 2366.1
    assert sample_size_for(0.3 / 10, 100, 0.02, power=0.9) == 2365


def test_proportions():
    # prop.test(7, 45, correct = FALSE)
    assert stats.binomial_ci(7, 45) == close((0.07745423485, 0.28783908872))
    # qbeta(c(.025, .975), 7.5, 38.5)
    assert stats.binomial_ci(7, 45, method="jeffreys") == close((0.07237866853, 0.28132522756))
    # PropCIs::addz2ci(7, 45, .95)
    assert stats.binomial_ci(7, 45, method="agresti-coull") == close((0.07428776686, 0.29100555671))
    # binom.test(7, 45, .3)
    check(stats.binomial_test(7, 45, 0.3), 7 / 45, 0.03438803503, (0.06490921201, 0.2945516011))
    # PropCIs::wald2ci(30, 100, 16, 80, .95, adjust = "Wald")
    result = stats.error_difference(30, 100, 16, 80, method="normal")
    assert result.confidence_interval() == close((-0.02549892894, 0.22549892894))
    # statsmodels: confint_proportions_2indep(30, 100, 16, 80, method="newcomb")
    newcombe = stats.error_difference(30, 100, 16, 80)
    assert newcombe.confidence_interval() == close((-0.02908132995, 0.22046490086))
    assert newcombe.standard_error == close(result.standard_error)


def test_delong():
    # r <- pROC::roc(y, u); s <- pROC::roc(y, v); roc.test(r, s); cov(r, s); ci.auc(r, .8)
    result = stats.delong(Y, U, V)
    check(result, 1.181554197055, 0.237382636688)
    assert (result.auc_a, result.auc_b, result.covariance) == close((6 / 7, 9 / 14, 0.006649659864))
    placed = placements(Y == 1, U)
    assert placed.interval(0.8) == close((0.7159227527, 0.9983629616))


def test_the_jackknife_of_weighted_groups():
    # survey::svymean(~d, as.svrepdesign(svydesign(~g, weights = ~w, data = ...), type = "JK1"))
    # s <- tapply(w, g, sum); sum(s)^2 / sum(s^2) - 1
    g = np.array([1, 1, 1, 1, 2, 2, 3, 4, 4, 5])
    w = np.array([1, 2, 0.5, 3, 1, 1, 4, 2, 0.25, 1.5])
    mean = by_weighting_rows(lambda y, scores, weights: np.average(scores, weights=weights))
    cells = collapse(Rows(np.zeros(10), g, w), {"a": A, "b": B})
    result = jackknife(mean, cells).test("a", "b", "two-sided")
    expected = 3.292307692, 1.786474157, 2.796046721
    assert (result.estimate, result.standard_error, result.df) == close(expected)


def test_time_order():
    # forecast::dm.test(e1, e2, h = h, power = 1)
    check(stats.diebold_mariano(E1, E2), 3.905393813732, 0.00140567951944)
    check(stats.diebold_mariano(E1, E2, horizon=3), 4.614961791871, 0.000336843095227)
    result = stats.diebold_mariano(E1, E2, horizon=2, alternative="less")
    check(result, 2.8330019748517, 0.993704028013)
    # forecast::dm.test(swings, rep(3, 8), h = 2, power = 1, varestimator = "bartlett")
    swings = [5, 1, 6, 2, 5, 1, 7, 2]
    with pytest.warns(ModelcmpWarning, match="Bartlett"):
        check(stats.diebold_mariano(swings, [3] * 8, horizon=2), 1.6557519018, 0.141743711676)
    # l <- sapply(1:2, \(j) sqrt(2/16) * sum((e1 - e2) * cos(pi * j * (1:16 - .5) / 16)))
    # t <- mean(e1 - e2) / sqrt(mean(l^2) / 16); 2 * pt(-t, 2)
    check(stats.cosine_t(E1, E2), 4.5652765010205, 0.0447822066615)
    # acf(e1 - e2)$acf[2]
    assert lag_one_autocorrelation(E1 - E2) == close(0.331407563025)


def test_heterogeneity():
    # metafor::rma(c(.05, .01, -.02, .03), sei = c(.02, .01, .02, .04), method = "FE")
    result = stats.heterogeneity([0.05, 0.01, -0.02, 0.03], [0.02, 0.01, 0.02, 0.04])
    check(result, 6.41, 0.0932802632856)
