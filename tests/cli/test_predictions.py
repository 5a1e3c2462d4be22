"""The flags of `predictions`, and what a file's columns imply, give what the keywords do."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import modelcmp as mc
from modelcmp.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
RNG = np.random.default_rng(0)
IS_ILL = RNG.random(120) < 0.4
TESTS = pd.DataFrame(
    {
        "y": np.where(IS_ILL, "ill", "well"),
        "new": (RNG.normal(0.35 + 0.3 * IS_ILL, 0.1)).round(3),
        "old": (RNG.normal(0.45 + 0.1 * IS_ILL, 0.1)).round(3),
    }
)
ABOUT = pd.DataFrame(
    {"w": RNG.integers(1, 5, 120), "sex": [*"fm"] * 60, "ward": np.arange(120) // 4}
)
LEVEL = RNG.normal(size=120).cumsum()
SERIES = pd.DataFrame(
    {"y": LEVEL, "new": LEVEL + RNG.normal(0, 1, 120), "old": LEVEL + np.sin(np.arange(120) / 9)}
).round(3)
DATED = SERIES.assign(date=pd.date_range("2024-01-01", periods=120))


@pytest.fixture
def run(tmp_path, capsys):
    """The result for a table, or else the error."""

    def run(table, flags=""):
        table.to_csv(path := tmp_path / "rows.csv", index=False)
        status = main(["predictions", str(path), "--truth", "y", "--json", *flags.split()])
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return run


def figures(result):
    return {key: result.get(key) for key in ("means", "pairs", "test", "subgroups")}


def by_keywords(table, **options):
    return figures(mc.compare_predictions(table["y"], table[["new", "old"]], **options).to_dict())


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--scoring roc_auc", {"scoring": "roc_auc"}),
        ("--scoring f1 --threshold 0.5", {"scoring": "f1", "threshold": 0.5}),
        ("--threshold NEW=0.4 old=0.6", {"threshold": {"new": 0.4, "old": 0.6}}),
        ("--threshold 0.5 --sample-weight W", {"threshold": 0.5, "sample_weight": ABOUT["w"]}),
        ("--threshold 0.5 --by sex", {"threshold": 0.5, "by": ABOUT["sex"]}),
        ("--threshold 0.5 --groups ward", {"threshold": 0.5, "groups": ABOUT["ward"]}),
    ],
)
def test_flags_mirror_the_keywords(run, flags, options):
    result = run(TESTS.join(ABOUT), f"--models new old --pos-label Ill {flags}")
    assert figures(result) == by_keywords(TESTS, pos_label="ill", **options)


@pytest.mark.parametrize("bad", ["high", "0.4 0.5", "0.4 old=0.5", "new=0.5", "nan"])
def test_a_bad_threshold(run, bad):
    assert "--threshold" in run(TESTS, f"--threshold {bad}")


@pytest.mark.parametrize("scale", [1, 1000], ids=["shares", "whole numbers"])
def test_a_header_names_the_class_of_one_model_or_more(run, scale):
    table = TESTS.set_index("y").mul(scale).round(3).add_suffix(":ill").reset_index()
    result = run(table, "--scoring roc_auc --models new")
    assert result["means"] == pytest.approx({"new": roc_auc_score(IS_ILL, TESTS["new"])})
    result = run(table, f"--scoring recall --threshold {0.5 * scale}")
    assert result["means"]["old"] == pytest.approx((TESTS["old"][IS_ILL] >= 0.5).mean())


def test_scores_of_the_other_class_get_advice_that_works(run):
    flag = re.search(r"--pos-label \w+", run(TESTS, "--scoring roc_auc"))[0]
    assert run(TESTS, f"--scoring roc_auc {flag}")["winner"] == "new"


def test_an_id_that_recurs_names_the_groups(run):
    thrice = pd.concat([SERIES[:40].assign(case_id=range(40), fold=n) for n in range(3)])
    result = run(thrice)
    assert figures(result) == by_keywords(thrice, groups=thrice["case_id"].to_numpy())
    assert "used as 40 groups" in " ".join(result["notes"])
    assert figures(run(thrice, "--drop case_id")) == by_keywords(thrice)


def test_sorted_dates_mean_time_order(run):
    assert figures(run(DATED)) == figures(run(SERIES, "--ordered"))
    assert figures(run(DATED)) == by_keywords(SERIES, ordered=True)
    assert figures(run(DATED, "--no-ordered")) == by_keywords(SERIES, ordered=False)
    assert figures(run(DATED, "--test diebold-mariano --horizon 3 --scoring mae")) == by_keywords(
        SERIES, test="diebold-mariano", horizon=3, scoring="mae"
    )
    assert run(DATED.sample(frac=1, random_state=0))["pairs"] == [
        pytest.approx(run(DATED)["pairs"][0])
    ]


def test_long_forecasts_are_paired_by_date(run):
    long = DATED.melt(["date", "y"], var_name="model", value_name="forecast")
    assert figures(run(pd.concat([long[:120], long[:119:-1]]))) == figures(run(DATED))


def test_training_rows_are_a_choice(run):
    table = SERIES.assign(split=["train", "test"] * 60)
    assert "--where split=test" in run(table)
    assert figures(run(table, "--where split=test")) == by_keywords(SERIES[1::2])
    assert figures(run(table, "--drop train")) == by_keywords(SERIES[1::2])


@pytest.mark.parametrize("truth", [IS_ILL, 1 * IS_ILL])
def test_true_and_false_are_the_labels_1_and_0(run, truth):
    table = pd.DataFrame({"y": truth, "new": TESTS["new"] > 0.5, "old": 1 * (TESTS["old"] > 0.5)})
    assert figures(run(table, "--scoring f1")) == by_keywords(table.astype(int), scoring="f1")


@pytest.mark.parametrize(("scoring", "cut"), [("roc_auc", None), ("accuracy", 0.5)])
def test_the_metric_chooses_between_labels_and_probabilities(run, scoring, cut):
    wide = TESTS.assign(y=1 * IS_ILL)
    long = wide.melt("y", var_name="model", value_name="proba")
    result = run(long.assign(y_pred=1 * (long["proba"] >= 0.5)), f"--scoring {scoring}")
    assert figures(result) == by_keywords(wide, scoring=scoring, threshold=cut)
