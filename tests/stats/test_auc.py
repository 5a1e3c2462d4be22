import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelcmp.errors import InputError, ZeroVarianceError
from modelcmp.stats import delong


def test_asah_equals_proc(reference_data):
    data = pd.read_csv(reference_data / "datasets" / "asah.csv.gz")
    answers = json.loads((reference_data / "expected" / "asah.json").read_text())
    expected = answers["delong"]["wfns | s100b"]
    result = delong(data.outcome, data.wfns, data.s100b, pos_label="Poor")
    assert result.auc_a == pytest.approx(answers["auc"]["wfns"])
    assert result.auc_b == pytest.approx(answers["auc"]["s100b"])
    assert (result.statistic, result.pvalue) == pytest.approx((expected["z"], expected["p"]))
    assert result.confidence_interval() == pytest.approx(expected["ci95"])
    assert result.covariance == pytest.approx(expected["covariance"])


@given(st.integers(0, 1000))
def test_all_pairs_give_the_same_in_any_order(seed):
    rng = np.random.default_rng(seed)
    y, (a, b), order = np.arange(30) < 12, rng.integers(5, size=(2, 30)), rng.permutation(30)
    gaps = (np.sign(a[y, None] - a[~y]) - np.sign(b[y, None] - b[~y])) / 2
    variance = gaps.mean(axis=1).var(ddof=1) / 12 + gaps.mean(axis=0).var(ddof=1) / 18
    result = delong(y, a, b)
    assert (result.estimate, result.standard_error**2) == pytest.approx((gaps.mean(), variance))
    assert delong(y[order], b[order], a[order]).statistic == pytest.approx(-result.statistic)


@pytest.mark.parametrize("labels", [("healthy", "cancer"), (1, 2), (2, 1), (-1, 0)])
def test_the_positive_class_is_never_guessed(labels):
    y, (a, b) = np.arange(20) % 2, np.random.default_rng(0).normal(size=(2, 20))
    with pytest.raises(InputError, match="pos_label="):
        delong(np.take(labels, y), a, b)
    assert delong(np.take(labels, y), a, b, pos_label=labels[1]) == delong(y, a, b)
    for plain in [(-1, 1), (False, True), ("no", "yes"), (0.0, 1.0)]:
        assert delong(np.take(plain, y), a, b) == delong(y, a, b)
    with pytest.raises(InputError, match="not a class"):
        delong(y, a, b, pos_label="cancer")


def test_zero_variance():
    assert delong([0, 1, 0, 1], [1, 2, 3, 4], [10, 20, 30, 40]).pvalue == 1
    with pytest.raises(ZeroVarianceError):
        delong([0, 0, 1, 1], [1, 2, 3, 4], [1, 1, 1, 1])


@pytest.mark.parametrize(
    ("y", "a", "message"),
    [
        ([1, 1, 1, 1], [1, 2, 3, 4], "two classes"),
        ([0, 1, 1, 1], [1, 2, 3, 4], "2 rows of each"),
        ([0, 0, 1, 1], [1, np.nan, 3, 4], "row 1"),
        ([0, 0, 1, 1], list("abab"), "must hold scores"),
    ],
)
def test_bad_input(y, a, message):
    with pytest.raises(InputError, match=message):
        delong(y, a, [1, 2, 3, 4])
