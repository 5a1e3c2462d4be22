"""One self-contained HTML document of text, tables and figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from modelcmp.tables.grid import Grid
from modelcmp.tables.markup import html_sentence, to_html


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
    grid
        A table.
    figures
        Each figure's SVG, which is trusted, and a description for those who cannot see it.
    items
        The entries of a list, such as references.
    """

    heading: str
    lead: str = ""
    paragraphs: tuple[str, ...] = ()
    grid: Grid | None = None
    figures: tuple[tuple[str, str], ...] = ()
    items: tuple[str, ...] = ()


def render_page(title: str, sections: Sequence[Section]) -> str:
    """An HTML document that runs no script and requests nothing."""
    environment = Environment(
        loader=PackageLoader("modelcmp.tables", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(sentence=html_sentence, table=to_html, inline=_inline_svg)
    return environment.get_template("page.html").render(title=title, sections=sections)


def _inline_svg(svg: str, prefix: str) -> str:
    """The `svg` element alone, with `prefix` before its ids, which a page's figures all share."""

    def rename(tag: re.Match[str]) -> str:
        bare = re.sub(r'\s+xmlns(:\w+)?="[^"]*"', "", tag[0])
        return re.sub(r'\sid="|href="#|url\(#', lambda start: start[0] + prefix, bare)

    element = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return re.sub(r"<\w[^<>]*>", rename, element)
