"""How much variance does balanced m×2 cross-validation save over random m×2?

A trial draws a sample from Letter (A–M against N–Z) and scores an SVM and k-NN on it, under
independent shuffles of both designs. docs/balanced-variance.md explains the estimators,
and docs/results/balanced-variance.csv gets the table.

    python benchmarks/balanced_variance.py --minutes 30 --plot docs/images/balanced-variance.png
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from calibration_study.study import DATA, LETTER, RESULTS, read_letter, write_table
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from modelcmp.splits import BalancedMx2, RandomMx2

TIME_SHARES = {100: 0.35, 500: 0.65}  # of the budget, for each sample size
REPEATS = (3, 5, 7, 15)
M = max(REPEATS)
BALANCED_RUNS = 8
TURNS = 10  # halvings in the overlap curve, each turned by a twentieth of the rows
NEIGHBOURS = 5
MIN_TRIALS = 3
QUANTITIES = ("SVM", "k-NN", "SVM − k-NN")


class Sample:
    """Scores scikit-learn's default SVM and k-NN from distances that are computed only once."""

    def __init__(self, X, y):
        self.y = y
        self.distances = cdist(X, X, "sqeuclidean")
        self.kernel = np.exp(-self.distances / X.shape[1])

    def errors(self, train, test):
        y, kernel = self.y[train], self.kernel[train]
        svm = SVC(kernel="precomputed", random_state=0).fit(kernel.take(train, axis=1), y)
        margins = (svm.dual_coef_[0] @ kernel[svm.support_])[test] + svm.intercept_[0]
        nearest = self.distances[test].take(train, axis=1).argpartition(NEIGHBOURS)[:, :NEIGHBOURS]
        votes = y[nearest].mean(axis=1)
        return (np.array([margins > 0, votes > 0.5]) != self.y[test]).mean(axis=1)

    def two_fold_errors(self, splits):
        """The mean error of each repetition's two folds, for each learner."""
        return np.reshape([self.errors(*split) for split in splits], (-1, 2, 2)).mean(axis=1)


def turned_halves(n, rng):
    """Halvings of rows laid on a circle; those k turns apart share n/2 − kn/20 training rows."""
    circle = rng.permutation(n)
    for turn in range(TURNS):
        first, second = np.split(np.roll(circle, turn * n // (2 * TURNS)), 2)
        yield first, second
        yield second, first


def run_trial(X, y, n, trial):
    """Errors of shape (halvings, learners): the balanced runs, a random run, the turned halves."""
    rng = np.random.default_rng([n, trial])
    rows = rng.choice(len(y), n, replace=False)
    sample = Sample(X[rows], y[rows])
    designs = [BalancedMx2] * BALANCED_RUNS + [RandomMx2]
    runs = [design(M, stratify=False, random_state=rng).split(rows) for design in designs]
    return np.vstack([sample.two_fold_errors(run) for run in [*runs, turned_halves(n, rng)]])


def run_trials(X, y, minutes):
    """Alternate between the sample sizes until the time is up."""
    trials = {n: [] for n in TIME_SHARES}
    spent = dict.fromkeys(TIME_SHARES, 0.0)
    while sum(spent.values()) < 60 * minutes:
        n = min(spent, key=lambda n: spent[n] / TIME_SHARES[n])
        start = time.monotonic()
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            trials[n].append(run_trial(X, y, n, len(trials[n])))
        spent[n] += time.monotonic() - start
    return {n: np.array(errors) for n, errors in trials.items()}


def moments(errors):
    """For each trial, unbiased estimates of the moments of one quantity, given the sample."""
    n_runs = BALANCED_RUNS + 1
    runs, turned = errors[:, : n_runs * M].reshape(-1, n_runs, M), errors[:, n_runs * M :]
    balanced = runs[:, :BALANCED_RUNS]
    level = runs.mean(axis=(1, 2))
    # In either design, any one halving is uniformly random, so all runs measure its variance.
    found = {"variance": runs.var(axis=1, ddof=1).mean(axis=1)}
    found["random variance"] = runs[:, -1].var(axis=1, ddof=1)
    for m in REPEATS:
        of_sum = balanced[:, :, :m].sum(axis=2).var(axis=1, ddof=1)
        diagonal = balanced[:, :, :m].var(axis=1, ddof=1).sum(axis=1)
        found[f"covariance {m}"] = (of_sum - diagonal) / (m * (m - 1))
    for lag in range(1, TURNS):
        found[f"gap {lag}"] = ((turned - np.roll(turned, lag, axis=1)) ** 2).mean(axis=1) / 2
    # The spread of the samples' levels, less the part that their finite runs put there.
    spread = (level - level.mean()) ** 2 * len(level) / (len(level) - 1)
    found["between"] = spread - runs.mean(axis=2).var(axis=1, ddof=1) / n_runs
    return pd.DataFrame(found)


def statistics(mean):
    """What is reported, from the mean moments."""
    found = {"random over pooled": mean["random variance"] / mean["variance"]}
    for m in REPEATS:
        random = mean["variance"] / m
        balanced = random + mean[f"covariance {m}"] * (m - 1) / m
        for part, shared in (("splitting", 0), ("total", mean["between"])):
            found[f"{part} random {m}"] = random + shared
            found[f"{part} balanced {m}"] = balanced + shared
            found[f"{part} ratio {m}"] = (balanced + shared) / (random + shared)
    for lag in range(1, TURNS):
        found[f"covariance {lag}"] = mean["variance"] - mean[f"gap {lag}"]
    return found


def summarize(errors):
    """Each statistic's value and its jackknife standard error over the trials."""
    table = moments(errors)
    left_out = pd.DataFrame(statistics((table.sum() - table) / (len(table) - 1)))
    se = left_out.std(ddof=0) * np.sqrt(len(table) - 1)
    return pd.DataFrame({"value": statistics(table.mean()), "se": se})


def summarize_all(trials):
    """A summary for each sample size and quantity, with errors in percentage points."""
    return {
        (n, name): summarize(100 * errors @ weights)
        for n, errors in trials.items()
        for name, weights in zip(QUANTITIES, [(1, 0), (0, 1), (1, -1)], strict=True)
    }


def as_table(summaries):
    """The variances, then the covariances by overlap, then the check of the pooled variance."""
    rows = {
        f"{part} {design} {m}": {"measure": f"{part} variance, {design}", "m": m}
        for part in ("splitting", "total")
        for m in REPEATS
        for design in ("random", "balanced", "ratio")
    }
    for lag in range(1, TURNS // 2 + 1):
        rows[f"covariance {lag}"] = {"measure": "covariance", "overlap": 0.5 - lag / (2 * TURNS)}
    rows["random over pooled"] = {"measure": "random over pooled"}
    labels = pd.DataFrame(rows.values(), index=[*rows])
    tables = {key: labels.join(summary) for key, summary in summaries.items()}
    return pd.concat(tables, names=["n", "error of"]).reset_index(["n", "error of"])


def plot(summaries, path):
    figure = Figure(figsize=(11, 6.6), layout="constrained")
    lags = np.arange(1, TURNS)
    panels = [
        ("splitting ratio", REPEATS, np.arange(len(REPEATS)), "Variance from splitting"),
        ("total ratio", REPEATS, np.arange(len(REPEATS)), "Total variance"),
        ("covariance", lags, 0.5 - lags / (2 * TURNS), "Covariance of two repetitions"),
    ]
    styles = [("#0072B2", "o", -0.015), ("#E69F00", "s", 0), ("#000000", "^", 0.015)]
    axes = figure.subplots(2, 3)
    for ax in axes[:, :2].flat[1:]:  # One scale for all ratios, so that no noise is magnified.
        ax.sharey(axes[0, 0])
    for n, row in zip(TIME_SHARES, axes, strict=True):
        for ax, (statistic, keys, x, title) in zip(row, panels, strict=True):
            for name, (color, marker, nudge) in zip(QUANTITIES, styles, strict=True):
                value, se = summaries[n, name].loc[[f"{statistic} {k}" for k in keys]].to_numpy().T
                at = x + nudge * np.ptp(x)
                ax.errorbar(at, value, 1.96 * se, color=color, marker=marker, ms=4, label=name)
            ax.set_title(f"{title}, n = {n}", fontsize=11)
        for ax in row[:2]:
            ax.axhline(1, color="grey", lw=0.8)
            ax.set(xlabel="Repetitions, m", ylabel="Balanced / random")
            ax.set_xticks(range(len(REPEATS)), labels=REPEATS)
        row[2].axhline(0, color="grey", lw=0.8)
        row[2].axvline(0.25, color="grey", lw=0.8, ls=":")
        row[2].set(xlabel="Shared training rows / n", ylabel="Percentage points squared")
    legend = {"title": "Error rate, with 95% intervals", "loc": "outside upper center", "ncols": 3}
    figure.legend(*axes[0, 0].get_legend_handles_labels(), **legend)
    figure.savefig(path, dpi=110)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA, help=f"holds {LETTER}")
    parser.add_argument("--out", type=Path, default=RESULTS, help="folder for the table")
    parser.add_argument("--minutes", type=float, default=30, help="wall time to spend on trials")
    parser.add_argument("--plot", type=Path, help="image file to draw")
    parser.add_argument("--save", type=Path, help=".npz file for the trials' errors")
    parser.add_argument("--load", type=Path, help="report on saved trials and run none")
    args = parser.parse_args(arguments)
    if args.load:
        with np.load(args.load) as saved:
            trials = {n: saved[str(n)] for n in TIME_SHARES}
    elif (args.data / LETTER).is_file():
        trials = run_trials(*read_letter(args.data), args.minutes)
    else:
        parser.error(f"no {LETTER} in {args.data}: set --data or MODELCMP_DATA")
    if args.save:
        np.savez_compressed(args.save, **{str(n): errors for n, errors in trials.items()})
    if min(map(len, trials.values())) < MIN_TRIALS:
        parser.error(f"fewer than {MIN_TRIALS} trials of each size finished: raise --minutes")
    for n, errors in trials.items():
        svm, knn = errors.mean(axis=(0, 1))
        print(f"n = {n}: {len(errors):,} trials; mean error: SVM {svm:.1%}, k-NN {knn:.1%}")
    summaries = summarize_all(trials)
    write_table(as_table(summaries), args.out / "balanced-variance.csv")
    if args.plot:
        plot(summaries, args.plot)


if __name__ == "__main__":
    main()
