"""`Posterior`: what a Bayesian test says of two models."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from modelcmp.analysis.methods.records import Pair
from modelcmp.analysis.methods.references import Method
from modelcmp.analysis.output.base import Citable, Cite
from modelcmp.stats.bayesian import BayesResult
from modelcmp.stats.ties import Floats
from modelcmp.wording import Printable, one_line, probability_text

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes

_TUTORIAL = ("Benavoli et al. 2017",)
CORRELATED_T = Method(name="correlated-t", title="Bayesian correlated t-test", references=_TUTORIAL)
HALF_SAMPLE_T = Method(
    name="half-sample-t",
    title="Bayesian t-test",
    references=(*_TUTORIAL, "Nadeau and Bengio 2003"),
    own_steps="The posterior has the scale and degrees of freedom of the half-sample t-test, "
    "which is modelcmp's own variant of the published tests.",
)
SIGNED_RANK = Method(name="signed-rank", title="Bayesian signed-rank test", references=_TUTORIAL)
SIGN = Method(name="sign", title="Bayesian sign test", references=_TUTORIAL)
HIERARCHICAL = Method(
    name="hierarchical", title="Bayesian hierarchical test", references=("Corani et al. 2017",)
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Posterior(Printable, Citable, BayesResult):
    """A Bayesian comparison of two models. Print it for a sentence.

    Attributes
    ----------
    p_greater, p_equivalent, p_less : float
        The probabilities that first minus second lies above, inside and below ±`rope`, whether
        or not higher is better.
    pair : tuple of str
        The first and the second model.
    estimate, scale, df : float
        On one dataset, the posterior's Student t distribution.
    draws : numpy.ndarray or None
        Over datasets, each draw's probabilities of less, equivalent and greater.
    """

    pair: Pair
    metric: str
    higher_is_better: bool
    method: Method
    estimate: float = math.nan
    scale: float = math.nan
    df: float = math.nan
    draws: Floats | None = None

    def plot(
        self, *, ax: "Axes | None" = None, width: float | None = None, caption: bool | str = True
    ) -> "Axes":
        """Draw the posterior's density or, over datasets, its draws in a triangle.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Axes to draw on, in place of a new figure.
        width : float, optional
            The width of the new figure, in inches.
        caption : bool or str
            A string is written below the plot, which has no caption of its own.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from modelcmp.plots.canvas import Canvas
        from modelcmp.plots.charts import draw_posterior, draw_simplex

        above, below = self._better_if_greater
        labels = (f"{below} better", "practically equivalent", f"{above} better")
        outcomes = list(zip(labels, (self.p_less, self.p_equivalent, self.p_greater), strict=True))
        canvas = Canvas(ax, width, caption)
        if self.draws is not None:
            return draw_simplex(self.draws, outcomes, canvas)
        xlabel = f"Difference in {self.metric}, {' − '.join(self.pair)}"
        student = (self.df, self.estimate, self.scale)
        return draw_posterior(student, outcomes, canvas, rope=self.rope, xlabel=xlabel)

    def __str__(self) -> str:
        above, below = self._better_if_greater
        by = f" by more than {self.rope:g}" if self.rope else ""
        claims = [
            (self.p_greater, f"{above} is better{by}"),
            (self.p_less, f"{below} is better{by}"),
        ]
        if self.rope or self.p_equivalent:
            claims.append((self.p_equivalent, "they are practically equivalent"))
        clauses = [f"{claim}, {probability_text(p)}" for p, claim in sorted(claims, reverse=True)]
        subject = f"{self.method.title} of {' and '.join(self.pair)} in {self.metric}"
        return one_line(f"{subject}: {'; '.join(clauses)}.")

    @property
    def _better_if_greater(self) -> Pair:
        first, second = self.pair
        return (first, second) if self.higher_is_better else (second, first)

    def _write_methods(self, cite: Cite) -> Iterator[str]:
        yield (
            f"We compared {' and '.join(self.pair)} by {self.metric} with the {self.method.title}"
            f"{cite(self.method)}, with a region of practical equivalence of ±{self.rope:g}."
        )
