"""Every metric that has a name."""

import math
import re

from modelcmp.metrics import confusion, losses, multilabel, ranking, scorers
from modelcmp.metrics.calibration import CalibrationError
from modelcmp.metrics.confusion import (
    Averaged,
    CountFormula,
    LikelihoodRatio,
    OfNegativeClass,
    PerRow,
)
from modelcmp.metrics.costs import expected_cost
from modelcmp.metrics.formula import (
    BINARY,
    CLASSIFICATION,
    MULTILABEL,
    NUMERIC,
    SINGLE_LABEL,
    Formula,
    MeanFormula,
    RowScores,
)
from modelcmp.metrics.ranking import AveragedAuc, RankFormula

_NOT_NEGATIVE = (0.0, math.inf)
_AVERAGES = ("macro", "micro", "weighted", "samples")
_AVERAGED = re.compile(
    rf"(?P<share>precision|recall|jaccard|f(?P<beta>[1-9]\d*|\d+\.\d+))"
    rf"(?:_(?P<average>{'|'.join(_AVERAGES)}))?"
)
_PINBALL = re.compile(r"pinball(?:_(?P<quantile>0\.\d*[1-9]\d*))?")


def _loss(
    per_row: RowScores,
    kinds: tuple[str, ...],
    response: str = "predict",
    bounds: tuple[float, float] = (0.0, 1.0),
) -> Formula:
    return MeanFormula(
        per_row=per_row, kinds=kinds, response=response, bounds=bounds, higher_is_better=False
    )


FORMULAS: dict[str, Formula] = {
    "accuracy": CountFormula(
        of_counts=confusion.accuracy, per_row=confusion.is_right, kinds=CLASSIFICATION
    ),
    "error": CountFormula(
        of_counts=confusion.error,
        per_row=confusion.is_wrong,
        kinds=CLASSIFICATION,
        higher_is_better=False,
    ),
    "balanced_accuracy": CountFormula(of_counts=confusion.balanced_accuracy, kinds=SINGLE_LABEL),
    "f1_of_macro": CountFormula(of_counts=confusion.f1_of_macro, kinds=CLASSIFICATION),
    "mcc": CountFormula(of_counts=confusion.matthews, kinds=SINGLE_LABEL, bounds=(-1.0, 1.0)),
    "specificity": CountFormula(
        of_counts=OfNegativeClass("recall"), kinds=BINARY, uses_positive_class=True
    ),
    "npv": CountFormula(
        of_counts=OfNegativeClass("precision"), kinds=BINARY, uses_positive_class=True
    ),
    "positive_likelihood_ratio": CountFormula(
        of_counts=LikelihoodRatio(1), kinds=BINARY, uses_scored_class=True, bounds=_NOT_NEGATIVE
    ),
    "negative_likelihood_ratio": CountFormula(
        of_counts=LikelihoodRatio(0),
        kinds=BINARY,
        uses_scored_class=True,
        bounds=_NOT_NEGATIVE,
        higher_is_better=False,
    ),
    "log_loss": _loss(losses.log_losses, SINGLE_LABEL, "predict_proba", _NOT_NEGATIVE),
    "brier": _loss(losses.brier_scores, SINGLE_LABEL, "predict_proba", (0.0, 2.0)),
    "ece": CalibrationError(kinds=BINARY, response="predict_proba", higher_is_better=False),
    "roc_auc": RankFormula(of_levels=ranking.auc, kinds=(*BINARY, *MULTILABEL)),
    "roc_auc_ovr": RankFormula(
        of_levels=ranking.auc, kinds=CLASSIFICATION, response="predict_proba"
    ),
    "roc_auc_ovr_weighted": AveragedAuc(by_pairs=False, by_size=True, kinds=CLASSIFICATION),
    "roc_auc_ovo": AveragedAuc(by_pairs=True, by_size=False, kinds=CLASSIFICATION),
    "roc_auc_ovo_weighted": AveragedAuc(by_pairs=True, by_size=True, kinds=CLASSIFICATION),
    "one_minus_auc": RankFormula(
        of_levels=ranking.one_minus_auc, kinds=(*BINARY, *MULTILABEL), higher_is_better=False
    ),
    "average_precision": RankFormula(
        of_levels=ranking.average_precision, kinds=CLASSIFICATION, uses_positive_class=True
    ),
    "break_even_point": RankFormula(
        of_levels=ranking.break_even, kinds=BINARY, uses_scored_class=True
    ),
    "expected_cost": RankFormula(
        of_levels=expected_cost, kinds=BINARY, bounds=(0.0, 0.25), higher_is_better=False
    ),
    "mse": _loss(losses.squared_errors, NUMERIC, bounds=_NOT_NEGATIVE),
    "mae": _loss(losses.absolute_errors, NUMERIC, bounds=_NOT_NEGATIVE),
    "mape": _loss(losses.percentage_errors, NUMERIC, bounds=_NOT_NEGATIVE),
    "smape": _loss(losses.symmetric_percentage_errors, NUMERIC, bounds=(0.0, 2.0)),
    "rmse": losses.RootMeanSquare(kinds=NUMERIC, bounds=_NOT_NEGATIVE, higher_is_better=False),
    "r2": losses.RSquared(kinds=NUMERIC, bounds=(-math.inf, 1.0)),
    "hamming_loss": _loss(multilabel.hamming_losses, CLASSIFICATION),
    "one_error": _loss(multilabel.top_label_errors, MULTILABEL, "decision_function"),
    "coverage": _loss(multilabel.coverages, MULTILABEL, "decision_function", (-1.0, math.inf)),
    "ranking_loss": _loss(multilabel.ranking_losses, MULTILABEL, "decision_function"),
    "label_average_precision": MeanFormula(
        per_row=multilabel.label_precisions, kinds=MULTILABEL, response="decision_function"
    ),
}

_SYNONYMS = {
    "auc": "roc_auc",
    "brier_score": "brier",
    "error_rate": "error",
    "matthews_corrcoef": "mcc",
    "mean_absolute_error": "mae",
    "mean_squared_error": "mse",
    "ppv": "precision",
    "pr_auc": "average_precision",
    "root_mean_squared_error": "rmse",
    "sensitivity": "recall",
}


def find_formula(name: str) -> Formula | None:
    """The formula of one of our names, or else of scikit-learn's (without `neg_`)."""
    name = _SYNONYMS.get(name, name)
    if match := _PINBALL.fullmatch(name):
        return _loss(losses.Pinball(float(match["quantile"] or 0.5)), NUMERIC, bounds=_NOT_NEGATIVE)
    if match := _AVERAGED.fullmatch(name):
        share = "f" if match["beta"] else match["share"]
        return _averaged(Averaged(share, match["average"] or "binary", float(match["beta"] or 1)))
    return FORMULAS.get(name) or scorers.named_formula(name)


def as_fingerprinted(formula: Formula | None) -> Formula | None:
    """Saved runs know the averaged AUCs as scikit-learn's scorers, which give the same values."""
    if not isinstance(formula, AveragedAuc):
        return formula
    return scorers.named_formula(next(name for name in FORMULAS if FORMULAS[name] == formula))


def _averaged(share: Averaged) -> Formula:
    if share.average == "samples":
        return MeanFormula(per_row=PerRow(share), kinds=MULTILABEL)
    if share.average == "binary":
        return CountFormula(of_counts=share, kinds=BINARY, uses_positive_class=True)
    return CountFormula(of_counts=share, kinds=CLASSIFICATION)


def metric_names() -> list[str]:
    """Every name, with F2 standing for any Fβ, and 0.9 for any quantile."""
    f2 = ["f2", *(f"f2_{average}" for average in _AVERAGES)]
    return sorted({*FORMULAS, *_SYNONYMS, *scorers.scorer_names(), *f2, "pinball", "pinball_0.9"})
