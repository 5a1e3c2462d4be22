"""A grid as a fragment of HTML, and a self-contained page of text, tables and figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from modelcmp.tables.grid import SIGNS, Grid, split_code
from modelcmp.wording import one_line

# How many digits a page holds across, and how many a cell's padding and its mark take.
_PAGE_WIDTH, _PADDING = 106, 3


@dataclass(frozen=True)
class Section:
    """A part of a page, shown in the order of these attributes.

    Attributes
    ----------
    heading
        Its title.
    lead
        A sentence that stands out, such as a verdict.
    paragraphs
        Plain text; words in backticks are set as code.
    grids
        Tables.
    figures
        Each figure's SVG, which is trusted, and a description for those who cannot see it.
    items
        The entries of a list, such as references.
    """

    heading: str
    lead: str = ""
    paragraphs: tuple[str, ...] = ()
    grids: tuple[Grid, ...] = ()
    figures: tuple[tuple[str, str], ...] = ()
    items: tuple[str, ...] = ()


def to_html(*grids: Grid, lead: str = "", paragraphs: Sequence[str] = ()) -> str:
    """Each grid as a table and a footnote, below any text, for a notebook or any page."""
    return str(_templates().get_template("tables.html").module.fragment(grids, lead, paragraphs))


def render_page(title: str, sections: Sequence[Section]) -> str:
    """An HTML document that runs no script and requests nothing."""
    return _templates().get_template("page.html").render(title=title, sections=sections) + "\n"


@cache
def _templates() -> Any:
    from jinja2 import Environment, PackageLoader  # it is slow to import

    loader = PackageLoader(__package__, "templates")
    templates = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.globals["signs"] = SIGNS
    templates.filters.update(
        one_line=one_line, split_code=split_code, in_parts=_in_parts, inline_svg=_inline_svg
    )
    return templates


def _in_parts(grid: Grid) -> list[Grid]:
    """The grid without its footnote, cut so that no column lies beyond the edge of the page."""
    widths = []
    for name, *cells in zip(grid.header, *grid.rows, strict=True):
        # A narrow cell breaks before its spread, and before the interval of its detail.
        lines = [name[:8], *(re.sub(r".* \[", "", cell.detail)[2:] for cell in cells)]
        lines += [word[:24] for cell in cells for word in cell.text.split()]
        widths.append(max(map(len, lines)) + _PADDING)
    bare = replace(grid, meanings={}, summary=(), notes=())
    blocks = bare.cut(lambda columns: sum(widths[i] for i in columns) <= _PAGE_WIDTH)
    return [bare.only(columns) for columns in blocks]


def _inline_svg(svg: str, prefix: str) -> str:
    """The `svg` element alone, with `prefix` before its ids, which a page's figures all share."""

    def rename(tag: re.Match[str]) -> str:
        bare = re.sub(r'\s+xmlns(:\w+)?="[^"]*"', "", tag[0])
        return re.sub(r'\sid="|href="#|url\(#', lambda start: start[0] + prefix, bare)

    element = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return re.sub(r"<\w[^<>]*>", rename, element)
