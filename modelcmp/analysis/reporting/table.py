"""The significance table, ready to be typeset."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from modelcmp.analysis.methods.records import Method
from modelcmp.analysis.verdicts.plain import attributes
from modelcmp.tables import formats, latex, markup
from modelcmp.tables.grid import Grid
from modelcmp.wording import Printable


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Table(Printable):
    """Datasets by models, with significance marks. Names stay text in every format.

    Attributes:
        cells: The numbers behind it, a row per cell: `dataset`, `model`, `metric`, `mean`, `sd`,
            `best`, the `reference` that it was tested against, the `test`, `adjusted_pvalue`, and
            `mark` (`"better"`, `"worse"` or empty).
    """

    cells: pd.DataFrame
    methods: tuple[Method, ...]
    grid: Grid

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences of the footnote."""
        return self.grid.notes

    def to_latex(self) -> str:
        """A table for a document that loads booktabs."""
        return latex.to_latex(self.grid)

    def to_markdown(self) -> str:
        """A pipe table and its footnote."""
        return formats.to_markdown(self.grid)

    def to_html(self) -> str:
        """An HTML fragment."""
        return markup.to_html(self.grid)

    def to_csv(self) -> str:
        """The table as shown, for a spreadsheet. For the plain numbers, see `cells`."""
        return formats.to_csv(self.grid)

    def to_frame(self) -> pd.DataFrame:
        """The cells as text, a row per dataset and a column per model, then the summary rows."""
        rows = self.grid.rows
        return pd.DataFrame(
            [[formats.cell_text(cell) for cell in row[1:]] for row in rows],
            index=pd.Index([row[0].text for row in rows], name="dataset"),
            columns=self.grid.header[1:],
        )

    def to_dict(self) -> dict[str, Any]:
        """The cells and the notes as plain values, fit for strict JSON."""
        return attributes(self, "cells", "notes")

    def __str__(self) -> str:
        return formats.to_text(self.grid)

    def _repr_html_(self) -> str:
        return self.to_html()
