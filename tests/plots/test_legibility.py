"""One contract for every plot: nothing is clipped, nothing overlaps, and names stay text."""

from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from modelcmp.plots import calibration_curves, cost_curves, precision_recall_curves, roc_curves
from modelcmp.plots.cd_diagram import draw_cd_diagram
from modelcmp.plots.decomposition import draw_decomposition
from modelcmp.plots.differences import draw_differences
from modelcmp.plots.intervals import draw_intervals
from modelcmp.plots.posterior import draw_posterior, draw_simplex
from modelcmp.plots.profile import draw_profile
from modelcmp.plots.ranks import draw_pair_matrix, draw_rank_intervals
from modelcmp.plots.scatter import draw_scatter
from modelcmp.plots.tradeoff import draw_tradeoff
from modelcmp.plots.trend import draw_trend

CAPTION = "Nemenyi test after Friedman's test, α = 0.05, N = 112 datasets; costs in $ and $^. " * 2
LONG = "HistGradientBoostingClassifier(max_depth=12, rate=0.05)"
NAMES = {
    "two": ["a", "b"],
    "odd": ["_hidden", "$x^$", LONG, "two\nlines", "a_b & 5%"],
    "forty": [f"{LONG[: 10 + number]} {number}" for number in range(40)],
}


def ranks(names):
    return pd.Series(np.linspace(1.2, len(names) - 0.2, len(names)), names)


def cd(names, ax, control=None):
    return draw_cd_diagram(
        ranks(names),
        groups=[tuple(names[start : start + 3]) for start in range(0, len(names) - 2, 2)],
        loose_pairs=list(zip(names, names[3:], strict=False)),
        critical_difference=1.39,
        control=control,
        differ_from_control=names[-1:],
        caption=CAPTION,
        ax=ax,
    )


def cd_with_control(names, ax):
    return cd(names, ax, control=names[len(names) // 2])


def intervals(names, ax):
    return draw_rank_intervals(ranks(names), critical_difference=1.39, caption=CAPTION, ax=ax)


def matrix(names, ax):
    gaps = abs(np.subtract.outer(range(len(names)), range(len(names))))
    pvalues = pd.DataFrame(np.where(gaps, 0.31 * 0.01 ** (gaps - 1.0), np.nan), names, names)
    return draw_pair_matrix(
        pvalues, beats=(pvalues < 0.05) & ~np.tri(len(pvalues), dtype=bool), caption=CAPTION, ax=ax
    )


def differences(names, ax):
    pairs = pd.DataFrame(list(combinations(names, 2))[:39], columns=["first", "second"])
    pairs = pairs.assign(difference=0.02, low=-0.01, high=0.05, significant=pairs.index % 2 == 0)
    return draw_differences(pairs, xlabel="$ saved $^", margin=0.01, caption=CAPTION, ax=ax)


def results(names):
    random = np.random.default_rng(0)
    score = random.normal(0.8, 0.05, len(names))
    columns = {"estimate": score, "score": score, "low": score - 0.02, "high": score + 0.02}
    return pd.DataFrame({**columns, "time": random.lognormal(0, 2, len(names))}, names)


def leaderboard(names, ax):
    frame = results(names)
    frame.iloc[-1] = np.nan
    notes = [f"ranks {number}–$9^$" for number in range(len(names))]
    return draw_intervals(
        frame, xlabel="$^$", caption=CAPTION, highlight=names[:1], annotations=notes, ax=ax
    )


AXES = {"xlabel": "$x^$", "ylabel": "score", "higher_is_better": True, "caption": CAPTION}


def tradeoff(names, ax):
    return draw_tradeoff(results(names), **AXES, ax=ax)


def profile(names, ax):
    random = np.random.default_rng(0)
    return draw_profile({name: (random.random(9), np.ones(9)) for name in names}, **AXES, ax=ax)


def scatter(names, ax):
    first, second = pd.Series([1, 2, 3], name=names[1]), pd.Series([3, 2, 1], name=names[2])
    return draw_scatter(
        first, second, metric="cost", higher_is_better=False, caption=CAPTION, ax=ax
    )


def posterior(names, ax):
    outcomes = {"probabilities": (0.1, 0.3, 0.6), "labels": names[:3]}
    return draw_posterior(estimate=1, scale=1, df=9, rope=0.5, **outcomes, xlabel=LONG, ax=ax)


def simplex(names, ax):
    draws = np.random.default_rng(0).dirichlet([2, 3, 4], 200)
    return draw_simplex(draws, probabilities=(0.1, 0.3, 0.6), labels=names[:3], ax=ax)


def decomposition(names, ax):
    parts = pd.DataFrame({"loss": 3.0, "bias": 2.0, "variance": 1.0}, index=names)
    return draw_decomposition(parts, xlabel="$depth^$", ylabel=LONG, ax=ax)


def trend(names, ax):
    line = pd.DataFrame({"estimate": [0, 1], "low": [-1, 0], "high": [1, 2]}, index=[0, 1])
    return draw_trend([0, 1], [0.2, 0.9], line=line, xlabel=names[1], ylabel=names[2], ax=ax)


OF_MANY = [cd, cd_with_control, intervals, matrix, differences, leaderboard, tradeoff, profile]
OF_FEW = [scatter, posterior, simplex, decomposition, trend]
CASES = [(draw, names) for draw in OF_MANY for names in NAMES] + [(d, "odd") for d in OF_FEW]


# Older matplotlib sets powers of ten through deprecated calls of pyparsing.
@pytest.mark.filterwarnings("error::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(("draw", "names"), CASES)
def test_own_figure(draw, names, assert_legible):
    settings = dict(matplotlib.rcParams)
    ax = draw(NAMES[names], None)
    texts = assert_legible(ax)
    assert any(NAMES[names][1] in text.replace("\n", " ") for text in texts)
    assert min(text.get_fontsize() for text in [*ax.texts, *ax.get_yticklabels()]) >= 7
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize(("draw", "names"), [case for case in CASES if case[1] != "two"])
def test_axes_of_the_user(draw, names, assert_legible):
    figure, ax = pyplot.subplots()
    assert draw(NAMES[names], ax) is ax
    assert_legible(ax)
    assert pyplot.get_fignums() == [figure.number]
    assert figure.get_size_inches().tolist() == matplotlib.rcParams["figure.figsize"]


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_panels_keep_clear_of_each_other(layout, assert_legible):
    _, axes = pyplot.subplots(2, 2, figsize=(11, 9), layout=layout)
    for draw, ax in zip([scatter, intervals, cd, posterior], axes.flat, strict=True):
        draw(["forest", "logistic regression", "boosted trees", "neighbours"], ax)
    assert_legible(axes[0, 0])


def test_hundreds_of_pairs(assert_legible):
    pairs = pd.DataFrame(combinations("abcdefghijklmnopqrstu", 2), columns=["first", "second"])
    pairs = pairs.assign(difference=0.0, low=-1.0, high=1.0, significant=pairs.index >= 200)
    ax = draw_differences(pairs, xlabel="difference", margin=None, caption="")
    texts = assert_legible(ax)
    assert sum(" − " in text for text in texts) == 60
    caption = "Only the first 60 of 210 pairs are shown. Of the rest, 10 would be blue."
    assert caption in [text.replace("\n", " ") for text in texts]


@pytest.mark.parametrize("draw", [cd, intervals, matrix, leaderboard, tradeoff])
def test_hundreds_of_models_give_a_readable_size_and_a_remark(draw, assert_legible):
    ax = draw([f"model {number}" for number in range(300)], None)
    assert "300" in " ".join(text for text in assert_legible(ax) if "Nemenyi" in text)
    assert ax.figure.get_size_inches().max() < (17 if draw is cd else 15)


def test_taller_axes_hold_more_rows():
    _, ax = pyplot.subplots(figsize=(6, 12))
    assert len(leaderboard([f"m{number}" for number in range(70)], ax).get_yticks()) == 70


def test_forty_short_names_stand_at_their_points(assert_legible):
    names = [f"model {number}" for number in range(40)]
    assert set(names) <= set(assert_legible(tradeoff(names, None)))


@pytest.mark.parametrize(
    "plot", [roc_curves, precision_recall_curves, cost_curves, calibration_curves]
)
def test_curves_of_forty_models(plot, assert_legible):
    ax = plot([0, 0, 1, 1], dict.fromkeys(NAMES["forty"], (0.1, 0.4, 0.35, 0.8)))
    ax.figure.set_dpi(80)  # Text takes other room than at the resolution of the layout.
    assert_legible(ax)
    assert min(ax.bbox.size) / ax.figure.dpi > 3


def test_the_check_sees_clipping_and_overlap(assert_legible):
    for x in (0.5, 1.2):
        _, ax = pyplot.subplots()
        ax.text(0.5, 0.5, "one")
        ax.text(x, 0.5, "another")
        with pytest.raises(AssertionError, match="another"):
            assert_legible(ax)
