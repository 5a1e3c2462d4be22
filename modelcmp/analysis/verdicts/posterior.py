"""Bayesian results for one pair of models, labelled with the models' names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from modelcmp.analysis.methods.rules import Pair
from modelcmp.errors import InputError, check_choice
from modelcmp.stats.bayesian import BayesDrawsResult, BayesResult, BayesStudentResult
from modelcmp.wording import listed

if TYPE_CHECKING:
    from modelcmp.plots.style import Axes


def choose_pair(pair: Sequence[str] | None, models: Sequence[str], control: str | None) -> Pair:
    """The given pair, checked; or the only two models, in the order given but a control second."""
    if pair is None and len(models) == 2:
        return (models[1], models[0]) if control == models[0] else (models[0], models[1])
    if pair is None or isinstance(pair, str) or len(set(pair)) != 2 or len(pair) != 2:
        raise InputError(f"Name two different models, as in `pair={tuple(models[:2])!r}`.")
    first, second = map(str, pair)
    for name in (first, second):
        check_choice("pair", name, models)
    return first, second


def check_plot_options(
    kind: str, pair: Pair | None, rope: float, *, for_pair: Sequence[str], for_rope: str
) -> None:
    """Refuse an option that this kind of plot would ignore."""
    if pair is not None and kind not in for_pair:
        raise InputError(
            f'`kind="{kind}"` shows all models. For one `pair=`, use {listed(for_pair, last="or")}.'
        )
    if rope and kind != for_rope:
        raise InputError(f'`kind="{kind}"` takes no `rope=`; `kind="{for_rope}"` does.')


def plot_posterior(
    result: BayesStudentResult, pair: Pair, metric: str, higher_is_better: bool, ax: "Axes | None"
) -> "Axes":
    from modelcmp.plots.posterior import draw_posterior

    return draw_posterior(
        estimate=result.estimate,
        scale=result.scale,
        df=result.df,
        rope=result.rope,
        probabilities=_probabilities(result),
        labels=_labels(pair, higher_is_better),
        xlabel=f"Difference in {metric}, {pair[0]} − {pair[1]}",
        ax=ax,
    )


def plot_simplex(
    result: BayesDrawsResult, pair: Pair, higher_is_better: bool, ax: "Axes | None"
) -> "Axes":
    from modelcmp.plots.posterior import draw_simplex

    labels = _labels(pair, higher_is_better)
    return draw_simplex(result.draws, probabilities=_probabilities(result), labels=labels, ax=ax)


def _probabilities(result: BayesResult) -> tuple[float, float, float]:
    return result.p_less, result.p_equivalent, result.p_greater


def _labels(pair: Pair, higher_is_better: bool) -> tuple[str, str, str]:
    above, below = pair if higher_is_better else pair[::-1]
    return f"{below} better", "practically equivalent", f"{above} better"
