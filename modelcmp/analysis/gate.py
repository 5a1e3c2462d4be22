"""`Gate`: a non-inferiority test for each metric and subgroup, and the verdict over them all."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from modelcmp.analysis.data.folds import FoldScores
from modelcmp.analysis.methods.corrections import HOLM
from modelcmp.analysis.methods.records import Evidence, PairTest
from modelcmp.analysis.methods.references import Method
from modelcmp.analysis.output import phrases
from modelcmp.analysis.output.base import Citable, Cite, attributes
from modelcmp.analysis.pairs import margin_pvalue
from modelcmp.errors import InputError, NoTestError, check_choice
from modelcmp.tables.formats import markdown_text, to_markdown, to_text
from modelcmp.tables.grid import Cell, Grid
from modelcmp.wording import Printable, counted, listed, one_line

if TYPE_CHECKING:
    from modelcmp.analysis.comparison import Comparison
    from modelcmp.plots.style import Axes

# From the worst to the best. The gate has the status of its worst check.
_STATUSES = ("fail", "inconclusive", "pass")
_POWER = 0.8
_NEEDS_VARIANCE = "Add rows, splits or runs on which the difference varies."
_ALL_MUST_PASS = Method(name="gate", title="intersection–union test", references=("Berger 1982",))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Gate(Printable, Citable):
    """Whether a candidate is no worse than a baseline, on each metric and in each subgroup.

    It comes from `Comparison.gate`. Print it for the verdict.

    Attributes
    ----------
    candidate, baseline : str
        The two models.
    checks : pandas.DataFrame
        A row per check, failing ones first: its `metric`, its `subgroup` (`"all"` for all rows),
        the `difference` of candidate minus baseline with its one-sided bounds `low` and `high`
        (each at 1 − α), and its `status`. Then follow the number of rows `n`, the scores
        `candidate` and `baseline`, the `margin`, `pass_pvalue`, `fail_pvalue` (with Holm's
        correction) and, for an inconclusive check, the `more_rows` that would decide it with 80%
        power if the difference stays as it is. That is infinite if it takes more training runs.
        A check that cannot be tested has a `remedy`, which says what would make it testable. A
        subgroup whose own label is `"all"` appears as `"all (subgroup)"`.
    alpha : float
        The significance level.
    higher_is_better : dict
        The direction of each metric.
    description : str
        The data and the design, in words.
    tests : tuple
        Each test that was run, with its `name`, `title` and `references`.
    notes : tuple of str
        What was assumed, and why a check could not be tested.

    Examples
    --------
    >>> from modelcmp import compare_items
    >>> marks = {"new": [1, 1, 1, 1, 0] * 40, "old": [1, 0, 1, 1, 0] * 40}
    >>> compare_items(marks, metric="accuracy").gate("new", margin=0.01).status
    'pass'
    """

    candidate: str
    baseline: str
    checks: pd.DataFrame
    alpha: float
    higher_is_better: Mapping[str, bool]
    description: str
    tests: tuple[PairTest, ...]
    notes: tuple[str, ...]

    @property
    def status(self) -> str:
        """`"pass"` if every check passes, `"fail"` if any fails, and otherwise `"inconclusive"`."""
        return min(self.checks["status"], key=_STATUSES.index)

    def to_markdown(self) -> str:
        """The verdict and the checks, for a comment on a pull request.

        Returns
        -------
        str
        """
        table = self._table(bold="fail")
        table = replace(table, summary=(*self._omitted(), *self._method()), notes=self.notes)
        return f"{markdown_text(self._verdict())}\n\n{to_markdown(table)}"

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values, valid as strict JSON: NaN and infinity become None.

        Returns
        -------
        dict
        """
        names = ("status", "candidate", "baseline", "checks", "alpha", "higher_is_better", "notes")
        return attributes(self, *names)

    def plot(
        self, *, width: float | None = None, caption: bool | str = True, ax: Axes | None = None
    ) -> Axes:
        """Draw each check's interval against its margin, failing checks first.

        Parameters
        ----------
        width : float, optional
            The width of the figure, in inches.
        caption : bool or str
            False leaves out the caption and the legend, and a string replaces the caption.
        ax : matplotlib.axes.Axes, optional
            Axes to draw on, in place of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from modelcmp.plots.canvas import Canvas
        from modelcmp.plots.intervals import draw_intervals

        checks = self.checks.set_index(pd.Index(_names(self.checks)))
        frame = checks[["difference", "low", "high"]].rename(columns={"difference": "estimate"})
        is_gain = checks["metric"].map(self.higher_is_better)
        limits = checks["margin"].mask(is_gain, -checks["margin"])
        if len(self.higher_is_better) == 1:
            limit, (metric,) = limits.iloc[0], self.higher_is_better
            xlabel = f"Difference in {metric}, {self.candidate} − {self.baseline}"
        else:
            frame, limit = frame.div(-limits, axis=0), -1.0
            frame[["low", "high"]] = np.sort(frame[["low", "high"]], axis=1)
            xlabel = f"Gain of {self.candidate} over {self.baseline}, in margins"
        frame["kind"] = checks["status"].mask(checks["pass_pvalue"].isna(), "not tested")
        canvas = Canvas(ax, width, caption).captioned(" ".join(self._method()[:2]))
        return draw_intervals(frame, canvas, xlabel=xlabel, reference=0.0, limit=limit)

    def __str__(self) -> str:
        lines = [self._verdict(), *self._method(), *self.notes]
        return "\n".join([*map(one_line, lines), "", to_text(self._table()), *self._omitted()])

    def _write_methods(self, cite: Cite) -> Iterator[str]:
        margins = dict(zip(self.checks["metric"], self.checks["margin"], strict=True))
        tests = listed(f"{test.title}{cite(test)}" for test in self.tests)
        yield (
            f"We tested whether {self.candidate} is non-inferior to {self.baseline} "
            f"({self.description}) by the one-sided {tests} at α = {self.alpha:g}, with a margin "
            f"of {listed(f'{margin:g} in {metric}' for metric, margin in margins.items())}."
        )
        yield (
            f"Passing required every check ({len(self.checks):,} in all) to pass, which needs no "
            f"correction{cite(_ALL_MUST_PASS)}. A check failed if the loss exceeded the margin "
            f"after {HOLM.title}{cite(HOLM)}."
        )

    def _verdict(self) -> str:
        candidate, baseline, checks = self.candidate, self.baseline, self.checks
        deciding = checks[checks["status"] == self.status]
        share = f"{len(deciding):,} of {counted(len(checks), 'check')}"
        where = listed(_names(deciding), 4)
        if len(checks) > 1:
            where = share if self.status == "pass" else f"{share} ({where})"
        if self.status == "pass":
            return f"Pass: {candidate} is non-inferior to {baseline} in {where}."
        worse = f"worse than {baseline} by more than the margin in {where}."
        if self.status == "fail":
            return f"Fail: {candidate} is {worse}"
        return f"Inconclusive: no check fails, but {candidate} may be {worse}"

    def _method(self) -> list[str]:
        lower = [metric for metric, is_gain in self.higher_is_better.items() if not is_gain]
        direction = f"Lower is better for {listed(lower)}." if lower else "Higher is better."
        tests = listed(test.title for test in self.tests) or "no test"
        sentences = [
            f"{phrases.capitalized(self.description)}; {tests}, α = {self.alpha:g}. {direction}",
            f"Each bound is one-sided at {phrases.level_text(self.alpha)}. A check fails only "
            "after Holm's correction over all checks.",
        ]
        if self.checks["more_rows"].notna().any():
            sentences.append(
                '"More rows" is the number of additional rows needed to decide a check with '
                f"{_POWER:.0%} power, if its difference stays the same."
            )
        return sentences

    @property
    def _shown(self) -> pd.DataFrame:
        """Every failing check, and as many others as a screen holds."""
        n_failing = int((self.checks["status"] == "fail").sum())
        return self.checks.iloc[: max(n_failing, phrases.MOST_PRINTED_ROWS)]

    def _omitted(self) -> list[str]:
        counts = self.checks["status"].iloc[len(self._shown) :].value_counts()
        rest = listed(f"{count:,} {status}" for status, count in counts.items())
        return [f"Omitted (none fails): {rest}."] if rest else []

    def _table(self, bold: str = "") -> Grid:
        """The checks that are shown, without the columns that would be empty."""
        header = ["status", "metric", "subgroup", "n", self.candidate, self.baseline]
        header += ["difference", "bounds", "limit", "more rows"]
        rows = [self._cells(check, bold) for check in self._shown.itertuples()]
        columns = zip(header, zip(*rows, strict=True), strict=True)
        return Grid.of([(name, cells) for name, cells in columns if any(cells)], text_columns=3)

    def _cells(self, check: Any, bold: str) -> Iterator[Cell | str]:
        decimals = max(
            phrases.decimals_for([check.margin], 2), phrases.decimals_for([check.baseline], 3)
        )
        yield from (Cell(check.status, bold=check.status == bold), check.metric)
        yield str(check.subgroup) or " "
        yield "" if pd.isna(check.n) else f"{check.n:,}"
        for score in (check.candidate, check.baseline, check.difference):
            yield phrases.number(score, decimals)
        yield "not tested" if check.remedy else phrases.span(check.low, check.high, decimals)
        yield f"{-check.margin if self.higher_is_better[check.metric] else check.margin:+g}"
        yield _about(check.more_rows)


def _names(checks: pd.DataFrame) -> list[str]:
    """Such as "f1 on fr"; for the whole test set, "f1 overall"."""
    return [
        f"{metric} overall" if subgroup == phrases.ALL_ROWS else f"{metric} on {subgroup}"
        for metric, subgroup in zip(checks["metric"], checks["subgroup"], strict=True)
    ]


def _about(count: float) -> str:
    """A rough number of rows, rounded up to two digits."""
    if not math.isfinite(count):
        return "" if math.isnan(count) else "needs more runs"
    step = 10 ** max(len(str(int(count))) - 2, 0)
    return f"{math.ceil(count / step) * step:,}"


def run_gate(result: Comparison, candidate: str, margin: Any) -> Gate:
    """The gate that `Comparison.gate` documents."""
    baseline, margins = _baseline(result, candidate), _margins(result.metrics, margin)
    if result.alternative != "two-sided":
        raise InputError("A gate's tests are always one-sided. Leave `alternative=` out.")
    comparisons = [result.for_metric(metric) for metric in margins]
    checks = pd.DataFrame(
        check
        for each in comparisons
        for check in _checks(each, candidate, baseline, margins[each.metric], len(margins))
    )
    tests, room = checks.pop("test"), checks.pop("room")
    # Passing takes every check, so only failing needs a correction for their number.
    checks["fail_pvalue"] = HOLM.adjust(checks["fail_pvalue"])
    checks.loc[(checks["fail_pvalue"] < result.alpha) & (room < 0), "status"] = "fail"
    checks["more_rows"] = checks["more_rows"].where(checks["status"] == "inconclusive")
    worst_first = np.argsort(checks["status"].map(_STATUSES.index), kind="stable")
    return Gate(
        candidate=candidate,
        baseline=baseline,
        checks=checks.iloc[worst_first].reset_index(drop=True),
        alpha=result.alpha,
        higher_is_better={each.metric: each.higher_is_better for each in comparisons},
        description=result.description,
        tests=tuple(dict.fromkeys(tests.dropna())),
        notes=tuple(_notes(comparisons, checks)),
    )


def _baseline(result: Comparison, candidate: str) -> str:
    models = list(result.means.index)
    check_choice("candidate", candidate, models)
    others = [name for name in models if name != candidate]
    if not others:
        raise InputError(f"A gate needs a model to compare {candidate!r} with. Add one.")
    if result.control in others:
        return str(result.control)
    if len(others) > 1:
        raise InputError(
            f"A gate compares {candidate!r} with one model, and there are {listed(others)}. Name "
            "the one in production with `control=`."
        )
    return others[0]


def _margins(metrics: tuple[str, ...], margin: Any) -> dict[str, float]:
    given = margin if isinstance(margin, Mapping) else dict.fromkeys(metrics, margin)
    for metric, value in given.items():
        check_choice("margin", metric, metrics)
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise InputError(
                f"`margin=` must be above 0, in the metric's units; got {value!r} for {metric}."
            )
    if lacking := [metric for metric in metrics if metric not in given]:
        raise InputError(
            f"`margin=` has no value for {listed(lacking)}. Give one for each metric, or compare "
            "on fewer metrics."
        )
    return {metric: float(given[metric]) for metric in metrics}


def _checks(
    result: Comparison, candidate: str, baseline: str, margin: float, n_metrics: int
) -> Iterator[dict[str, Any]]:
    """One metric's rows of `Gate.checks`, before any is corrected and found to fail."""
    pairs = list(zip(result.pairs["first"], result.pairs["second"], strict=True))
    turn = 1 if (candidate, baseline) in pairs else -1
    pair = pairs.index((candidate, baseline) if turn > 0 else (baseline, candidate))
    sign, alpha = 1 if result.higher_is_better else -1, result.alpha
    limit = -sign * turn * margin  # For the pair's first model minus its second.
    parts = [(phrases.unlike_all(label), n, evidence) for label, n, evidence in result._subgroups]
    n_checks = n_metrics * (1 + len(parts))
    for label, n, evidence in [(phrases.ALL_ROWS, _n_rows(result), result._evidence), *parts]:
        difference = evidence.means[candidate] - evidence.means[baseline]
        room = sign * difference + margin  # How far the candidate is from failing.
        low, high = sorted(turn * evidence.pair_intervals(1 - 2 * alpha)[pair])
        pvalue = margin_pvalue(evidence, evidence.results[pair], limit)
        passes, more_rows = pvalue < alpha and room > 0, math.nan
        if n and room and not (passes or math.isnan(pvalue)):
            # The bound, unlike a standard error, allows for disagreements not yet seen.
            bound = low if sign * room > 0 else high
            error = abs(bound - difference) / special.ndtri(1 - alpha)
            level = alpha if room > 0 else alpha / n_checks
            more_rows = max(_rows_needed(evidence, pair, n, room, error, level) - n, 1.0)
        yield {
            "metric": result.metric,
            "subgroup": label,
            "difference": difference,
            "low": low,
            "high": high,
            "status": "pass" if passes else "inconclusive",
            "n": n,
            "candidate": evidence.means[candidate],
            "baseline": evidence.means[baseline],
            "margin": margin,
            "pass_pvalue": pvalue,
            "fail_pvalue": margin_pvalue(evidence, evidence.results[pair], limit, beyond=True),
            "more_rows": more_rows,
            "remedy": _remedy(evidence.outcomes[pair]) if math.isnan(pvalue) else "",
            "test": evidence.test,
            "room": room,
        }


def _rows_needed(
    evidence: Evidence, pair: int, n: int, room: float, error: float, alpha: float
) -> float:
    """The rows that would show a gap of `room`, where `n` rows give this standard error."""
    if evidence.variances:
        variance = evidence.variances[pair]
        plan = variance.sample_size(room, alpha=alpha, power=_POWER, alternative="greater")
        return plan.rows_alone or math.inf
    growth = (special.ndtri(1 - alpha) + special.ndtri(_POWER)) * error / room
    return float(np.ceil(n * growth**2))


def _remedy(outcome: object) -> str:
    if isinstance(outcome, NoTestError):
        return outcome.note.advice or outcome.note.statement
    return _NEEDS_VARIANCE


def _n_rows(result: Comparison) -> int | None:
    """The rows whose number sets the precision; None where that of runs or datasets does."""
    from modelcmp.analysis.data.one_test_set import TestSet  # it brings scikit-learn

    data = result._data
    if isinstance(data, FoldScores) and data.design.is_paired:
        return data.info.n_rows
    return len(data.rows) if isinstance(data, TestSet) else None


def _notes(comparisons: Sequence[Comparison], checks: pd.DataFrame) -> Iterator[str]:
    notes = [(each.metric, note) for each in comparisons for note in each.notes]
    yield from phrases.notes_once(notes, len(comparisons), "For {}")
    if constant := listed(_names(checks[checks["remedy"] == _NEEDS_VARIANCE]), 4):
        yield f"Not tested, because the difference does not vary: {constant}. {_NEEDS_VARIANCE}"
