"""Figures as files and as SVG text."""

import io
from pathlib import Path

import matplotlib
from matplotlib import pyplot

from modelcmp.errors import InputError
from modelcmp.files import FilePath, check_output_path, expanded, replacing
from modelcmp.plots.canvas import Axes, whole_figure

_SUFFIXES = (".pdf", ".svg", ".png", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")
# Without a date, the same plot gives the same bytes.
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def svg_of(ax: Axes) -> str:
    """The figure as SVG that needs no font, the same each time. Closes the figure."""
    try:
        return _render(ax, "svg").decode()
    finally:
        pyplot.close(whole_figure(ax))


def check_figure_path(path: FilePath) -> Path:
    file = expanded(path)
    if file.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"Cannot tell a figure's format from the name {str(file)!r}. "
            f"End it in one of {', '.join(_SUFFIXES)}."
        )
    check_output_path(file)
    return file


def save_figure(ax: Axes, path: FilePath) -> None:
    """Save the figure in the format that the suffix names, and close it."""
    try:
        file = check_figure_path(path)
        with replacing(file) as draft:
            draft.write_bytes(_render(ax, file.suffix.lower()[1:]))
    finally:
        pyplot.close(whole_figure(ax))


def _render(ax: Axes, file_format: str) -> bytes:
    figure, output = whole_figure(ax), io.BytesIO()
    dpi = min(300, 16_000 / max(figure.get_size_inches()))  # Bounds a huge plot's pixels.
    with matplotlib.rc_context({"svg.hashsalt": "modelcmp", "svg.fonttype": "path"}):
        figure.savefig(output, format=file_format, dpi=dpi, metadata=_UNDATED.get(file_format))
    return output.getvalue()
