"""The figure around a plot: room for its labels, legend and caption, and saving it.

A figure of ours has a fixed width, and grows in height until its text fits. A `width` that the
user gives is in inches; all other lengths are in points.
"""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot, rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes as Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox, BboxBase, offset_copy

from modelcmp.errors import InputError, check_width
from modelcmp.files import FilePath, check_output_path, expanded, replacing
from modelcmp.plots.style import GREY, LABEL_SIZE, LINE, SMALL_SIZE, keep_as_text, widest, wrap

_GAP = 5.0
_LEAST_HEIGHT = 100.0  # That a caption must leave of the user's axes.
_SAMPLE = 3.8 * SMALL_SIZE  # What an entry of a legend takes besides its text.
_SUFFIXES = (".pdf", ".svg", ".png", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")
# Without a date, the same plot gives the same bytes.
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class PaperFigure(Figure):
    """A figure that is saved with TrueType fonts, because publishers refuse Type 3."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages embeds its fonts only when it is closed, under the settings of that moment.
        fonts: Any = {} if isinstance(fname, PdfPages) else {"pdf.fonttype": 42, "ps.fonttype": 42}
        with rc_context(fonts):
            super().savefig(fname, **options)


class Canvas:
    """Where the user wants a plot: on `ax`, or in a new figure of this `width`.

    A plot starts with `axes` and ends with `finish`. A `caption` of False leaves out the key too.
    """

    def __init__(
        self, ax: Axes | None = None, width: float | None = None, caption: bool | str = True
    ) -> None:
        if not isinstance(ax, Axes | None):
            raise InputError(f"`ax=` takes one matplotlib Axes; got {type(ax).__name__}.")
        if ax is not None and width is not None:
            raise InputError("`ax=` already has a width. Give `width=` or `ax=`, not both.")
        self.ax, self.caption = ax, caption
        self.width = None if width is None else check_width(width)
        # In the user's figure, a plot keeps to the space that its axes had.
        self._space = None if ax is None else _space_of(ax)

    def captioned(self, usual: str) -> "Canvas":
        """With the usual caption, unless the user has given another or wants none."""
        if self.caption and not isinstance(self.caption, str):
            # An exponent would be too small to read.
            self.caption = re.sub(r"\bp [=<] [\d.]+e-\d+", "p < 0.001", usual)
        return self

    def first_few(self, total: int, most: int, noun: str) -> tuple[int, str]:
        """How many rows to draw, `most` unless the user's axes hold more, and a remark on it."""
        if self.ax is not None:
            most = max(most, int(room(self.ax)[1] / (LINE * SMALL_SIZE)))
        if total <= most:
            return total, ""
        return most, f"Only the first {most} of {total:,} {noun} are shown."

    def axes(self, usual_width: float = 340) -> Axes:
        """The user's axes, or those of a new pyplot figure."""
        if self.ax is not None:
            return self.ax
        size = (self.width or usual_width / 72, 4)
        figure = pyplot.figure(figsize=size, dpi=144, layout="constrained", FigureClass=PaperFigure)
        ax = figure.subplots()
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=LABEL_SIZE)
        for axis in (ax.xaxis, ax.yaxis):
            axis.get_offset_text().set_fontsize(LABEL_SIZE)
        return ax

    def finish(
        self,
        ax: Axes,
        *,
        key: Mapping[str, Artist] | None = None,
        legend: Mapping[str, Artist] | None = None,
        remark: str = "",
        height: float | None = None,
    ) -> Axes:
        """Fit the axis labels, put the legend and the caption below them, and keep all as text.

        Parameters
        ----------
        ax
            The finished plot. If it is too small for the caption and the key, they are left out.
        key
            What the marks mean.
        legend
            The names of the series, which always stay.
        remark
            What the plot leaves out, which always stays.
        height
            Of the axes in a figure of ours; by default in proportion to its width.
        """
        height = height or 0.6 * room(ax, whole_figure(ax).bbox)[0]
        labels = ax.get_xlabel(), ax.get_ylabel()
        self._settle(ax, labels, height)
        caption = self.caption if isinstance(self.caption, str) else ""
        footer = _footer(ax, legend or key, f"{caption} {remark}")
        left = room(ax)[1] - sum(room(ax, part.get_window_extent())[1] for part in footer)
        if not self.caption or (left < min(height, _LEAST_HEIGHT) and not can_grow(ax)):
            for part in footer:
                part.remove()
            _footer(ax, legend, remark)
        self._settle(ax, labels, height)
        return ax

    def _settle(self, ax: Axes, labels: tuple[str, str], height: float) -> None:
        """Move the axes so that their text neither leaves the figure nor reaches other axes."""
        figure = whole_figure(ax)
        engine = figure.get_layout_engine()
        # Text takes room from the axes, to which the axis labels then have to be fitted again.
        for _ in range(2):
            lengths = room(ax)[0], height if can_grow(ax) else room(ax)[1]
            for axis, label, length in zip((ax.xaxis, ax.yaxis), labels, lengths, strict=True):
                axis.label.set(text=wrap(label, length), fontsize=LABEL_SIZE)
            keep_as_text(ax)
            if can_grow(ax):
                around = room(ax, _with_labels(ax))[1] - room(ax)[1]
                figure.set_figheight((height + around + 6) / 72)
            if engine is not None:
                engine.execute(figure)
            elif self._space is not None:
                _shrink_into(ax, self._space)


def whole_figure(ax: Axes) -> Figure:
    """The figure that is saved, also for axes in a subfigure."""
    figure = ax.figure.figure if ax.figure else None
    assert isinstance(figure, Figure)
    return figure


def can_grow(ax: Axes) -> bool:
    """Whether the figure is ours, so that its height is free."""
    return isinstance(ax.figure, PaperFigure) and len(ax.figure.axes) == 1


def room(ax: Axes, box: BboxBase | None = None) -> tuple[float, float]:
    """The present width and height of the axes, or of a box in pixels."""
    box, points_per_pixel = box or ax.bbox, 72 / whole_figure(ax).dpi
    return box.width * points_per_pixel, box.height * points_per_pixel


def _footer(ax: Axes, entries: Mapping[str, Artist] | None, text: str) -> list[Artist]:
    """A legend and a text below the axes, as wide as the axes and their labels together."""
    figure, box = whole_figure(ax), _with_labels(ax)
    width = 0.98 * room(ax, box)[0]
    left, bottom = np.subtract(box.min, ax.bbox.min) * 72 / figure.dpi
    # Upright labels come out a little longer at some resolutions than they measure here.
    corner = offset_copy(ax.transAxes, figure, left, 1.05 * bottom - _GAP, "points")
    parts: list[Any] = [_legend(ax, entries, width, corner)] if entries else []
    if text := wrap(text, width, SMALL_SIZE):
        anchor, shift = (parts[0], (0, -_GAP)) if parts else (corner, (0, 0))
        style: dict[str, Any] = {"size": SMALL_SIZE, "color": GREY, "va": "top"}
        parts.append(ax.annotate(text, (0, 0), shift, anchor, "offset points", **style))
    keep_as_text(ax)
    return parts


def _legend(ax: Axes, entries: Mapping[str, Artist], width: float, corner: Any) -> Legend:
    labels = [wrap(label, width - _SAMPLE, SMALL_SIZE) for label in entries]
    n_columns = max(1, int(width / (widest(labels, SMALL_SIZE) + _SAMPLE)))
    if sum(widest([label], SMALL_SIZE) + _SAMPLE for label in labels) <= width:
        n_columns = len(labels)
    legend = ax.legend(
        list(entries.values()),
        ["label"] * len(labels),  # matplotlib would leave out a name with a leading underscore.
        frameon=False,
        fontsize=SMALL_SIZE,
        ncols=n_columns,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=corner,
        borderpad=0,
        borderaxespad=0,
        labelspacing=0.3,
        handletextpad=0.6,
        columnspacing=1.2,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return legend


def _with_labels(ax: Axes) -> Bbox:
    return ax.get_tightbbox(for_layout_only=True) or ax.bbox


def _space_of(ax: Axes) -> Bbox:
    """The whole figure for its only axes, and otherwise the axes with their labels, in pixels."""
    figure = whole_figure(ax)
    if figure.axes != [ax]:
        return _with_labels(ax).frozen()
    return Bbox.union([figure.bbox.padded(-4 * figure.dpi / 72), ax.bbox])


def _shrink_into(ax: Axes, free: Bbox) -> None:
    used, own = _with_labels(ax), ax.bbox
    lower = own.min + np.maximum(np.subtract(free.min, used.min), 0)
    upper = own.max - np.maximum(np.subtract(used.max, free.max), 0)
    kept = (upper - lower) / own.size
    if 0.1 < kept.min() < 0.999 and ax.figure:
        ax.set_position(Bbox([lower, upper]).transformed(ax.figure.transSubfigure.inverted()))
        ax.set_in_layout(True)  # Setting a position would opt out of a later `tight_layout`.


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
    with rc_context({"svg.hashsalt": "modelcmp", "svg.fonttype": "path"}):
        figure.savefig(output, format=file_format, dpi=dpi, metadata=_UNDATED.get(file_format))
    return output.getvalue()
