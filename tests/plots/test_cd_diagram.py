import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelcmp.plots.canvas import Canvas
from modelcmp.plots.cd_diagram import Diagram, draw_cd_diagram

TIED = pd.Series([1.5, 3.0, 3.0, 3.001, 4.5], list("abcde"))


def draw(mean_ranks, **options):
    defaults = {"groups": [], "loose_pairs": [], "critical_difference": None, "control": None}
    return draw_cd_diagram(
        mean_ranks, Canvas(), **{**defaults, "differ_from_control": [], **options}
    )


def lines(ax, look):
    return [line for line in ax.lines if line.get_label() == f"_{look}"]


def points(ax, line):
    return ax.transData.transform(line.get_xydata()) * 72 / ax.figure.dpi


def models_under(ax, line, names):
    """The models whose lines come within 2 points of this line's ink, at its height."""
    ink = points(ax, line)
    reach = line.get_markersize() / 2 + 2
    crossings = [
        np.interp(-ink[0, 1], -stem[:3, 1], stem[:3, 0])
        for stem in (points(ax, stem) for stem in lines(ax, "stem"))
    ]
    low, high = ink[:, 0].min() - reach, ink[:, 0].max() + reach
    return tuple(name for name, x in zip(names, crossings, strict=True) if low <= x <= high)


def test_a_bar_ends_between_tied_models():
    groups = [("a", "b"), ("b", "c"), ("d", "e")]
    ax = draw(TIED, groups=groups)
    assert [models_under(ax, bar, TIED.index) for bar in lines(ax, "bar")] == groups


def test_bars_on_forty_real_models(reference_data, assert_legible):
    scores = pd.read_csv(reference_data / "tables" / "tsml_bakeoff.csv", index_col=0)
    ranks = scores.rank(axis=1, ascending=False).mean().sort_values()
    groups = [tuple(ranks.index[start : start + 7]) for start in range(0, 35, 2)]
    ax = draw(ranks, groups=groups, critical_difference=6.1)
    assert_legible(ax)
    assert [models_under(ax, bar, ranks.index) for bar in lines(ax, "bar")] == groups


def test_each_model_leaves_the_axis_at_its_mean_rank_and_ends_at_its_name():
    ax = draw(TIED)
    labels = {text.get_text(): text.get_position() for text in ax.texts}
    for (name, rank), stem in zip(TIED.items(), lines(ax, "stem"), strict=True):
        assert stem.get_xydata()[0] == pytest.approx([rank, 0])
        assert labels[name][1] == stem.get_ydata()[-1]
        assert (labels[name][0] < 1) == (stem.get_xdata()[-1] < 1)
    assert {"1.50", "3.00", "4.50"} <= labels.keys()


def test_loose_pairs_are_marked_on_their_own_models():
    ax = draw(TIED, loose_pairs=[("a", "c"), ("e", "a"), ("b", "d")])
    owner = {s.get_xdata()[1]: name for name, s in zip(TIED.index, lines(ax, "stem"), strict=True)}
    assert [[owner[x] for x in line.get_xdata()] for line in lines(ax, "loose")] == [
        ["a", "c", "e"],
        ["b", "d"],
    ]
    assert [owner[line.get_xdata()[0]] for line in lines(ax, "anchor")] == ["a", "b"]


def test_a_ruler_longer_than_the_axis_is_whole_and_to_scale():
    ax = draw(pd.Series([1.0, 2.0], ["a", "b"]), critical_difference=2.58)
    (ruler,) = lines(ax, "ruler")
    assert ruler.get_xdata() == pytest.approx([1, 3.58])
    assert ax.get_xlim()[1] > 3.58
    assert ax.get_xticks().tolist() == [1, 2]


@pytest.mark.parametrize("length", [None, np.nan, np.inf])
def test_no_ruler_without_a_length(length):
    assert lines(draw(TIED, critical_difference=length), "ruler") == []


def test_a_control_gets_marks_and_no_bars():
    ax = draw(TIED, groups=[("a", "b")], control="b", differ_from_control={"e"})
    depth = {text.get_text(): text.get_position()[1] for text in ax.texts}
    assert lines(ax, "bar") == []
    for look, names in {"control": "b", "differs": "e", "unclear": "acd"}.items():
        assert [line.get_ydata()[0] for line in lines(ax, look)] == [depth[name] for name in names]


def test_long_names_stand_in_one_column_to_keep_the_figure_narrow():
    ax = draw(TIED.rename(lambda name: name * 50))
    assert ax.figure.get_figwidth() < 9
    assert all(stem.get_xdata()[-1] < 1 for stem in lines(ax, "stem"))


@given(st.lists(st.integers(0, 8), min_size=2, max_size=40), st.data())
def test_lanes_stay_apart_and_links_on_a_level_never_touch(levels, data):
    count = len(levels)
    ranks = 1 + (count - 1) * np.sort(levels) / 8
    pairs = st.lists(st.integers(0, count - 1), min_size=2, max_size=2, unique=True)
    links = data.draw(st.lists(pairs, max_size=10))
    layout = Diagram(pd.Series(ranks, ["m"] * count), [("bar", link) for link in links], 0, 234)
    assert np.diff(layout.lanes).min() >= 4 - 1e-9
    assert layout.lanes[0] >= 0
    assert layout.lanes[-1] <= (count - 1) * layout.per_rank + 1e-9
    for depth in set(layout.link_depths):
        level = sorted(
            sorted(k) for k, y in zip(links, layout.link_depths, strict=True) if y == depth
        )
        assert all(gap >= 2 for gap in np.diff(np.ravel(level))[1::2])


def test_a_control_beyond_the_hundredth_model_is_drawn():
    ax = draw(pd.Series(np.arange(1.0, 121), [f"m{i}" for i in range(120)]), control="m110")
    assert len(lines(ax, "stem")) == 101
    assert len(lines(ax, "control")) == 1
