"""The marks of each plot stand where the data says."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from modelcmp.plots.canvas import Canvas
from modelcmp.plots.charts import (
    draw_decomposition,
    draw_posterior,
    draw_profile,
    draw_scatter,
    draw_simplex,
    draw_tradeoff,
    draw_trend,
)
from modelcmp.plots.intervals import draw_intervals, draw_pair_matrix, draw_rank_intervals

OUTCOMES = [("less", 0.0), ("equivalent", 0.25), ("greater", 0.75)]


def legend_of(ax):
    legend = ax.get_legend()
    labels = [text.get_text() for text in legend.get_texts()]
    return dict(zip(labels, legend.legend_handles, strict=True))


def marked(ax, label):
    """The points that look like this entry of the legend."""
    entry = legend_of(ax)[label]
    look = entry.get_color(), entry.get_marker()
    (line,) = [line for line in ax.lines if (line.get_color(), line.get_marker()) == look]
    return line.get_xydata().tolist()


def test_rank_intervals_are_half_the_critical_difference_each_way():
    ax = draw_rank_intervals(pd.Series({"a": 1.25, "b": 1.75}), 1, Canvas())
    segments = [segment.tolist() for segment in ax.collections[0].get_segments()]
    assert segments == [[[0.75, 0], [1.75, 0]], [[1.25, 1], [2.25, 1]]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b"]
    assert ax.yaxis_inverted()


def test_matrix_colours_follow_significance_and_not_the_pvalue():
    nan, names = np.nan, list("abc")
    pvalues = pd.DataFrame([[nan, 0.04, 0.002], [0.04, nan, nan], [0.002, nan, nan]], names, names)
    ax = draw_pair_matrix(pvalues, np.triu(pvalues < 0.01), Canvas())
    mesh = ax.collections[0]
    meaning = {patch.get_facecolor(): label for label, patch in legend_of(ax).items()}
    cells = mesh.to_rgba(mesh.get_array()).reshape(3, 3, 4)
    assert meaning[tuple(cells[0, 2])] == "row significantly better"
    assert meaning[tuple(cells[2, 0])] == "row significantly worse"
    assert meaning[tuple(cells[0, 1])] == "no significant difference"
    assert meaning[tuple(cells[1, 2])] == "not tested"
    written = {text.get_position(): text.get_text() for text in ax.texts}
    assert written == {(1, 0): "0.04", (0, 1): "0.04", (2, 0): "0.002", (0, 2): "0.002"}


@pytest.mark.parametrize(("higher", "below", "above"), [(True, "a", "b"), (False, "b", "a")])
def test_scatter_pairs_by_dataset_and_names_the_sides(higher, below, above):
    first = pd.Series({"x": 9, "y": 1, "tie": 0.1 + 0.2, "gap": np.nan, "only": 4}, name="a")
    second = pd.Series({"gap": 1, "tie": 0.3, "y": 2, "x": 5}, name="b")
    ax = draw_scatter(first, second, Canvas(), "m", higher)
    assert marked(ax, f"below the diagonal: {below} is better") == [[9, 5]]
    assert marked(ax, f"above the diagonal: {above} is better") == [[1, 2]]
    assert len(marked(ax, "tied")) == 1
    assert ax.get_xlim() == ax.get_ylim()


def test_differences_with_open_and_unknown_ends():
    ends = {"low": [1, -np.inf, np.nan], "high": [np.inf, 1, np.nan], "estimate": [2, -1, 0]}
    kinds = ["significant", "not significant", "not significant"]
    frame = pd.DataFrame(ends | {"kind": kinds}, list("abc"))
    ax = draw_intervals(frame, Canvas(), xlabel="", margin=3)
    left, right = ax.get_xlim()
    assert left < -3 and right > 3
    assert marked(ax, "significant") == [[2, 0]]
    assert marked(ax, "not significant") == [[-1, 1], [0, 2]]
    segments = [segment.tolist() for bars in ax.collections for segment in bars.get_segments()]
    assert segments == [[[1, 0], [right, 0]], [[left, 1], [1, 1]]]
    tips = {line.get_marker(): line.get_xydata().tolist() for line in ax.lines}
    assert (tips[">"], tips["<"]) == ([[right, 0]], [[left, 1]])


@pytest.mark.parametrize(("estimate", "scale"), [(0.01, 0.02), (0.5, 1e-4)])
def test_posterior_areas_are_the_probabilities_of_the_regions(estimate, scale):
    ax = draw_posterior((30, estimate, scale), OUTCOMES, Canvas(), rope=0.01, xlabel="")
    outlines = [region.get_paths()[0].vertices.T for region in ax.collections]
    areas = [abs(np.trapezoid(y, x)) for x, y in outlines]
    expected = np.diff(stats.t.cdf([-np.inf, -0.01, 0.01, np.inf], 30, estimate, scale))
    assert areas == pytest.approx(expected, abs=0.002)
    assert list(legend_of(ax)) == ["less: P < 0.001", "equivalent: P = 0.250", "greater: P = 0.750"]


@pytest.mark.parametrize(("estimate", "rope"), [(0, 0), (0.3, 0.01)])
def test_posterior_without_spread_is_a_spike(estimate, rope, assert_legible):
    ax = draw_posterior((9, estimate, 0), OUTCOMES, Canvas(), rope=rope, xlabel="")
    assert ax.lines[0].get_xydata().tolist() == [[estimate, 0], [estimate, 1]]
    assert ax.get_xlim()[0] < estimate < ax.get_xlim()[1]
    assert_legible(ax)


@pytest.mark.parametrize("corner", range(3))
def test_simplex_draws_gather_at_their_label(corner):
    ax = draw_simplex(np.eye(3)[[corner] * 5], OUTCOMES, Canvas())
    (hexagon,) = ax.collections[0].get_offsets()
    nearest = min(ax.texts, key=lambda text: np.linalg.norm(hexagon - text.xy))
    assert nearest.get_text().startswith(OUTCOMES[corner][0])


def decompose(index):
    parts = pd.DataFrame({"loss": [3, 2, 1], "noise": np.nan}, index=index)
    return draw_decomposition(parts, Canvas(), xlabel="", ylabel="")


def test_decomposition_over_numbers():
    ax = decompose([5, 1, 3])
    assert marked(ax, "loss") == [[1, 2], [3, 1], [5, 3]]
    assert list(legend_of(ax)) == ["loss"]
    assert ax.get_xscale() == "linear"
    assert ax.get_ylim()[0] <= 0
    assert decompose([0.01, 1, 100]).get_xscale() == "log"


@pytest.mark.parametrize("dtype", [float, object])
def test_decomposition_with_none_keeps_the_order(dtype):
    ax = decompose(pd.Index([4, 2, None], dtype=dtype))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["4", "2", "None"]
    assert marked(ax, "loss") == [[0, 3], [1, 2], [2, 1]]


def test_trend():
    line = pd.DataFrame({"estimate": [5, 1], "low": [4, 0], "high": [7, 2]}, index=[2, 0])
    ax = draw_trend([1, 2], [3, 6], line, Canvas(), xlabel="x", ylabel="y")
    assert marked(ax, "observed") == [[1, 3], [2, 6]]
    assert marked(ax, "fitted line") == [[0, 1], [2, 5]]
    corners = set(map(tuple, ax.collections[0].get_paths()[0].vertices))
    assert corners == {(0, 0), (0, 2), (2, 4), (2, 7)}


def test_intervals_with_a_highlight_and_a_row_without_an_estimate():
    columns = {"estimate": [11, np.nan, 13], "low": [10, np.nan, 12], "high": [12, np.nan, 15]}
    columns |= {"kind": ["not the best", "not tested", "may be the best"], "note": ["", "", "1–2"]}
    ax = draw_intervals(pd.DataFrame(columns, list("abc")), Canvas(), xlabel="")
    assert (marked(ax, "may be the best"), marked(ax, "not the best")) == ([[13, 2]], [[11, 0]])
    segments = [segment.tolist() for bars in ax.collections for segment in bars.get_segments()]
    assert segments == [[[12, 2], [15, 2]], [[10, 0], [12, 0]]]
    assert {text.get_text(): text.xy for text in ax.texts} == {
        "not tested": (1, 1),
        "1–2": (1, 2),
    }
    assert ax.get_xlim()[0] > 9


def test_intervals_with_no_estimate_at_all(assert_legible):
    frame = pd.DataFrame(np.nan, ["a"], ["estimate", "low", "high"])
    assert "not tested" in assert_legible(
        draw_intervals(frame.assign(kind="not tested"), Canvas(), xlabel="")
    )


def tradeoff(time, score, higher=True):
    frame = pd.DataFrame({"time": time, "estimate": score}, list("abcdef")[: len(time)])
    frame = frame.assign(low=frame["estimate"] - 1, high=np.inf)
    return draw_tradeoff(frame, Canvas(), xlabel="", ylabel="", higher_is_better=higher)


@pytest.mark.parametrize(
    ("higher", "front"), [(True, [[1, 5], [2, 7], [2, 7]]), (False, [[1, 4], [3, 1]])]
)
def test_the_pareto_front(higher, front):
    ax = tradeoff([1, 1, 2, 2, 4, 3], [5, 4, 7, 7, 7, 1], higher)
    assert marked(ax, "Pareto front") == front
    assert marked(ax, "f") == [[3, 1]]


@pytest.mark.parametrize(
    ("time", "scale"),
    [
        ([1, 2, 3], "linear"),
        ([0.01, 1, 100], "log"),
        ([0, 0.1, 100], "symlog"),
        ([0] * 3, "linear"),
    ],
)
def test_every_time_is_on_the_axis(time, scale, assert_legible):
    ax = tradeoff(time, [1, 2, 3])
    assert ax.get_xscale() == scale
    assert ax.get_xlim()[0] < min(time) and max(time) < ax.get_xlim()[1]
    assert_legible(ax)


@pytest.mark.parametrize(("time", "names"), [([1, np.nan], "b"), ([np.nan] * 2, "a and b")])
def test_a_model_without_a_time_is_named(time, names):
    assert tradeoff(time, [1, 2]).texts[0].get_text().endswith(f": {names}.")


def profile(samples, higher=True):
    return draw_profile(samples, Canvas(), xlabel="", ylabel="", higher_is_better=higher)


@pytest.mark.parametrize("higher", [True, False])
def test_a_profile_is_the_weighted_share_that_is_better(higher):
    random = np.random.default_rng(0)
    scores = np.append(random.normal(size=40).round(1), [1e6, -np.inf])
    weights = random.random(42)
    ax = profile({"a": (np.append(scores, np.nan), np.append(weights, 1))}, higher)
    x, y = ax.lines[0].get_xydata().T
    between = (x[:-1] + x[1:])[:, None] / 2
    better = scores > between if higher else scores < between
    assert ax.lines[0].get_drawstyle() == "steps-post"
    assert y[:-1] == pytest.approx(better @ weights / weights.sum())
    assert ax.get_xlim()[1] < 5
    assert "leaves out 2 of 42 scores" in ax.texts[0].get_text()


def test_a_model_far_ahead_stays_on_the_axis():
    samples = {name: (np.arange(5.0), np.ones(5)) for name in "bcdefghijk"}
    ax = profile({"a": (1000 + np.arange(5), np.ones(5)), **samples})
    assert ax.get_xlim()[1] > 1004
    assert list(legend_of(ax)) == [*"abcdefg", "the other 4 models"]
