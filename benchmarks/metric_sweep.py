"""Each named metric's CPU time in `compare_predictions`, as a multiple of DeLong's test's."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special
from timing import print_table

import modelcmp as mc
from modelcmp.metrics.catalogue import find_formula, metric_names

N_CLASSES = 5


def settings(n: int) -> dict[str, dict[str, Any]]:
    rng = np.random.default_rng(1)
    return {
        "plain": {},
        "25 groups": {"groups": rng.integers(25, size=n)},
        "many groups": {"groups": rng.integers(n // 10, size=n)},
        "weights": {"sample_weight": rng.uniform(0.5, 2, n)},
        "time order": {"ordered": True},
    }


def test_set(kind: str, response: str, n: int) -> tuple[Any, dict[str, Any]]:
    """The truth of a task, and two models' outputs."""
    rng = np.random.default_rng(0)
    if kind == "regression":
        y = rng.gamma(4, size=n)
        return y, {name: y * rng.lognormal(0, 0.3, n) for name in "ab"}
    if kind == "multiclass":
        y = rng.integers(N_CLASSES, size=n)
        signal = 2 * np.eye(N_CLASSES)[y]
        scores = [special.softmax(signal + rng.normal(size=signal.shape), axis=1) for _ in "ab"]
        labels = [each.argmax(axis=1) for each in scores]
    else:
        y = (rng.random(n if kind == "binary" else (n, N_CLASSES)) < 0.2).astype(int)
        scores = [special.expit(2 * y - 2 + rng.normal(size=y.shape)) for _ in "ab"]
        labels = [(each > 0.5).astype(int) for each in scores]
    return y, dict(zip("ab", labels if response == "predict" else scores, strict=True))


def cases() -> Iterator[tuple[str, str, str]]:
    """Each metric, under one of its names, on each task that it fits."""
    seen = []
    for name in sorted(metric_names(), key=len):
        # Other values of β, and other quantiles, run the same code.
        is_variant = name.startswith(("f2", "pinball_"))
        if (formula := find_formula(name)) not in seen and not is_variant:
            seen.append(formula)
            kinds = (kind for kind in formula.kinds if kind != "numeric classes")
            yield from ((name, kind, formula.response) for kind in kinds)


def cpu_seconds(work: Callable[[], Any], rounds: int) -> float:
    seconds = []
    for _ in range(rounds):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return min(seconds)


def compare(y: Any, outputs: dict[str, Any], **options: Any) -> None:
    str(mc.compare_predictions(y, outputs, **options))


def ratio(name: str, data: tuple[Any, Any], setting: dict[str, Any], delong: float) -> str:
    """The time as a multiple of DeLong's; a dash where the metric refuses the setting."""
    try:
        seconds = cpu_seconds(partial(compare, *data, scoring=name, **setting), 1)
    except mc.InputError:
        return "–"
    return f"{seconds / delong:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", nargs="*", help="by default, all")
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # top_k_accuracy warns on two classes
    data = test_set("binary", "decision_function", args.rows)
    delong = cpu_seconds(partial(compare, *data, scoring="roc_auc", test="delong"), 5)
    columns = settings(args.rows)
    print(f"DeLong's test on {args.rows:,} rows takes {delong:.2f} s of CPU time.\n")
    print_table(["Metric", "Task", *columns], [])
    for name, kind, response in cases():
        if name in args.metrics or not args.metrics:
            data = test_set(kind, response, args.rows)
            ratios = [ratio(name, data, setting, delong) for setting in columns.values()]
            print(f"| {name} | {kind} |", " | ".join(ratios), "|", flush=True)


if __name__ == "__main__":
    main()
