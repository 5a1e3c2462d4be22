"""The significance table, ready to be typeset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from modelcmp.analysis.methods.records import Method
from modelcmp.analysis.verdicts.plain import attributes
from modelcmp.analysis.verdicts.typesetting import Typesettable
from modelcmp.design import Design
from modelcmp.tables import formats, markup
from modelcmp.tables.grid import Grid


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Table(Typesettable):
    """Datasets by models, with significance marks. Names stay text in every format.

    Attributes
    ----------
    cells : pandas.DataFrame
        The numbers behind it, a row per cell: `dataset`, `model`, `metric`, `mean`, `sd`, `best`,
        the `reference` that it was tested against, the `test`, `adjusted_pvalue`, and `mark`
        (`"better"`, `"worse"` or empty). `confirmed` and `confirming_pvalue` say what the
        half-sample t-test made of a mark, and are empty where nothing was checked.
    methods : tuple
        The record of each test that was run: its `name`, `title` and `references`.
    designs : dict
        The resampling, as it turned out on each dataset that has scores of two models or more.
    grid
        The cells as they are shown.

    Examples
    --------
    >>> from modelcmp import significance_table
    >>> errors = pd.DataFrame({"new": [0.1, 0.2], "old": [0.3, 0.1]}, index=["iris", "wine"])
    >>> table = significance_table(errors, higher_is_better=False)
    >>> table.cells["best"].tolist()
    [True, False, False, True]
    >>> print(table.to_latex(caption="Errors", label="tab:errors").splitlines()[2])
    \\caption{Errors}
    """

    cells: pd.DataFrame
    methods: tuple[Method, ...]
    designs: Mapping[str, Design]
    grid: Grid

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences of the footnote."""
        return self.grid.notes

    def to_html(self) -> str:
        """An HTML fragment.

        Returns
        -------
        str
        """
        return markup.to_html(self.grid)

    def to_csv(self) -> str:
        """The table as shown, for a spreadsheet. For the plain numbers, see `cells`.

        Returns
        -------
        str
        """
        return formats.to_csv(self.grid)

    def to_frame(self) -> pd.DataFrame:
        """The cells as text, a row per dataset and then the summary rows.

        There is a column per model or, with several metrics, per metric and model.

        Returns
        -------
        pandas.DataFrame
        """
        rows, columns = self.grid.rows, pd.Index(self.grid.header[1:])
        if metrics := [title for title, count in self.grid.spans for _ in range(count)]:
            columns = pd.MultiIndex.from_arrays([metrics, columns], names=["metric", "model"])
        return pd.DataFrame(
            [[formats.cell_text(cell) for cell in row[1:]] for row in rows],
            index=pd.Index([row[0].text for row in rows], name="dataset"),
            columns=columns,
        )

    def to_dict(self) -> dict[str, Any]:
        """The cells and the notes as plain values, fit for strict JSON.

        Returns
        -------
        dict
        """
        return attributes(self, "cells", "notes")

    def __str__(self) -> str:
        return formats.to_text(self.grid)

    def _grids(self) -> list[Grid]:
        return [self.grid]

    def _repr_html_(self) -> str:
        return self.to_html()
