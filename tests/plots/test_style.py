import io
import warnings

import pytest

from modelcmp.errors import InputError
from modelcmp.plots.canvas import Canvas
from modelcmp.plots.style import widest, wrap


def warnings_of(name):
    """What is warned of while a plot with this name is drawn and saved in each format."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        ax = Canvas(width=3).axes()
        ax.set_yticks([0.5], [name])
        Canvas(caption=name).finish(ax, key={name: ax.plot([0, 1])[0]})
        for file_format in ("png", "pdf", "svg"):
            ax.figure.savefig(io.BytesIO(), format=file_format)
    return [warning for warning in caught if issubclass(warning.category, UserWarning)]


def test_a_font_that_comes_with_matplotlib_fills_a_gap():
    assert warnings_of("ℊ") == []  # DejaVu Sans lacks this letter, and STIX has it.


def test_a_missing_glyph_is_reported():
    assert "missing from font" in str(warnings_of("\U000f0000")[0].message)


def test_names_are_literal():
    ax = Canvas(width=3).axes()
    Canvas().finish(ax, legend={"_a $x^$": ax.plot([0, 1])[0]})
    ax.figure.canvas.draw()
    (label,) = ax.get_legend().get_texts()
    assert (label.get_text(), label.get_parse_math()) == ("_a $x^$", False)


@pytest.mark.parametrize("width", [0, 240, float("nan"), "3in"])
def test_a_width_that_is_not_in_inches_is_refused(width):
    with pytest.raises(InputError, match="inches"):
        Canvas(width=width).axes()


def test_axes_have_their_own_width():
    with pytest.raises(InputError, match="not both"):
        Canvas(Canvas().axes(), 3)


@pytest.mark.parametrize("text", ["a few short words at α = 0.05", "x" * 90, "OneLongName_" * 5])
def test_wrapped_text_fits_and_loses_nothing(text):
    wrapped = wrap(text, 60, 9)
    assert widest([wrapped], 9) <= 60
    assert "".join(wrapped.split()) == "".join(text.split())
