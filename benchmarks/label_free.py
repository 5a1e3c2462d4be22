"""How well metrics can be estimated without labels, on UJIIndoorLoc and Turkiye.

    python benchmarks/label_free.py [--data FOLDER] [--seeds N] [--csv FILE]
    python benchmarks/label_free.py --memory

The model is ML-kNN with its defaults. docs/label-free.md describes the experiment.
"""

import argparse
import itertools
import os
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tabulate import tabulate
from tqdm import tqdm

from modelcmp.models import MLkNN
from modelcmp.shift import PerformanceEstimator, graded_batches, mmd, mmd_test, mmr
from modelcmp.shift.line import cross_validated_errors

METRICS = ["hamming_loss", "one_error", "coverage", "ranking_loss", "label_average_precision"]
ESTIMATORS = {
    "MMD": ["mmd"],
    "MMR": ["mmr"],
    "MMD and MMR": ["mmd", "mmr"],
    "Confidence": ["confidence"],
    "MMR and confidence": ["mmr", "confidence"],
}
TRAIN_SIZES, BATCH_SIZES, N_BATCHES = (801, 1200), (90, 250), 20
SETTING = ["Data", "Batches", "Train", "Size"]
RESULTS = Path(__file__).resolve().parents[1] / "docs/results/label-free.csv"


class Dataset(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    is_far: np.ndarray


def one_hot(frame: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(frame.astype(str)).to_numpy(dtype=int)


def ujiindoorloc(folder: Path) -> Dataset:
    """Far rows are the second collection. The labels are the building and the floor."""
    first, second = (
        pd.read_csv(folder / f"ujiindoorloc_{part}.csv.gz") for part in ("train", "validation")
    )
    rows = pd.concat([first, second], ignore_index=True)
    signals = rows.filter(like="WAP").replace(100, -105).to_numpy(dtype=float)
    return Dataset(signals, one_hot(rows[["BUILDINGID", "FLOOR"]]), rows.index >= len(first))


def turkiye(folder: Path) -> Dataset:
    """Far rows are courses 10 to 13. The labels are the instructor, attendance and difficulty."""
    rows = pd.read_csv(folder / "turkiye.csv.gz")
    labels = one_hot(rows[["instr", "attendance", "difficulty"]])
    return Dataset(rows.filter(like="Q").to_numpy(float), labels, rows["class"].to_numpy() >= 10)


def trial(data: Dataset, n_train: int, seed: int) -> list[dict]:
    """The errors of every estimator, for one training set."""
    X, Y, is_far = data
    train, rest = np.split(
        np.random.default_rng(seed).permutation(np.flatnonzero(~is_far)), [n_train]
    )
    near, far = (X[rest], Y[rest]), (X[is_far], Y[is_far])
    model = MLkNN().fit(X[train], Y[train])
    features = ["mmd", "mmr", "confidence"]
    estimator = PerformanceEstimator(model, X[train], scoring=METRICS, features=features)
    records = []
    for size, kind in itertools.product(BATCH_SIZES, ["graded", "one pool"]):
        estimator.fit(draw_batches(kind, near, far, size, seed))
        setting = {"Batches": kind, "Train": n_train, "Size": size}
        records += [setting | row for row in summaries(estimator, Y.shape[1])]
    return records


def summaries(estimator: PerformanceEstimator, n_labels: int) -> Iterator[dict]:
    """The errors for each choice of features, from batches that were measured once."""
    for metric, (name, features) in itertools.product(METRICS, ESTIMATORS.items()):
        bounds = (0, n_labels - 1 if metric == "coverage" else 1)
        data = estimator.distances_[features].to_numpy(), estimator.scores_[metric].to_numpy()
        error, error_of_mean = cross_validated_errors(*data, bounds, 0)
        yield {"metric": metric, "estimator": name, "error": error, "error_of_mean": error_of_mean}


def draw_batches(kind: str, near: tuple, far: tuple, size: int, seed: int) -> list[tuple]:
    if kind == "graded":
        return graded_batches(near, far, n_batches=N_BATCHES, size=size, random_state=seed)
    rng, (X, Y) = np.random.default_rng(seed), far
    draws = (rng.choice(len(X), size, replace=False) for _ in range(N_BATCHES))
    return [(X[rows], Y[rows]) for rows in draws]


def over_seeds(rows: pd.DataFrame) -> pd.Series:
    """Mean errors and their ratio, with standard errors; the ratio's is by the delta method."""
    error, baseline = rows["error"], rows["error_of_mean"]
    ratio = error.mean() / baseline.mean()
    return pd.Series(
        {
            "error": error.mean(),
            "error_se": error.sem(),
            "error_of_mean": baseline.mean(),
            "error_of_mean_se": baseline.sem(),
            "ratio": ratio,
            "ratio_se": (error - ratio * baseline).sem() / baseline.mean(),
            "seeds": len(rows),
        }
    )


def full_table(results: pd.DataFrame) -> pd.DataFrame:
    cells = results.groupby([*SETTING, "metric", "estimator"], sort=False)
    return cells[["error", "error_of_mean"]].apply(over_seeds).reset_index()


def ratio_table(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["metric"] == METRICS[0]]
    ratios = rows.pivot_table("ratio", SETTING, "estimator")[list(ESTIMATORS)]
    return ratios.reset_index().sort_values(SETTING, ascending=[False, True, True, True])


def show(title: str, table: pd.DataFrame) -> None:
    print(f"### {title}\n\n{tabulate(table, 'keys', 'github', showindex=False, floatfmt='.2f')}\n")


def measure_memory() -> None:
    rng = np.random.default_rng(0)
    train, new = rng.normal(size=(20_000, 520)), rng.normal(size=(1_000, 520))
    records = []
    for function in (mmr, mmd, mmd_test):
        tracemalloc.start()
        start = time.process_time()
        function(train, new)
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        records.append((function.__name__, round(peak / 1e6), round(seconds)))
    table = pd.DataFrame(records, columns=["Function", "Peak MB beyond the input", "CPU seconds"])
    show("20,000 × 520 training rows against 1,000 new ones", table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    default = os.environ.get("MODELCMP_DATA", Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--data", type=Path, default=default, help="the folder above datasets/")
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--csv", type=Path, default=RESULTS, help="where the full table goes")
    parser.add_argument("--memory", action="store_true", help="only measure the distances' cost")
    args = parser.parse_args()
    if args.memory:
        return measure_memory()
    if args.seeds < 2:
        parser.error("--seeds must be 2 or more, to give standard errors")
    try:
        folder = args.data / "datasets"
        datasets = {"UJIIndoorLoc": ujiindoorloc(folder), "Turkiye": turkiye(folder)}
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing; set --data or MODELCMP_DATA")

    runs = list(itertools.product(datasets, TRAIN_SIZES, range(args.seeds)))
    results = pd.concat(
        pd.DataFrame(trial(datasets[name], n_train, seed)).assign(Data=name)
        for name, n_train, seed in tqdm(runs, disable=None)
    )
    table = full_table(results)
    args.csv.parent.mkdir(parents=True, exist_ok=True)
    table.rename(columns=str.lower).to_csv(args.csv, index=False, float_format="%.4g")
    show("Hamming loss: error over the error of the mean", ratio_table(table))
    return None


if __name__ == "__main__":
    main()
