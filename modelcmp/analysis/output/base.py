"""What all results share: a methods paragraph, typeset tables, and plain values for JSON."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from modelcmp.analysis.methods.references import Method, Source, sources
from modelcmp.errors import InputError
from modelcmp.tables import formats, html, latex
from modelcmp.tables.grid import Grid
from modelcmp.tables.latex_text import latex_text
from modelcmp.wording import Printable, listed, one_line

# Turns methods into " (Author year; …)", or into nothing if they need no source.
Cite = Callable[..., str]


class Paragraph:
    """The methods of some results, then the steps that are our own, and what they cite."""

    def __init__(self, *results: "Citable") -> None:
        self._methods: list[Method] = []
        self._citations: dict[str, list[str]] = {}
        sentences = [text for result in results for text in result._write_methods(self._cite)]
        sentences += [method.own_steps for method in self._methods]
        sentences.append(f"The analysis used modelcmp {version('modelcmp')}.")
        self.text = one_line(" ".join(filter(None, dict.fromkeys(sentences))))

    @property
    def sources(self) -> list[Source]:
        cited = {citation for method in self._methods for citation in method.references}
        return [sources()[citation] for citation in sorted(cited)]

    @property
    def latex(self) -> str:
        latex = latex_text(self.text)
        for text, citations in self._citations.items():
            keys = ",".join(sources()[citation].key for citation in citations)
            latex = latex.replace(latex_text(text), rf"~\cite{{{keys}}}")
        return latex

    def _cite(self, *methods: Method | None) -> str:
        self._methods += filter(None, methods)
        citations = [*dict.fromkeys(key for each in methods if each for key in each.references)]
        if not citations:
            return ""
        text = f" ({'; '.join(citations)})"
        self._citations[text] = citations
        return text


class Citable(ABC):
    """A result that can describe its methods."""

    @abstractmethod
    def _write_methods(self, cite: Cite) -> Iterator[str]:
        """The sentences of the paragraph."""

    def methods(self, *, latex: bool = False) -> str:
        r"""A paragraph for a paper's methods section. It says which steps are modelcmp's own.

        Parameters
        ----------
        latex : bool
            Whether to write it as LaTeX, with `\cite` commands for the keys of `bibtex`.

        Returns
        -------
        str
        """
        paragraph = Paragraph(self)
        return paragraph.latex if latex else paragraph.text

    def bibtex(self, *others: "Citable") -> str:
        """The references that `methods` cites, as BibTeX entries.

        A source has the same key and the same entry in every result.

        Parameters
        ----------
        *others
            Further results in the same paper. Each source is then listed once, as BibTeX requires.

        Returns
        -------
        str
        """
        if not all(isinstance(other, Citable) for other in others):
            raise InputError("Give each further result on its own, as in bibtex(ranking, table).")
        return "\n".join(f"{source.bibtex}\n" for source in Paragraph(self, *others).sources)


class Typesettable(Printable, Citable):
    """A result that can be set as LaTeX, Markdown or HTML. Names stay text in each."""

    @abstractmethod
    def _grids(self) -> dict[str, Grid]:
        """The main table, and any that follow it, each under its heading."""

    def _sentences(self) -> list[str]:
        """The verdict, and how it was reached. A result that has none keeps its footnote."""
        return []

    def to_latex(
        self,
        *,
        caption: str | None = None,
        label: str | None = None,
        width: float | None = None,
        sd: bool = True,
        percent: bool = False,
        transpose: bool = False,
        note: bool | str = True,
        split: bool | int = True,
        escape: bool = True,
    ) -> str:
        r"""The table and a short footnote, for a document that loads booktabs.

        Parameters
        ----------
        caption : str, optional
            With a caption or a label, the table is placed in a float.
        label : str, optional
            For `\ref`.
        width : float, optional
            The width to fit, in inches; 6.5 by default. If you give more than 4, the float is a
            `table*`, which spans a page of two columns.
        sd : bool
            Whether to show each mean's standard deviation.
        percent : bool
            Whether to multiply the scores by 100.
        transpose : bool
            Whether to swap rows and columns, so that a significance table has a row per model.
        note : bool or str
            False leaves out the footnote, and a string replaces it.
        split : bool or int
            Whether a table that does not fit even in small type is cut into equal parts; or the
            most columns of values in a part.
        escape : bool
            False passes your names, caption and note on as LaTeX, such as `$k$-NN`.

        Returns
        -------
        str
        """
        grids = self._main_grids()
        if not sd:
            grids = [grid.with_cells(lambda cell: replace(cell, spread="")) for grid in grids]
        if percent:
            grids = [grid.in_percent() for grid in grids]
        if transpose:
            grids = [grid.transposed() for grid in grids]
        options: dict[str, Any] = {"width": width, "split": split, "escape": escape, "note": note}
        return latex.to_latex(*grids, caption=caption, label=label, **options)

    def to_markdown(self) -> str:
        """A pipe table and its footnote.

        Returns
        -------
        str
        """
        return "\n".join(map(formats.to_markdown, self._main_grids()))

    def to_html(self) -> str:
        """An HTML fragment with any verdict, and the tables. A notebook shows the same.

        Returns
        -------
        str
        """
        lead, *paragraphs = self._sentences() or [""]
        return html.to_html(*self._grids_below_verdict().values(), lead=lead, paragraphs=paragraphs)

    def _repr_html_(self) -> str:
        return self.to_html()

    def _main_grids(self) -> list[Grid]:
        return [grid for heading, grid in self._grids().items() if heading != "Pairs"]

    def _grids_below_verdict(self) -> dict[str, Grid]:
        if not self._sentences():
            return self._grids()
        return {name: replace(grid, summary=(), notes=()) for name, grid in self._grids().items()}


def plain(value: Any) -> Any:
    """NaN and infinity become None, a Series a dict by name, and a DataFrame a list of rows."""
    if value is pd.NA:
        return None
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return plain(vars(value)) if dataclasses.is_dataclass(value) else value


def attributes(result: object, *names: str) -> dict[str, Any]:
    return {name: plain(getattr(result, name)) for name in names}


def check_plot_options(
    kind: str, pair: object, rope: float, *, for_pair: Sequence[str], for_rope: str
) -> None:
    """Refuse an option that this kind of plot would ignore."""
    if pair is not None and kind not in for_pair:
        raise InputError(
            f'`kind="{kind}"` shows all models. For one `pair=`, use {listed(for_pair, last="or")}.'
        )
    if rope and kind != for_rope:
        raise InputError(f'`kind="{kind}"` takes no `rope=`; `kind="{for_rope}"` does.')
