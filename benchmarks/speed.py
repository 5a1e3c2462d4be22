"""modelcmp beside its peers, in one run: checks that the answers agree, and prints the ratios.

pip install ".[bench]" && python benchmarks/speed.py [CASE ...]

The output is the first table of docs/speed.md.
"""

import itertools
import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import baycomp
import numpy as np
import pandas as pd
import scikit_posthocs
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest
from scipy import special, stats
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from timing import chosen_cases, figure, print_table

import modelcmp as mc
from modelcmp.splits.half_samples import half_sample_pairs


@dataclass(frozen=True)
class Race:
    """One piece of work, done by modelcmp and by a peer."""

    work: str
    peer_name: str
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    # The largest gap allowed between the two answers; None where there is no answer.
    tolerance: float | None
    rounds: int = 5


def evaluator_races() -> Iterator[Race]:
    X, y = load_breast_cancer(return_X_y=True)
    kinds, cv = [GaussianNB, LinearDiscriminantAnalysis], mc.splits.BalancedMx2(15)
    names, splits = ["accuracy", "f1", "precision", "recall"], list(cv.split(X, y))
    models = [kind() for kind in kinds]

    def ours() -> Any:
        return mc.evaluate(models, X, y, cv=cv, scoring=names, confirm=False, progress=False)

    def bare_loop() -> Any:
        return [kind().fit(X[a], y[a]).predict(X[b]) for kind in kinds for a, b in splits]

    def scikit_learn() -> Any:
        runs = [cross_validate(model, X, y, cv=splits, scoring=names) for model in models]
        return np.concatenate([np.transpose([run[f"test_{n}"] for n in names]) for run in runs])

    def our_values() -> Any:
        return ours().to_frame()["value"].to_numpy().reshape(-1, len(names))

    work = "`evaluate`: GaussianNB and LDA, breast cancer, 15×2, four metrics"
    yield Race(work, "a bare fit-and-predict loop", ours, bare_loop, None, rounds=60)
    yield Race(work, "`cross_validate`", our_values, scikit_learn, 1e-12)


def compare_races() -> Iterator[Race]:
    X, y = load_breast_cancer(return_X_y=True)
    kinds = [GaussianNB, LinearDiscriminantAnalysis]
    splits = list(mc.splits.KFold(10, n_repeats=10).split(X, y))
    halves = list(half_sample_pairs(y, None, stratified=False, random_state=0))

    def ours() -> Any:
        means = mc.compare([kind() for kind in kinds], X, y, progress=False).means
        return [means[kind.__name__] for kind in kinds]

    def bare_loop() -> Any:
        accuracies = [
            [np.mean(kind().fit(X[a], y[a]).predict(X[b]) == y[b]) for kind in kinds]
            for a, b in splits + halves
        ]
        return np.mean(accuracies[: len(splits)], axis=0)

    work = "`compare` with its defaults: GaussianNB and LDA, breast cancer, 600 fits"
    yield Race(work, "a bare loop over the same fits", ours, bare_loop, 1e-12, rounds=10)


def parallel_races() -> Iterator[Race]:
    X, y = make_classification(1000, random_state=0)

    def run(n_jobs: int) -> Any:
        options = {"cv": 40, "confirm": False, "n_jobs": n_jobs, "progress": False}
        scores = mc.evaluate([RandomForestClassifier()], X, y, **options)
        return scores.to_frame()["value"]

    work = "`evaluate`: 40 forests, `n_jobs=2`"
    yield Race(work, "`n_jobs=1`", lambda: run(2), lambda: run(1), 0, rounds=3)


def bootstrap_races() -> Iterator[Race]:
    rng, n = np.random.default_rng(0), 100_000
    y = rng.integers(5, size=n)
    a, b = (np.where(rng.random(n) < p, y, rng.integers(5, size=n)) for p in (0.8, 0.79))

    def gap(truth: Any, first: Any, second: Any) -> float:
        return f1_score(truth, first, average="macro") - f1_score(truth, second, average="macro")

    def ours() -> Any:
        result = mc.compare_predictions(y, {"a": a, "b": b}, scoring="f1_macro", test="bootstrap")
        return result.confidence_interval()

    def peer() -> Any:
        options = {"n_resamples": 2000, "batch": 20, "method": "percentile", "rng": 0}
        return stats.bootstrap((y, a, b), gap, paired=True, **options).confidence_interval

    # The ends are Monte Carlo estimates, each with a standard error near 0.0001.
    work = "Paired bootstrap of macro-F1: 100,000 rows, 2,000 resamples"
    yield Race(work, "`scipy.stats.bootstrap`", ours, peer, 5e-4)


def risks(n: int) -> tuple[Any, dict[str, Any]]:
    rng = np.random.default_rng(0)
    y = (rng.random(n) < 0.2).astype(int)
    return y, {name: special.expit(2 * y - 2 + rng.normal(size=n)) for name in "ab"}


def metric_races() -> Iterator[Race]:
    def width(test: str | None) -> Any:
        result = mc.compare_predictions(*risks(100_000), scoring="average_precision", test=test)
        return np.log(np.ptp(result.confidence_interval()))

    # The intervals' widths must agree within 5%.
    work = "`compare_predictions`, average precision: 100,000 rows"
    ours, peer = partial(width, None), partial(width, "bootstrap")
    yield Race(work, '`test="bootstrap"`', ours, peer, 0.05, rounds=1)


def subject_races() -> Iterator[Race]:
    rng, n = np.random.default_rng(0), 15_000
    subjects, ease = rng.integers(57, size=n), rng.normal(size=n)
    marks = {f"m{i}": ease + rng.normal(size=n) + i / 200 > 0 for i in range(100)}
    compare = partial(mc.compare_items, marks, metric="accuracy")
    work = "`compare_items`, 100 models × 15,000 items, by 57 subjects"
    yield Race(
        work, "the same without `by=`", partial(compare, by=subjects), compare, None, rounds=2
    )


def many_models() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(np.linspace(0, 1, 100), size=(128, 100))).add_prefix("m")


def rank_races() -> Iterator[Race]:
    yield from races_on_ranks(many_models(), "100 models × 128 datasets")
    # scikit-posthocs does not tie differences that rounding noise sets apart, so use whole numbers.
    yield from races_on_ranks((100 * many_models()).round(), "the same, rounded, with ties")


def races_on_ranks(table: pd.DataFrame, title: str) -> Iterator[Race]:
    long, names = table.melt(), table.columns

    def ours(**options: Any) -> Callable[[], Any]:
        return lambda: mc.rank(table, higher_is_better=True, **options).pvalues.loc[names, names]

    def wilcoxon() -> Any:
        pvalues = scikit_posthocs.posthoc_wilcoxon(long, "value", "variable", p_adjust="holm")
        return pvalues.loc[names, names]

    def nemenyi() -> Any:
        return scikit_posthocs.posthoc_nemenyi_friedman(table).loc[names, names]

    peer = "scikit-posthocs"
    yield Race(
        f"`rank`, Wilcoxon and Holm: {title}", peer, ours(posthoc="wilcoxon"), wilcoxon, 1e-9
    )
    yield Race(f"`rank`, Nemenyi: {title}", peer, ours(), nemenyi, 1e-6, rounds=10)


def leaderboard_races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    n_datasets, n_runs = 26, 5
    runs = rng.normal(rng.uniform(0.2, 1, (n_datasets, 1)), 0.1, (50, n_datasets, n_runs))
    keys = [[f"m{n}" for n in range(50)], [f"task {n}" for n in range(n_datasets)], range(n_runs)]
    index = pd.MultiIndex.from_product(keys, names=["model", "dataset", "seed"])
    frame = pd.DataFrame({"reward": runs.ravel()}, index).reset_index()
    # No seed recurs across datasets, since the peer does not allow for their covariance.
    scores = mc.Scores.from_frame(frame.assign(seed=np.arange(len(frame)) % runs[0].size))

    def iqm() -> Any:
        board = mc.aggregate(scores, over="runs", higher_is_better=True)
        return (board.intervals["high"] - board.intervals["low"])[keys[0]] / 2

    def loop() -> Any:
        rng, shape = np.random.default_rng(0), (2000, n_datasets, n_runs - 1)
        resamples = (np.take_along_axis(x[None], rng.integers(n_runs, size=shape), 2) for x in runs)
        return [2 * stats.trim_mean(x.reshape(2000, -1), 0.25, axis=1).std() for x in resamples]

    # The half-widths are near 0.02, and the peer's takes t as 2.
    work = f"`aggregate`, IQM over runs: 50 models × {n_datasets} datasets × {n_runs} runs"
    yield Race(work, "`scipy.stats.trim_mean` on 2,000 resamples", iqm, loop, 5e-3)

    table = many_models()

    def win_rates() -> Any:
        board = mc.aggregate(table, higher_is_better=True)
        assert board.intervals is not None and board.best_set
        return board.means[table.columns]

    def ranks() -> Any:
        return (100 - mc.rank(table, higher_is_better=True).mean_ranks[table.columns]) / 99

    work = "`aggregate`, win rate: 100 models × 128 datasets"
    yield Race(work, "`rank`", win_rates, ranks, 1e-12, rounds=10)


def bleu(sums: dict[str, float]) -> float:
    precision = math.prod(sums[f"match{n}"] / sums[f"total{n}"] for n in range(1, 5))
    return 100 * min(1, math.exp(1 - sums["ref_len"] / sums["sys_len"])) * precision**0.25


def item_races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    sentences = [rng.integers(5000, size=n) for n in rng.integers(5, 40, size=2500)]

    def garbled(share: float) -> list[str]:
        noisy = (np.where(rng.random(len(words)) < share, 5000, words) for words in sentences)
        return [" ".join(f"w{word}" for word in words) for words in noisy]

    references, systems = garbled(0), {"a": garbled(0.4), "b": garbled(0.39)}
    scorer = BLEU(effective_order=True)
    kinds = [f"{kind}{n}" for kind in ("match", "total") for n in range(1, 5)]

    def counts_of(texts: list[str]) -> pd.DataFrame:
        scores = map(scorer.sentence_score, texts, ([text] for text in references))
        rows = [[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in scores]
        return pd.DataFrame(rows, columns=["sys_len", "ref_len", *kinds])

    counts = {name: counts_of(texts) for name, texts in systems.items()}

    def our_bleu() -> Any:
        result = mc.compare_items(counts, test="bootstrap", statistic=bleu)
        return [[result.means[name], np.ptp(result.intervals.loc[name]) / 2] for name in systems]

    def sacrebleu() -> Any:
        metrics = {"BLEU": BLEU()}
        test = PairedTest([*systems.items()], metrics, [references], "bs", n_samples=2000)
        return [[result.score, result.ci] for result in test()[1]["BLEU"]]

    # Each half-width has a Monte Carlo error near 0.015.
    work = "`compare_items`, BLEU from counts: 2,500 sentences, 2,000 resamples"
    yield Race(work, "sacrebleu, from the text", our_bleu, sacrebleu, 0.08, rounds=3)

    scores = {f"m{i}": rng.random(15_000) + i / 2000 for i in range(100)}

    def all_pairs() -> Any:
        return mc.compare_items(scores, higher_is_better=True).pairs["pvalue"]

    def loop() -> Any:
        pairs = itertools.combinations(scores.values(), 2)
        return [stats.ttest_rel(first, second).pvalue for first, second in pairs]

    work = "`compare_items`, all pairs: 100 models × 15,000 items"
    yield Race(work, "a loop of `scipy.stats.ttest_rel`", all_pairs, loop, 1e-9, rounds=3)


def bayes_races() -> Iterator[Race]:
    a, b = np.random.default_rng(0).normal([[0.805], [0.8]], 0.02, size=(2, 128))

    def ours() -> Any:
        result = mc.stats.bayes_signed_rank(a, b, rope=0.015)
        return result.p_greater, result.p_equivalent, result.p_less

    def peer() -> Any:
        return baycomp.SignedRankTest.probs(a, b, rope=0.015, nsamples=50_000, random_state=0)

    yield Race("Bayesian signed-rank: 128 datasets, 50,000 draws", "baycomp", ours, peer, 0.01)


def startup_races() -> Iterator[Race]:
    def python(*arguments: str) -> Callable[[], Any]:
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    name, peer = "`import autorank`", python("-c", "import autorank")
    yield Race("`modelcmp --help`", name, python("-m", "modelcmp", "--help"), peer, None)
    yield Race("`import modelcmp`", name, python("-c", "import modelcmp"), peer, None)


RACES = {
    "evaluate": evaluator_races,
    "compare": compare_races,
    "parallel": parallel_races,
    "bootstrap": bootstrap_races,
    "metrics": metric_races,
    "subjects": subject_races,
    "rank": rank_races,
    "leaderboard": leaderboard_races,
    "items": item_races,
    "bayes": bayes_races,
    "startup": startup_races,
}
# A side that has taken this many seconds is not run again.
ENOUGH_SECONDS = 30


def run_race(race: Race) -> list[str]:
    """Alternate the two sides, so that both meet the same machine, and keep each one's best."""
    seconds: tuple[list[float], list[float]] = ([], [])
    answers = [None, None]
    for _ in range(race.rounds):
        for side, work in enumerate((race.ours, race.peer)):
            if sum(seconds[side]) < ENOUGH_SECONDS:
                started = time.perf_counter()
                answers[side] = work()
                seconds[side].append(time.perf_counter() - started)
    if race.tolerance is not None:
        np.testing.assert_allclose(*answers, rtol=0, atol=race.tolerance, err_msg=race.work)
    ours, peer = map(min, seconds)
    return [race.work, race.peer_name, figure(ours), figure(peer), ratio_text(peer / ours)]


def ratio_text(speedup: float) -> str:
    return f"{1 / speedup:.2f}× as long" if speedup < 1 else f"{figure(speedup)}× faster"


def main() -> None:
    rows = (run_race(race) for races in chosen_cases(RACES, __doc__) for race in races())
    print_table(["Work", "Against", "Ours (s)", "Theirs (s)", "Ratio"], rows)


if __name__ == "__main__":
    main()
