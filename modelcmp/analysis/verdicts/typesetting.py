"""Results as tables for a paper."""

from abc import ABC, abstractmethod

from modelcmp.tables import formats, latex
from modelcmp.tables.grid import Grid
from modelcmp.wording import Printable


class Typesettable(Printable, ABC):
    """A result that can be set as LaTeX or Markdown. Names stay text in both."""

    @abstractmethod
    def _grids(self) -> list[Grid]:
        """The main table, and any that follow it."""

    def to_latex(
        self,
        *,
        caption: str | None = None,
        label: str | None = None,
        sd: bool = True,
        split: bool | int = True,
        escape: bool = True,
    ) -> str:
        """The table and its footnote, for a document that loads booktabs.

        Parameters
        ----------
        caption : str, optional
            With a caption or a label, the table stands in a `table` float.
        label : str, optional
            For `\\ref`.
        sd : bool
            Whether to show each mean's standard deviation.
        split : bool or int
            Whether a table that is too large for a page is cut into several; or the number of
            columns in each part.
        escape : bool
            False passes your names and caption on as LaTeX, such as `$k$-NN`.

        Returns
        -------
        str
        """
        return latex.to_latex(
            *self._grids(), caption=caption, label=label, sd=sd, split=split, escape=escape
        )

    def to_markdown(self) -> str:
        """A pipe table and its footnote.

        Returns
        -------
        str
        """
        return "\n".join(map(formats.to_markdown, self._grids()))
