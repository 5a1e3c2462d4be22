"""The adjusted t-test on one test set, from each independent unit's influence on the scores."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, sparse

from modelcmp.analysis.methods.records import Evidence, Outcome, TestOptions, pair_positions
from modelcmp.errors import NoTestError, UndefinedMetricError
from modelcmp.interval import Interval
from modelcmp.stats.one_test_set import resampling
from modelcmp.stats.one_test_set.adjusted import Adjusted, pair_moments
from modelcmp.stats.one_test_set.serial import long_run_deviation, most_cosines
from modelcmp.stats.student import student_test
from modelcmp.stats.ties import RELATIVE_TOLERANCE, Floats, denoised, differences
from modelcmp.wording import counted

if TYPE_CHECKING:  # it brings scikit-learn, which scores made elsewhere never need
    from modelcmp.analysis.data.one_test_set import TestSet

Array = NDArray[Any]
Positions = NDArray[np.intp]

# Each unit is left out in turn if there are no more than this many, and this many units × outputs.
_MOST_LEFT_OUT, _MOST_JACKKNIFE_WORK = 300, 1_000_000
_N_BLOCKS = 100
# From this many rows, scikit-learn's metrics are scored on random blocks instead of resamples.
_MANY_ROWS = 50_000
# A block must be large enough, in each class, to behave like a small test set.
_FEWEST_UNITS_PER_BLOCK = 20
_RARE_CLASS = 40

SHORT_SERIES = (
    "The series is too short for its autocorrelation, so there is no p-value.",
    "Use a longer one, or several independent series as `groups=`.",
)
_ONE_UNIT = (
    "One row or group holds all of a class or of the weight, so there is no p-value.",
    "Use a larger test set.",
)
_SINGLE_ROW = (
    "The metric is determined by a single row, so no test applies.",
    "Use one that averages over rows.",
)


class _Parts(NamedTuple):
    """Each unit's influence on each model's score."""

    # A row per model, whose sum of squares is its variance; so too for any sum of rows.
    values: Floats
    # What gave them, if it was not the metric's own formula.
    source: str = ""
    # Resamples show the skewness of the estimate, which is that of its parts times their root.
    skew_factor: float = 1.0


class Influence:
    """How the models' scores on one test set would vary from one such test set to the next."""

    def __init__(self, data: "TestSet", options: TestOptions) -> None:
        self.data = data if data.weights.all() else data.take(np.flatnonzero(data.weights))
        self.options = options
        self._scores = np.array(list(self.data.means.values()))

    @property
    def _pairs(self) -> tuple[Positions, ...]:
        return pair_positions(self.data.models, self.options.control)

    @cached_property
    def pairs(self) -> Adjusted:
        return self.adjust(self._differences, self.allowances(*self._pairs))

    @cached_property
    def _differences(self) -> tuple[Floats, ...]:
        """Each pair's difference, and its `spread`."""
        (first, second), scores, parts = self._pairs, self._scores, self.parts.values
        if self.data.is_mean:
            # A huge score that the models share would swamp their differences.
            rows = self.data.row_scores.T
            shared = np.take_along_axis(rows, np.abs(rows).argmin(axis=0)[None], axis=0)
            own = denoised(rows - shared, RELATIVE_TOLERANCE * abs(shared))
            scores, parts = self._of_means(own)
        return differences(scores[first], scores[second]), *self.spread(parts, first, second)

    def allowances(self, first: Positions, second: Positions) -> Floats:
        """Four rows, with a column per pair: the `steps` and the `biases` of `Adjusted.of`."""
        steps = np.broadcast_to(self._pair_steps(first, second), (2, len(first)))
        return np.vstack([steps, self._biases[first], self._biases[second]])

    def adjust(self, moments: tuple[Floats, ...], allowances: Floats) -> Adjusted:
        """The tests of pairs, given their differences and `spread`, and their `allowances`."""
        skewness = self.data.overall_skewness if self._effects is None else 0.0
        return Adjusted.of(
            *moments,
            steps=allowances[:2],
            biases=allowances[2:],
            share_at_zero=self._share_at_zero,
            n_scores=None if self.data.has_labels else self.data.effective_units,
            known_skewness=skewness / math.sqrt(self.data.effective_units),
            span=self.data.bounds[1] - self.data.bounds[0],
        )

    @cached_property
    def alone(self) -> Adjusted:
        """The tests of each model's own score."""
        parts, models = self.parts.values, np.arange(len(self._scores))
        with_zero = np.vstack([parts, np.zeros(parts.shape[1])])
        errors, skews, df = self.spread(with_zero, models, np.full_like(models, len(models)))
        moments, biases = (self._scores, errors, skews, df), [self._biases, 0 * self._biases]
        if (effects := self._effects) is None:
            return Adjusted.of(*moments, biases=biases, n_scores=self.data.effective_units)
        steps = np.array([-effects.min(axis=(1, 2)), effects.max(axis=(1, 2))]).clip(0)
        steps *= self._rows_per_step(np.where(errors > 0, math.inf, 0))
        return Adjusted.of(*moments, biases=biases, steps=steps)

    def adjusted_t(self) -> Evidence:
        title = "adjusted t-test"
        if self.data.sampling_unit == "group":
            title += f" over {counted(self.data.n_units, 'group')}"
        if self.parts.source:
            title += f" (standard errors from {self.parts.source})"
        return Evidence(
            outcomes=self.outcomes(self.pairs),
            interval_of=self.interval_of,
            title=title,
            skewness=self.pairs.signed_skewness,
        )

    def plain_t(self) -> Evidence:
        """The paired t-test; with tasks, the stratified one."""
        estimates, errors, _, df = self._differences
        outcomes = self.outcomes(Adjusted.of(estimates, errors, 0 * errors, df))
        return Evidence(outcomes=outcomes, interval_of=partial(self.interval_of, is_plain=True))

    def interval_of(self, model: str, level: float, *, is_plain: bool = False) -> Interval:
        alone = self.alone.plain() if is_plain else self.alone
        return Interval(*alone.intervals(level)[self.data.models.index(model)].tolist())

    def outcomes(self, pairs: Adjusted) -> Sequence[Outcome]:
        results = pairs.results(self.options.alternative)
        is_regular = pairs.above.error + pairs.above.step + pairs.below.step > 0
        if is_regular.all():
            return results
        return [
            results[place] if is_regular[place] else self.without_variance(pairs.take(place))
            for place in range(len(results))
        ]

    def without_variance(self, pair: Adjusted) -> Outcome:
        if np.isnan(pair.above.error):
            return NoTestError(*SHORT_SERIES)
        if pair.estimates != 0:
            return None
        return student_test(0, 0, df=float(pair.above.df), alternative=self.options.alternative)

    def spread(self, parts: Floats, first: Positions, second: Positions) -> tuple[Floats, ...]:
        """Each difference's standard error, its skew, and their degrees of freedom."""
        errors, skews = pair_moments(parts, first, second)
        df = np.full(len(first), min(self._df, parts.shape[1] - 1.0))
        if self.data.rows.ordered:
            most = min(most_cosines(self.data.n_units), max(parts.shape[1] // 2, 2))
            for pair in np.flatnonzero(errors):
                gaps = parts[first[pair]] - parts[second[pair]]
                deviation, n_terms = long_run_deviation(gaps, most=most)
                inflation = deviation * math.sqrt(parts.shape[1]) / errors[pair]
                errors[pair] *= inflation
                skews[pair] *= inflation**2
                df[pair] = min(df[pair], n_terms)
        elif self.data.tasks is not None:
            df = self._df_of_tasks(parts, first, second)
        return errors, skews * self.parts.skew_factor, df

    @cached_property
    def parts(self) -> _Parts:
        if self.data.computes("max_error"):
            raise NoTestError(*_SINGLE_ROW)
        if self.data.n_units < 2 or self._df == 0:
            raise NoTestError(*_ONE_UNIT)
        parts = self._by_best_method()
        if not np.isfinite(parts.values).all():
            raise NoTestError(*_ONE_UNIT)
        return parts

    def _by_best_method(self) -> _Parts:
        data = self.data
        if data.is_mean:
            return _Parts(self._of_means(data.row_scores.T)[1])
        if self._gradients is not None:
            work = data.n_units * max(output.size for output in data.outputs.values())
            is_small = data.n_units <= _MOST_LEFT_OUT and work <= _MOST_JACKKNIFE_WORK
            # The break-even point depends on a quantile, for which the jackknife is inconsistent.
            if is_small and not data.computes("break_even_point"):
                return _Parts(self._jackknife(data.units))
            return _Parts(self._by_unit(self._gradients[:, : len(data.rows)] * data.weights))
        if n_blocks := self._n_sections:
            return _Parts(self._sections(n_blocks), counted(n_blocks, "block"))
        if data.rows.ordered:
            n_blocks = min(2 * most_cosines(data.n_units) + 2, _N_BLOCKS)
            return _Parts(self._jackknife(self._blocks(n_blocks)), "a block jackknife")
        # The jackknife of a metric such as a median needs large units.
        if data.n_units <= min(math.sqrt(len(data.rows)), _MOST_LEFT_OUT):
            return _Parts(self._jackknife(data.units), "the jackknife")
        draws = self._bootstrap()
        return _Parts(draws, counted(draws.shape[1], "bootstrap resample"), draws.shape[1] ** 0.5)

    def _of_means(self, rows: Floats) -> tuple[Floats, Floats]:
        shares = self.data.weights / self.data.weights.sum()
        means = rows @ shares
        if self.data.tasks is not None:
            return means, self._within_tasks(rows, shares, self.data.tasks)
        centred = denoised(rows - means[:, None], RELATIVE_TOLERANCE * np.abs(means)[:, None])
        return means, self._by_unit(centred * shares)

    def _within_tasks(self, rows: Floats, shares: Floats, tasks: Positions) -> Floats:
        """The tasks are fixed, so only the spread within each adds to the variance."""
        units, totals = self.data.units, np.bincount(tasks, shares)[tasks]
        cells = pd.factorize(units * (tasks.max() + 1) + tasks)[0]
        leverage = np.bincount(cells, shares)[cells] / totals
        if (leverage > 1 - 1e-9).any():
            raise NoTestError(
                "A task has only one item or group, so its variance is unknown and there is no "
                "p-value.",
                "Join it with another task, or leave it out.",
            )
        means = np.array([np.bincount(tasks, row * shares)[tasks] / totals for row in rows])
        centred = denoised(rows - means, RELATIVE_TOLERANCE * np.abs(means))
        parts = centred * shares / np.sqrt(1 - leverage)
        return np.array([np.bincount(units, row) for row in parts])

    def _df_of_tasks(self, parts: Floats, first: Positions, second: Positions) -> Floats:
        """Satterthwaite's, from each task's part of the variance."""
        data = self.data
        assert data.tasks is not None
        sizes, tasks = np.bincount(data.units, data.weights), np.empty(data.n_units, dtype=np.intp)
        # A group that spans several tasks counts in that of its heaviest row, which comes last.
        order = np.lexsort((data.tasks, data.weights))
        tasks[data.units[order]] = data.tasks[order]
        members = [tasks == task for task in np.unique(tasks)]
        df = np.array([sizes[at].sum() ** 2 / np.sum(sizes[at] ** 2) - 1 for at in members]).clip(1)
        errors = np.array([pair_moments(parts[:, at], first, second)[0] for at in members])
        largest = errors.max(axis=0)
        variances = np.divide(errors, largest, out=np.ones_like(errors), where=largest > 0) ** 2
        return np.asarray(variances.sum(axis=0) ** 2 / ((1 / df) @ variances**2))

    def _by_unit(self, parts: Floats) -> Floats:
        """From the rows' shares of the error to the jackknife's, which it is exactly for a mean."""
        data = self.data
        parts = parts - parts.sum(axis=1, keepdims=True) * data.weights / data.weights.sum()
        if data.rows.groups is not None:
            parts = np.array([np.bincount(data.units, each) for each in parts])
        sizes = np.bincount(data.units, data.weights)
        with np.errstate(all="ignore"):
            return _centred(parts / (1 - sizes / sizes.sum()))

    def _jackknife(self, units: Positions) -> Floats:
        data = self.data
        cells = resampling.collapse(replace(data.rows, groups=units), data.outputs)
        try:
            left_out = resampling.jackknife(data.resampled, cells).draws
        except UndefinedMetricError:
            raise NoTestError(*_ONE_UNIT) from None
        return _centred(differences(self._scores[:, None], [*left_out.values()]))

    def _bootstrap(self) -> Floats:
        data = self.data
        cells = resampling.collapse(data.rows, data.outputs)
        n_resamples, seed = self.options.n_resamples, self.options.random_state
        found = resampling.bootstrap(data.resampled, cells, n_resamples, seed)
        draws = differences([*found.draws.values()], self._scores[:, None])[:, ~found.undefined]
        # A maximum is unchanged by every resample that draws its row, as 63% of them do.
        unchanged = (draws == 0).mean(axis=1)
        if not data.has_labels and ((unchanged > 0.55) & (unchanged < 0.7)).any():
            raise NoTestError(*_SINGLE_ROW)
        return _centred(draws) / math.sqrt(draws.shape[1] * (1 - 1 / data.effective_units))

    @cached_property
    def _n_sections(self) -> int:
        """How many random blocks to score one by one; 0 if blocks are unsuitable."""
        data = self.data
        if len(data.rows) < _MANY_ROWS or not data.is_standard:
            return 0
        fewest = min([data.effective_units, *(self._class_units if data.target.labels else [])])
        n_blocks = min(int(fewest // _FEWEST_UNITS_PER_BLOCK), _N_BLOCKS)
        return n_blocks if n_blocks >= _N_BLOCKS / 5 else 0

    def _sections(self, n_blocks: int) -> Floats:
        """The scores of disjoint blocks vary as those of test sets of their size would."""
        blocks = self._blocks(n_blocks)
        rows = np.split(np.argsort(blocks, kind="stable"), np.bincount(blocks).cumsum()[:-1])
        try:
            scores = np.transpose([[*self.data.take(at).means.values()] for at in rows])
        except UndefinedMetricError:
            return self._jackknife(blocks)
        parts = _centred(differences(scores, scores[:, :1])) / (n_blocks - 1)
        # Stretches of time need not be like the whole, as with a share of a variance that drifts.
        is_unlike = np.abs(scores.mean(axis=1) - self._scores) > _standard_errors(parts)
        return self._jackknife(blocks) if self.data.rows.ordered and is_unlike.any() else parts

    def _blocks(self, n_blocks: int) -> Positions:
        """Each row's block: consecutive in time, or else random whatever the order of the rows."""
        data = self.data
        if data.rows.ordered:
            return data.time_blocks(n_blocks - 1)
        units = data.units
        if data.rows.groups is None:
            columns = [data.rows.y, data.weights, *data.outputs.values()]
            hashes = [pd.util.hash_pandas_object(pd.DataFrame(c), index=False) for c in columns]
            units = np.empty_like(units)
            units[np.sum(hashes, axis=0).argsort()] = data.units
        rng = np.random.default_rng(self.options.random_state)
        return rng.permutation(units.max() + 1)[units] % n_blocks

    @cached_property
    def _rare_classes(self) -> Positions | None:
        """The two rarest classes, whose rows move a metric most; None if classes play no part."""
        data = self.data
        if len(data.target.labels) < 2 or (data.is_mean and not data.has_labels):
            return None
        if self._n_sections:  # no class is rare
            return None
        sizes = np.bincount(data.classes, data.weights, len(data.target.labels))
        return np.argsort(np.where(sizes > 0, sizes, math.inf), kind="stable")[:2]

    def _extended(self, output: Array) -> tuple[Array, Array, Floats]:
        """The rows, and four of weight 0: each rare class, predicted as each of the two."""
        data, rare = self.data, self._rare_classes
        if rare is None:
            return data.rows.y, output, data.weights
        assert data.target.classes is not None
        truths = data.target.classes[rare]
        if data.has_labels:
            guesses = truths
        elif output.ndim == 1:
            guesses = output[[output.argmin(), output.argmax()]]
        else:
            guesses = output[output[:, rare].argmax(axis=0)]
        return (
            np.concatenate([data.rows.y, truths.repeat(2)]),
            np.concatenate([output, guesses, guesses]),
            np.concatenate([data.weights, np.zeros(4)]),
        )

    @cached_property
    def _gradients(self) -> Floats | None:
        """A row per model, for the rows of `_extended`; None if the metric has no known one."""
        formula, gradients = self.data.formula, []
        if formula is None:
            return None
        for y, output, weights in map(self._extended, self.data.outputs.values()):
            with np.errstate(all="ignore"):
                gradient = formula.gradient(self.data.target, y, output, weights)
            if gradient is None:
                return None
            gradients.append(gradient - gradient @ weights / weights.sum())
        return np.array(gradients)

    @cached_property
    def _effects(self) -> Floats | None:
        """What one further row would add to a score, by model, truth and output; if known."""
        data, n = self.data, len(self.data.rows)
        if data.is_right_or_wrong:
            return np.subtract.outer([[0, 1]], self._scores).transpose(2, 0, 1) / (n + 1)
        if self._rare_classes is None:
            return None
        if self._gradients is not None:
            return np.nan_to_num(self._gradients[:, n:]).reshape(-1, 2, 2)
        effects = []
        for y, output, weights in map(self._extended, data.outputs.values()):
            columns = weights[:, None] + np.eye(n + 4, 5, -n)
            scores = data.resampled(y, output)(columns)
            effects.append(differences(scores[:4], scores[4]))
        return np.nan_to_num(effects, posinf=0, neginf=0).reshape(-1, 2, 2)

    def _pair_steps(self, first: Positions, second: Positions) -> Floats:
        """How far one further row could move each difference down, and up."""
        data, effects = self.data, self._effects
        if effects is not None:
            worst, best = effects.min(axis=2), effects.max(axis=2)
            steps = np.max([best[second] - worst[first], best[first] - worst[second]], axis=2)
            if data.rows.groups is None and not data.rows.ordered:
                return steps * self._rows_per_step(math.inf)
            return steps * self._rows_per_step(data.count_differing(first, second)[1])
        # Scores without known limits might differ by their range, on rows where they now agree.
        if data.is_mean:
            low, high = data.row_scores.min(axis=0), data.row_scores.max(axis=0)
            low, high = low / len(data.rows), high / len(data.rows)
        elif self._gradients is not None:
            low, high = self._gradients.min(axis=1), self._gradients.max(axis=1)
        else:
            high = 2 * _standard_errors(self.parts.values) / math.sqrt(len(data.rows))
            low = -high
        ranges = np.maximum(high[first], high[second]) - np.minimum(low[first], low[second])
        n_rows, n_units = data.count_differing(first, second)
        return ranges * (1 - n_rows / len(data.rows)) * self._rows_per_step(n_units)

    def _rows_per_step(self, n_differing: Floats | float) -> Floats:
        """The weight of the rows that were missed together: a whole group, if none is seen."""
        data = self.data
        units = data.time_blocks() if data.rows.ordered else data.units
        sizes = np.bincount(units, data.weights)
        typical_row = np.average(data.weights, weights=data.weights)
        typical_unit = np.average(sizes, weights=sizes)
        return np.maximum(typical_row, typical_unit / np.add(n_differing, 1))

    @cached_property
    def _df(self) -> float:
        """One less than the effective units; fewer if a rare class has most of the variance."""
        data = self.data
        df = max(data.effective_units - 1, 1.0)
        if data.is_mean or self._rare_classes is None or data.target.kind != "binary":
            return df
        assert self._effects is not None
        reach = np.ptp(self._effects, axis=2).mean(axis=0)
        variances = reach**2 * np.bincount(data.classes, data.weights**2, 2)[self._rare_classes]
        if not variances.any():
            return df
        shares, own = variances / variances.sum(), self._class_units[self._rare_classes] - 1
        if (own[shares > 0.5] < 1e-9).any():
            return 0.0
        return min(df, 1 / np.sum(shares**2 / np.maximum(own, 1)))

    @property
    def _share_at_zero(self) -> float:
        """How much of a missed row counts against the null of no difference.

        Equally good models often trade errors of one kind for rare ones of another. But scores
        that are a little better throughout and far worse on rare rows are a risk to margins only,
        unless a class is so small that such rows need not be rare.
        """
        if self.data.has_labels:
            return 1.0
        rare = self._rare_classes
        return 0.4 if rare is not None and self._class_units[rare[0]] < _RARE_CLASS else 0.0

    @cached_property
    def _class_units(self) -> Floats:
        """The effective number of rows or groups that hold each class."""
        data = self.data
        shape = len(data.target.labels), data.units.max() + 1
        sizes = sparse.csr_array((data.weights, (data.classes, data.units)), shape=shape)
        return sizes.sum(axis=1) ** 2 / np.maximum(sizes.power(2).sum(axis=1), 1e-300)

    @cached_property
    def _biases(self) -> Floats:
        """How far each model's score may be too high on average."""
        data, formula = self.data, self.data.formula
        if formula is None:
            return np.zeros(len(data.models))
        units = data.time_blocks(19) if data.rows.ordered else data.units
        bias = partial(formula.largest_bias, data.target, data.rows.y)
        return np.array([bias(output, data.weights, units) for output in data.outputs.values()])


def _centred(parts: Floats) -> Floats:
    """Jackknife differences, scaled so that their sum of squares is the variance."""
    return (parts - parts.mean(axis=1, keepdims=True)) * math.sqrt(1 - 1 / parts.shape[1])


def _standard_errors(parts: Floats) -> Floats:
    """Each row's norm, by a routine that does not overflow on the loss of a diverged model."""
    return np.array([linalg.norm(row) for row in parts])
