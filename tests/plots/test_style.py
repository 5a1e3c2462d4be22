import io
import warnings

import pytest
from matplotlib import font_manager

from modelcmp.errors import ModelcmpWarning
from modelcmp.plots import fonts
from modelcmp.plots.export import svg_of
from modelcmp.plots.layout import finish, wrap
from modelcmp.plots.style import add_legend, keep_as_text, new_axes, series_style


def warnings_of(name):
    """What is warned of while a plot with this name is drawn and saved in each format."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        ax = new_axes(None, size=(3, 2))
        ax.set_yticks([0.5], [name])
        finish(ax, key={name: ax.plot([0, 1])[0]}, caption=name)
        for file_format in ("png", "pdf", "svg"):
            ax.figure.savefig(io.BytesIO(), format=file_format)
    return [warning for warning in caught if issubclass(warning.category, UserWarning)]


def test_an_installed_font_draws_chinese():
    if not any("NotoSansCJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("Noto Sans CJK is not installed")
    assert warnings_of("随机森林") == []


def test_a_font_that_comes_with_matplotlib_fills_a_gap():
    assert warnings_of("ℊ") == []  # DejaVu Sans lacks this letter, and STIX has it.


def test_a_missing_font_is_named_once(monkeypatch):
    monkeypatch.setattr(fonts, "_installed_fonts", list)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        filters = list(warnings.filters)
        ax = new_axes(None, size=(3, 2))
        ax.set_yticks([0.5], ["支持向量"])
        finish(ax, caption="支持向量")
        svg_of(ax)
        assert warnings.filters == filters
    (warning,) = [each for each in caught if issubclass(each.category, UserWarning)]
    assert warning.category is ModelcmpWarning
    assert "Install Noto Sans CJK" in str(warning.message)


def test_names_are_literal_but_powers_of_ten_stay_formulas():
    ax = new_axes(None, size=(3, 2))
    legend = add_legend(ax, ax.semilogx([1, 1000], [0, 1]), ["_a $x^$"])
    keep_as_text(ax)
    ax.figure.canvas.draw()
    (label,) = legend.get_texts()
    assert (label.get_text(), label.get_parse_math()) == ("_a $x^$", False)
    assert all(tick.get_parse_math() for tick in ax.get_xticklabels())


def test_forty_series_all_look_different():
    assert len({tuple(series_style(index).values()) for index in range(40)}) == 40


@pytest.mark.parametrize("text", ["a few short words at α = 0.05", "x" * 90, "OneLongName_" * 5])
def test_wrapped_text_fits_and_loses_nothing(text):
    wrapped = wrap(text, 60, 9)
    assert fonts.text_width(wrapped, 9) <= 60
    assert "".join(wrapped.split()) == "".join(text.split())
