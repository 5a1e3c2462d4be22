"""One contract for every plot: nothing is clipped, nothing overlaps, and names stay text."""

import re
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from modelcmp.plots import calibration_curves, cost_curves, precision_recall_curves, roc_curves
from modelcmp.plots.canvas import Canvas
from modelcmp.plots.cd_diagram import draw_cd_diagram
from modelcmp.plots.charts import (
    draw_decomposition,
    draw_posterior,
    draw_profile,
    draw_scatter,
    draw_simplex,
    draw_tradeoff,
    draw_trend,
    pareto_front,
)
from modelcmp.plots.intervals import draw_intervals, draw_pair_matrix, draw_rank_intervals

CAPTION = "Nemenyi test after Friedman's test, α = 0.05, N = 112 datasets; costs in $ and $^. " * 2
LONG = "HistGradientBoostingClassifier(max_depth=12, rate=0.05)"
NAMES = {
    "two": ["a", "b"],
    "odd": ["_hidden", "$x^$", LONG, "two\n\x1b[32mlines", "a_b & 5%"],
    "forty": [f"{LONG[: 10 + number]} {number}" for number in range(40)],
}


def ranks(names):
    return pd.Series(np.linspace(1.2, len(names) - 0.2, len(names)), names)


def cd(names, control=None, **canvas):
    return draw_cd_diagram(
        ranks(names),
        Canvas(**canvas, caption=CAPTION),
        groups=[tuple(names[start : start + 3]) for start in range(0, len(names) - 2, 2)],
        loose_pairs=list(zip(names, names[3:], strict=False)),
        critical_difference=1.39,
        control=control,
        differ_from_control=names[-1:],
    )


def cd_with_control(names, **canvas):
    return cd(names, control=names[len(names) // 2], **canvas)


def intervals(names, **canvas):
    return draw_rank_intervals(ranks(names), 1.39, Canvas(**canvas, caption=CAPTION))


def matrix(names, **canvas):
    gaps = abs(np.subtract.outer(range(len(names)), range(len(names))))
    pvalues = pd.DataFrame(np.where(gaps, 0.31 * 0.01 ** (gaps - 1.0), np.nan), names, names)
    return draw_pair_matrix(pvalues, np.triu(pvalues < 0.05), Canvas(**canvas, caption=CAPTION))


def differences(names, **canvas):
    frame = results([" − ".join(pair) for pair in combinations(names, 2)][:39])
    frame["kind"] = np.resize(["significant", "not significant"], len(frame))
    return draw_intervals(
        frame, Canvas(**canvas, caption=CAPTION), xlabel="$ saved $^", margin=0.01
    )


def results(names):
    random = np.random.default_rng(0)
    score = random.normal(0.8, 0.05, len(names))
    columns = {"estimate": score, "low": score - 0.02, "high": score + 0.02}
    return pd.DataFrame({**columns, "time": random.lognormal(0, 2, len(names))}, names)


def leaderboard(names, **canvas):
    frame = results(names)
    frame.iloc[-1] = np.nan
    frame["note"] = [f"ranks {number}–$9^$" for number in range(len(names))]
    frame["kind"] = ["not the best"] * (len(names) - 1) + ["not tested"]
    return draw_intervals(frame, Canvas(**canvas, caption=CAPTION), xlabel="$^$")


AXES = {"xlabel": "$x^$", "ylabel": "score", "higher_is_better": True}


def tradeoff(names, **canvas):
    return draw_tradeoff(results(names), Canvas(**canvas, caption=CAPTION), **AXES)


def profile(names, **canvas):
    random = np.random.default_rng(0)
    return draw_profile(
        {name: (random.random(9), np.ones(9)) for name in names},
        Canvas(**canvas, caption=CAPTION),
        **AXES,
    )


def scatter(names, **canvas):
    first, second = pd.Series([1, 2, 3], name=names[1]), pd.Series([3, 2, 1], name=names[2])
    return draw_scatter(first, second, Canvas(**canvas, caption=CAPTION), "cost", False)


def posterior(names, **canvas):
    outcomes = list(zip(names, (0.1, 0.3, 0.6), strict=False))
    return draw_posterior((9, 1, 1), outcomes, Canvas(**canvas), rope=0.5, xlabel=LONG)


def simplex(names, **canvas):
    draws = np.random.default_rng(0).dirichlet([2, 3, 4], 200)
    return draw_simplex(draws, list(zip(names, (0.1, 0.3, 0.6), strict=False)), Canvas(**canvas))


def decomposition(names, **canvas):
    parts = pd.DataFrame({"loss": 3.0, "bias": 2.0, "variance": 1.0}, index=names)
    return draw_decomposition(parts, Canvas(**canvas), xlabel="$depth^$", ylabel=LONG)


def trend(names, **canvas):
    line = pd.DataFrame({"estimate": [0, 1], "low": [-1, 0], "high": [1, 2]}, index=[0, 1])
    return draw_trend([0, 1], [0.2, 0.9], line, Canvas(**canvas), xlabel=names[1], ylabel=names[2])


OF_MANY = [cd, cd_with_control, intervals, matrix, differences, leaderboard, tradeoff, profile]
OF_FEW = [scatter, posterior, simplex, decomposition, trend]
CASES = [(draw, names) for draw in OF_MANY for names in NAMES] + [(d, "odd") for d in OF_FEW]


# Older matplotlib sets powers of ten through deprecated calls of pyparsing.
@pytest.mark.filterwarnings("error::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("draw", "names", "width"),
    [(*case, 3.25) for case in CASES if case[1] != "two"]
    + [(draw, "two", None) for draw in OF_MANY],
)
def test_own_figure(draw, names, width, assert_legible):
    settings = dict(matplotlib.rcParams)
    ax = draw(NAMES[names], width=width)
    texts = assert_legible(ax, smallest=7)
    assert width in (None, ax.figure.get_figwidth())
    assert draw is tradeoff or NAMES[names][1].replace(" ", "") in "".join("".join(texts).split())
    assert "\x1b" not in "".join(texts)
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize(
    ("draw", "names"),
    [case for case in CASES if case[1] == "odd"] + [(cd, "forty"), (leaderboard, "forty")],
)
def test_axes_of_the_user(draw, names, assert_legible):
    figure, ax = pyplot.subplots()
    assert draw(NAMES[names], ax=ax) is ax
    assert_legible(ax)
    assert pyplot.get_fignums() == [figure.number]
    assert figure.get_size_inches().tolist() == matplotlib.rcParams["figure.figsize"]


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_panels_keep_clear_of_each_other(layout, assert_legible):
    _, axes = pyplot.subplots(2, 2, figsize=(11, 9), layout=layout)
    for draw, ax in zip([scatter, intervals, cd, posterior], axes.flat, strict=True):
        draw(["forest", "logistic regression", "boosted trees", "neighbours"], ax=ax)
    assert_legible(axes[0, 0])


def test_without_a_caption_a_plot_still_says_what_it_leaves_out(assert_legible):
    frame = results([f"row {number}" for number in range(210)])
    frame["kind"] = ["not significant"] * 200 + ["significant"] * 10
    ax = draw_intervals(frame, Canvas(caption=False), xlabel="difference")
    texts = [text.replace("\n", " ") for text in assert_legible(ax)]
    assert sum(text.startswith("row") for text in texts) == 60
    remark = 'Only the first 60 of 210 rows are shown. The rest include 10 marked "significant".'
    assert remark in texts
    assert ax.get_legend() is None


def test_a_diagram_in_small_axes_gives_up_its_caption_and_not_its_type(assert_legible):
    _, ax = pyplot.subplots(figsize=(3.25, 1.4))
    texts = assert_legible(cd(["Ours", "LogReg", "LightGBM", "k-NN", "Bayes", "CART"], ax=ax), 7)
    assert "Nemenyi" not in " ".join(texts)


@pytest.mark.parametrize("draw", [cd, matrix, tradeoff])
def test_hundreds_of_models_give_a_readable_size_and_a_remark(draw, assert_legible):
    ax = draw([f"model {number}" for number in range(300)])
    assert re.search(r"of\s300\smodels", " ".join(assert_legible(ax)))
    assert ax.figure.get_size_inches().max() < 17


def test_taller_axes_hold_more_rows():
    _, ax = pyplot.subplots(figsize=(6, 12))
    assert len(leaderboard([f"m{number}" for number in range(70)], ax=ax).get_yticks()) == 70


def test_of_forty_models_the_front_is_named(assert_legible):
    names = [f"model {number}" for number in range(40)]
    frame = results(names)
    front = frame.index[pareto_front(frame["time"].to_numpy(), frame["estimate"].to_numpy())]
    assert set(front) <= set(assert_legible(tradeoff(names, width=3.25), smallest=7))


def test_a_tradeoff_in_small_axes_names_only_the_models_that_fit(assert_legible):
    _, ax = pyplot.subplots(figsize=(3.25, 2.4))
    assert "6 more, of 12 models" in assert_legible(tradeoff(NAMES["forty"][:12], ax=ax), 7)


@pytest.mark.parametrize(
    "plot", [roc_curves, precision_recall_curves, cost_curves, calibration_curves]
)
def test_curves_of_forty_models(plot, assert_legible):
    scores = dict.fromkeys(NAMES["forty"], (0.1, 0.4, 0.35, 0.8)) | {"best": (0, 0, 1, 1)}
    ax = plot([0, 0, 1, 1], scores, width=3.25)
    ax.figure.set_dpi(80)  # Text takes other room than at the resolution of the layout.
    assert "the other 34 models" in assert_legible(ax, smallest=7)
    assert ax.get_legend().get_texts()[0].get_text().startswith("best")
    assert min(ax.bbox.size) / ax.figure.dpi > 2


def test_the_check_sees_clipping_and_overlap(assert_legible):
    for x in (0.5, 1.2):
        _, ax = pyplot.subplots()
        ax.text(0.5, 0.5, "one")
        ax.text(x, 0.5, "another")
        with pytest.raises(AssertionError, match="another"):
            assert_legible(ax)
