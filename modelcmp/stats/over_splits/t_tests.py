"""t-tests on flat lists of scores."""

import math

from numpy.typing import ArrayLike

from modelcmp.errors import InputError
from modelcmp.stats.moments import clean_deviation, clean_mean
from modelcmp.stats.result import Alternative
from modelcmp.stats.score_arrays import Gaps, as_flat, paired_gaps
from modelcmp.stats.student import StudentResult, student_test
from modelcmp.stats.ties import Floats, denoised, differences, tolerance


def one_sample_t(
    scores: ArrayLike, mu0: float, *, alternative: Alternative = "two-sided"
) -> StudentResult:
    """Test whether the mean of independent scores is `mu0`.

    t = (mean − mu0) / √(S²/n), with n − 1 degrees of freedom. The estimate is the mean.

    Raises:
        ZeroVarianceError: If the scores are constant and differ from `mu0`.
    """
    values = as_flat(scores, "scores")
    if not math.isfinite(mu0):
        raise InputError(f"`mu0=` must be a finite number; got {mu0!r}.")
    differs = clean_mean(differences(values, mu0), tolerance(values, mu0)) != 0
    return student_test(
        values.mean() if differs else mu0,
        _standard_error(values),
        df=len(values) - 1,
        alternative=alternative,
        null=mu0,
    )


def paired_t(
    a: ArrayLike, b: ArrayLike, *, alternative: Alternative = "two-sided"
) -> StudentResult:
    """Test the mean of `a - b` over independent pairs.

    t = d̄ / √(S²/J), with J − 1 degrees of freedom. Folds of a cross-validation share training
    rows, so on those this test overstates the evidence: use `corrected_t`.

    Raises:
        ZeroVarianceError: If the difference is constant and not zero.
    """
    return corrected_t(a, b, test_train_ratio=0, alternative=alternative)


def corrected_t(
    a: ArrayLike, b: ArrayLike, *, test_train_ratio: float, alternative: Alternative = "two-sided"
) -> StudentResult:
    """Test the mean of `a - b` over splits whose training sets overlap.

    t = d̄ / √((1/J + n_test/n_train) S²), with J − 1 degrees of freedom (Nadeau and Bengio 2003;
    Bouckaert and Frank 2004).

    Args:
        a: The first model's score on each split.
        b: The second model's, on the same splits.
        test_train_ratio: Test rows over training rows; 1/(k − 1) for k-fold.
        alternative: "greater" means that `a - b` is above zero.

    Raises:
        ZeroVarianceError: If the difference is constant and not zero.

    Examples:
        >>> a, b = [0.91, 0.88, 0.93, 0.90, 0.92], [0.89, 0.88, 0.90, 0.86, 0.91]
        >>> round(corrected_t(a, b, test_train_ratio=1 / 4).pvalue, 3)
        0.132
    """
    gaps = paired_gaps(a, b)
    return student_test(
        clean_mean(*gaps),
        corrected_standard_error(gaps, test_train_ratio),
        df=len(gaps.values) - 1,
        alternative=alternative,
    )


def corrected_standard_error(gaps: Gaps, test_train_ratio: float) -> float:
    """The denominator of `corrected_t`."""
    if not 0 <= test_train_ratio < math.inf:
        raise InputError(
            "`test_train_ratio=` must be test rows over training rows, such as 1/9 for 10 folds; "
            f"got {test_train_ratio!r}."
        )
    return clean_deviation(*gaps) * math.sqrt(1 / len(gaps.values) + test_train_ratio)


def welch_t(a: ArrayLike, b: ArrayLike, *, alternative: Alternative = "two-sided") -> StudentResult:
    """Test the difference between the means of two independent sets of runs.

    t = (ā − b̄) / √(S²ₐ/nₐ + S²ᵦ/nᵦ), with Satterthwaite's degrees of freedom (Welch 1947).

    Raises:
        ZeroVarianceError: If both sets are constant and differ.
    """
    first, second = as_flat(a, "a"), as_flat(b, "b")
    noise = tolerance(abs(first).mean(), abs(second).mean())
    estimate = float(denoised(first.mean() - second.mean(), noise))
    errors = _standard_error(first), _standard_error(second)
    total = math.hypot(*errors)
    df: float = len(first) + len(second) - 2
    if total > 0:
        share_a, share_b = ((error / total) ** 2 for error in errors)
        df = 1 / (share_a**2 / (len(first) - 1) + share_b**2 / (len(second) - 1))
    return student_test(estimate, total, df=df, alternative=alternative)


def _standard_error(scores: Floats) -> float:
    return clean_deviation(scores, tolerance(scores, 0)) / math.sqrt(len(scores))
