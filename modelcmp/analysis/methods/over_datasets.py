"""The tests of a leaderboard. Their settings are those of the tables in `data.datasets`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from modelcmp.analysis.data.datasets import Averages, RunAverages, Skills, WinRates
from modelcmp.analysis.methods.records import (
    Evidence,
    Outcome,
    PairTest,
    TestOptions,
    each_pair,
    pair_positions,
)
from modelcmp.errors import InputError, Note, NoTestError
from modelcmp.interval import Interval
from modelcmp.stats.aggregates import runs, skill, win_rates
from modelcmp.stats.aggregates.centres import Centres, medians, trimmed_means
from modelcmp.stats.ranks.signed_rank import beat_head_to_head
from modelcmp.stats.student import is_skewed
from modelcmp.stats.ties import Floats
from modelcmp.wording import listed


def _win_rates(data: WinRates, options: TestOptions) -> Evidence:
    models, shares = data.models, data.shares
    first, second = pair_positions(models, options.control)
    present = np.isfinite(shares).astype(float)
    if (apart := (present.T @ present)[first, second] < 2).any():
        raise InputError(
            f"{models[first[apart][0]]!r} and {models[second[apart][0]]!r} share fewer than 2 "
            "datasets, so they cannot be tested. Leave one out, or choose another `missing=`."
        )
    results = win_rates.win_rate_tests(
        shares, first, second, options.alternative, exact=options.test is None
    )
    exact = [
        f"{models[a]} − {models[b]}"
        for a, b, result in zip(first, second, results, strict=True)
        if not isinstance(result, win_rates.WinRateResult)
    ]
    is_all_exact = len(exact) == len(results)
    note = Note(f"For {listed(exact, 4)}, an exact sign-flip test takes the place of the t-test.")
    columns = dict(zip(models, shares.T, strict=True))
    return Evidence(
        outcomes=results if options.test else _without_upsets(results, data, options),
        interval_of=lambda model, level: win_rates.win_rate_interval(columns[model], level),
        title="exact sign-flip test" if is_all_exact else "",
        notes=(note,) if exact and not is_all_exact else (),
        # A pair's difference goes with its interval, which is on the datasets that both have.
        columns={} if present.all() else {"difference": [result.estimate for result in results]},
    )


def _without_upsets(
    results: Sequence[Outcome], data: WinRates, options: TestOptions
) -> list[Outcome]:
    """The results, less those of the leader against the models that beat it head to head."""
    models, outcomes = data.models, list(results)
    leader = max(models, key=data.means.__getitem__)
    rivals = {
        models[at] for at in beat_head_to_head(data.gains, models.index(leader), options.alpha)
    }
    for at, pair in enumerate(options.pairs_of(models) if rivals else ()):
        if leader in pair and (rival := pair[pair[0] == leader]) in rivals:
            outcomes[at] = NoTestError(
                f"{leader} has the higher win rate, but {rival} is significantly better head to "
                "head, so that pair has no verdict."
            )
    return outcomes


def _skills(data: Skills, options: TestOptions, *, corrects_skew: bool) -> Evidence:
    first, second = pair_positions(data.models, options.control)
    skewed = _skewed_columns(data.logs) if corrects_skew else []

    def interval_of(model: str, level: float) -> Interval:
        at = data.models.index(model)
        return skill.skill_interval(data.logs[:, at], level, skewed=at in skewed)

    return Evidence(
        outcomes=skill.skill_tests(data.logs, first, second, options.alternative, skewed),
        interval_of=interval_of,
        notes=_notes_on_skew(data.models, skewed),
    )


def _skewed_means(data: Averages, options: TestOptions) -> Evidence:
    if data.unlike_scales:
        raise NoTestError("A mean that is dominated by a few datasets has no valid test.")
    table = data.table.to_numpy()
    skewed = _skewed_columns(table)
    found = _from_centres(replace(trimmed_means(table, 0), skewed=skewed), data, options)
    return replace(found, notes=_notes_on_skew(data.models, skewed))


def _skewed_columns(table: Floats) -> list[int]:
    return [at for at, column in enumerate(table.T) if is_skewed(column)]


def _notes_on_skew(models: list[str], skewed: list[int]) -> tuple[str, ...]:
    names = listed([models[at] for at in skewed], 4)
    note = f"The results of {names} are skewed, so their intervals are wider towards the long tail."
    return (note,) if skewed else ()


def _trimmed_means(data: Averages, options: TestOptions) -> Evidence:
    centres = trimmed_means(data.table.to_numpy(), data.TRIMMED[data.statistic])
    return _from_centres(centres, data, options)


def _medians(data: Averages, options: TestOptions) -> Evidence:
    if len(data.table) == 2:  # The median is the mean, whose variance the bootstrap would halve.
        centres = trimmed_means(data.table.to_numpy(), 0)
        return _from_centres(centres, data, options, "paired t-test")
    # Sorted, so that neither the order of the datasets nor that of the models changes a draw.
    order = np.lexsort(data.table.sort_index(axis=1).to_numpy().T)
    rng = np.random.default_rng(options.random_state)
    centres = medians(data.table.to_numpy()[order], options.n_resamples, rng)
    title = f"paired t-test (standard errors from {options.n_resamples:,} bootstrap resamples)"
    return _from_centres(centres, data, options, title)


def _from_centres(
    centres: Centres, data: Averages, options: TestOptions, title: str = ""
) -> Evidence:
    place = {model: index for index, model in enumerate(data.models)}
    test = partial(centres.test, alternative=options.alternative)
    return Evidence(
        outcomes=each_pair(lambda a, b: test(place[a], place[b]), options.pairs_of(data.models)),
        interval_of=lambda model, level: centres.interval(place[model], level),
        title=title,
    )


def _resampled_runs(data: RunAverages, options: TestOptions) -> Evidence:
    estimates = {}
    for model, each in data.runs_of.items():
        # Seeded by name, so that a model's draws do not depend on which others are there.
        rng = np.random.default_rng([options.random_state, *model.encode()])
        draws = runs.bootstrap(data.function, each, options.n_resamples, rng)
        estimates[model] = runs.estimate(data.function, each, draws)
    test = partial(runs.difference_test, alternative=options.alternative)
    pairs = options.pairs_of(data.models)
    above = runs.improvement_probabilities([*data.runs_of.values()])
    beats = above if data.higher_is_better else above.T
    return Evidence(
        outcomes=each_pair(lambda a, b: test(estimates[a], estimates[b]), pairs),
        interval_of=lambda model, level: estimates[model].interval(level),
        title=f"Welch t-test (standard errors from {options.n_resamples:,} bootstrap resamples)",
        columns={"probability_of_improvement": beats[pair_positions(data.models, options.control)]},
    )


_SKEW_STEPS = (
    "For a model with skewed results, the standard error towards the long tail was multiplied by "
    "1 + 4|g|/√N, where g is the skewness; this step is modelcmp's own."
)
TESTS = (
    PairTest(
        name="paired-t",
        title="paired t-test",
        run=_win_rates,
        default_for=("win rate over datasets",),
    ),
    PairTest(
        name="skew-t",
        title="paired t-test on log error ratios",
        run=partial(_skills, corrects_skew=True),
        default_for=("skill over datasets",),
        own_steps=_SKEW_STEPS,
    ),
    PairTest(
        name="paired-t",
        title="paired t-test on log error ratios",
        run=partial(_skills, corrects_skew=False),
        also_for=("skill over datasets",),
    ),
    PairTest(
        name="skew-t",
        title="paired t-test",
        run=_skewed_means,
        default_for=("mean over datasets",),
        own_steps=_SKEW_STEPS,
    ),
    PairTest(
        name="paired-t",
        title="paired t-test",
        run=_trimmed_means,
        also_for=("mean over datasets",),
    ),
    PairTest(
        name="yuen-t",
        title="Yuen paired t-test",
        run=_trimmed_means,
        default_for=("iqm over datasets",),
        references=("Yuen 1974",),
    ),
    PairTest(
        name="median-t",
        title="paired t-test with bootstrap standard errors",
        run=_medians,
        default_for=("median over datasets",),
        references=("Efron and Tibshirani 1993",),
    ),
    PairTest(
        name="bootstrap",
        title="Welch t-test with bootstrap standard errors",
        run=_resampled_runs,
        default_for=("resampled runs",),
        references=("Agarwal et al. 2021", "Welch 1947"),
        own_steps="Each resample drew one run fewer than a dataset has. That, and the t-test on "
        "the bootstrap standard errors, are modelcmp's own steps.",
    ),
)
