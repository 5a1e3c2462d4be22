"""The half-sample check of claims, and one model's interval."""

import warnings

import numpy as np
import pytest
from numpy.random import default_rng
from probes import Probe, calls
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import modelcmp as mc
from modelcmp.scores.record import half_sample_scores
from modelcmp.scores.scores import record_of
from modelcmp.splits import BalancedMx2, KFold

CV = KFold(5, n_repeats=2)


class Guess(RegressorMixin, BaseEstimator):
    """Misses by the first feature plus `bias`; on under 40 rows, by `luck` times their mean too."""

    def __init__(self, bias=0.0, luck=0.0):
        self.bias, self.luck = bias, luck

    def fit(self, X, y):
        self.miss_ = self.bias + (float(self.luck) * X[:, 1].mean() if len(X) < 40 else 0)
        return self

    def predict(self, X):
        return 50 + self.miss_ + X[:, 0] * min(2 * self.bias, 3)


def guessing(*, bias, luck, **options):
    X = default_rng(0).normal(size=(80, 2))
    X -= X.mean(axis=0)
    models = {"a": Guess(), "b": Guess(bias, luck), **options.pop("more", {})}
    options = {"cv": CV, "confirm": True, "scoring": "mae"} | options
    return mc.compare(models, X, np.zeros(80), **options)


def halves(result, model):
    return half_sample_scores(record_of(result.scores), result.dataset, model, result.metric)


def folds(result, model):
    frame = result.scores.to_frame()
    return frame["value"][frame["model"] == model].to_numpy()


def words_of(ax):
    texts = ax.figure.findobj(lambda artist: hasattr(artist, "get_text"))
    return " ".join(" ".join(each.get_text().split()) for each in texts)


def half_sample_by_hand(values, in_halves, n_rows, ratio):
    corrected = (1 / len(values) + ratio) * values.var(ddof=1)
    in_halves = in_halves.reshape(20, 2, -1).mean(axis=2)
    between = np.mean((in_halves[:, 0] - in_halves[:, 1]) ** 2) / 4
    error = np.sqrt(max(between, 2 * (corrected - between)))
    return stats.t(1 / (1 / 20 + 1 / (n_rows - 1)), loc=values.mean(), scale=error)


@pytest.fixture(scope="module")
def confirmed():
    return guessing(bias=0.5, luck=0)


@pytest.fixture(scope="module")
def doubted():
    with pytest.warns(mc.ModelcmpWarning, match="a may be better than b, but the stricter"):
        return guessing(bias=0.5, luck=20)


def test_the_confirming_p_value_by_hand(confirmed):
    gaps = [get(confirmed, "b") - get(confirmed, "a") for get in (folds, halves)]
    expected = 2 * half_sample_by_hand(*gaps, n_rows=80, ratio=1 / 4).cdf(0)
    assert confirmed.pairs["confirming_pvalue"][0] == pytest.approx(expected)
    assert confirmed.pairs["confirmed"][0] and str(confirmed).startswith("a is better than b")


def test_a_claim_that_fails_is_never_worded_as_is_better(doubted):
    pair = doubted.pairs.iloc[0]
    assert pair["significant"] and not pair["confirmed"] and pair["confirming_pvalue"] > 0.05
    assert doubted.winner == "a" and str(doubted).startswith("a may be better than b")
    for text in (str(doubted), doubted.to_markdown(), doubted.to_latex()):
        assert "is better than" not in text and "does not confirm" in text
    assert "does not confirm" in words_of(doubted.plot())


def test_the_check_changes_no_other_number(doubted):
    plain = guessing(bias=0.5, luck=20, confirm=False)
    assert (plain.pvalue, plain.winner) == (doubted.pvalue, doubted.winner)
    assert plain.scores.to_frame()["value"].equals(doubted.scores.to_frame()["value"])
    assert plain.pairs[["confirmed", "confirming_pvalue"]].isna().all(axis=None)
    assert sum("was not checked" in note and "`confirm=True`" in note for note in plain.notes) == 1


def test_saved_scores_give_the_same_verdict(doubted, tmp_path):
    doubted.scores.save(tmp_path / "run.jsonl")
    with pytest.warns(mc.ModelcmpWarning, match="does not confirm"):
        assert str(mc.compare_scores(tmp_path / "run.jsonl")) == str(doubted)


def test_it_can_be_the_only_test(doubted):
    alone = mc.compare_scores(doubted.scores, test="half-sample-t")
    assert alone.pvalue == pytest.approx(doubted.pairs["confirming_pvalue"][0])
    assert alone.winner is None
    with pytest.raises(mc.InputError, match="`confirm=True`"):
        mc.compare_scores(guessing(bias=1, luck=0, confirm=False).scores, test="half-sample-t")


def test_it_is_no_test_of_times(doubted):
    with pytest.raises(mc.InputError, match="not of times"):
        mc.compare_scores(doubted.scores, metric="fit_time", test="half-sample-t")


def test_a_winner_of_many_with_a_doubted_pair_may_be_the_best():
    with pytest.warns(mc.ModelcmpWarning, match="may be better"):
        result = guessing(bias=0.5, luck=20, more={"c": Guess(30)})
    assert result.winner == "a" and str(result).startswith("a may be the best")
    assert result.pairs["confirmed"].tolist() == [False, True, True]
    assert halves(result, "c") is None
    assert "confidence): a. It is not confirmed that this rules out b.\n" in str(result)
    assert "not the best (not confirmed for b)" in words_of(result.plot("leaderboard"))


def test_a_leader_is_not_clearly_better_than_a_rival_whose_loss_is_doubted():
    with pytest.warns(mc.ModelcmpWarning, match="may be better"):
        result = guessing(bias=0.5, luck=20, more={"twin": Guess(), "c": Guess(30)})
    assert result.best_set == ("a", "twin")
    assert str(result).splitlines()[0].endswith("is not clearly better than twin or b.")


def test_a_later_claim_without_halves_is_told_where_to_get_them():
    earlier = guessing(bias=0.5, luck=0, alpha=1e-9).scores
    for later in (mc.compare_scores(earlier), mc.significance_table(earlier)):
        assert "`confirm=True` in evaluate or benchmark" in " ".join(str(later).split())


def test_no_half_is_fitted_for_a_tie_or_beyond_doubt(cancer, log):
    tie = mc.compare({"a": Probe(log), "b": GaussianNB()}, *cancer, cv=CV, confirm=True)
    assert len(calls(log)) == 10 and tie.pairs["confirmed"].isna().all()
    clear = mc.compare({"a": Probe(log), "b": DummyClassifier()}, *cancer, cv=CV, confirm=True)
    assert len(calls(log)) == 20 and clear.pairs["confirmed"].all()
    assert clear.statistic > 2.5 * stats.t.isf(0.025, 9)


def test_10x10_is_checked_by_default_and_other_designs_on_request():
    assert guessing(bias=0.5, luck=0, cv=None, confirm=None).pairs["confirmed"].notna().all()
    assert guessing(bias=0.5, luck=0, confirm=None).pairs["confirmed"].isna().all()
    with pytest.raises(mc.InputError, match="k-fold"):
        guessing(bias=0.5, luck=0, cv=BalancedMx2(3))
    with pytest.raises(mc.InputError, match="`confirm=`"):
        guessing(bias=0.5, luck=0, confirm="no")


def test_the_check_draws_no_new_splits_from_a_generator():
    def outcome(confirm):
        result = guessing(bias=0.5, luck=0, cv=10, confirm=confirm, random_state=default_rng(1))
        return result, record_of(result.scores).datasets[result.dataset].splits

    (checked, splits), (plain, plain_splits) = outcome(True), outcome(False)
    assert halves(checked, "a") is not None
    assert (checked.pvalue, splits) == (plain.pvalue, plain_splits)


def test_a_model_that_needs_more_rows_leaves_the_comparison_standing():
    result = guessing(bias=0.5, luck="too few rows")
    assert result.winner == "a" and result.pairs["confirmed"].isna().all()
    assert "could not be checked" in str(result)


def test_one_model_gets_the_half_sample_interval(cancer):
    result = mc.compare([GaussianNB()], *cancer, cv=CV, confirm=True)
    (name,) = result.means.index
    expected = half_sample_by_hand(folds(result, name), halves(result, name), 120, 1 / 4)
    assert result.confidence_interval(0.5) == pytest.approx(expected.interval(0.5))
    assert str(result).startswith(f"{name} scores 0.") and result.test == "half-sample-t"
    with pytest.raises(AttributeError, match="two models"):
        _ = result.pvalue


def test_one_model_on_a_test_set_gets_wilson_s_interval():
    with warnings.catch_warnings(action="ignore"):
        result = mc.compare_predictions(
            [0, 1] * 50, {"a": [0, 1] * 40 + [1, 0] * 10}, ordered=False
        )
    expected = stats.binomtest(80, 100).proportion_ci(method="wilson")
    assert result.confidence_interval() == pytest.approx(tuple(expected))
    assert "Wilson" in str(result) and "McNemar" not in str(result)


def test_intervals_stay_in_the_metric_s_range_and_name_their_level(scores_from):
    scores = scores_from({"a": [1, 1, 1, 1, 0.9], "b": [0.5, 0.6, 0.5, 0.7, 0.6]}, design="kfold")
    result = mc.compare_scores(scores, alpha=0.2)
    half_width = stats.t.isf(0.1, 4) * np.sqrt((1 / 5 + 1 / 4) * 0.002)
    assert result.intervals.loc["a"].tolist() == pytest.approx([0.98 - half_width, 1])
    assert "80% CI" in str(result) and "95%" not in str(result)
