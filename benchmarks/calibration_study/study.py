"""What every study shares: its size, its saved trials, its data and the shape of its table."""

import os
import sys
import time
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("MODELCMP_DATA", "data"))
LETTER = Path("datasets", "letter.csv.gz")
RESULTS = Path(__file__).parents[2] / "docs" / "results"


@dataclass(frozen=True)
class Run:
    """The settings that a study's `measure(run)` is given.

    Attributes:
        data: The folder of outside data.
        most: A limit on every number of trials.
        save: A folder that keeps each problem's trials, and from which they are read again.
    """

    data: Path = DATA
    most: int | None = None
    save: Path | None = None

    def count(self, full):
        return min(full, self.most or full)

    def trials(self, name, job, full):
        """The frame that `job(number of trials)` gives, unless it is saved under this name."""
        path = self.save and self.save / f"{name} ({self.count(full)}).csv.gz"
        if path and path.is_file():
            return pd.read_csv(path)
        start = time.process_time()
        trials = job(self.count(full))
        print(f"{name}: {time.process_time() - start:.0f} s", file=sys.stderr)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            trials.to_csv(path, index=False)
        return trials


def repeat(trial, trials, name):
    """The rows that `trial(rng)` yields, with a `trial` column. `name` seeds the trials."""
    seed = zlib.crc32(name.encode())
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pd.DataFrame(
            {"trial": number, **row}
            for number in range(trials)
            for row in trial(np.random.default_rng([seed, number]))
        )


def estimate(trials, keys, measures):
    """Each measure's mean and standard error, by `keys`. A trial counts once; NaN is left out.

    `measures` maps a name to a value for each row of `trials`.
    """
    values = trials[[*keys, "trial"]].assign(**measures)
    by_trial = values.groupby([*keys, "trial"], sort=False).mean().reset_index(keys)
    long = by_trial.melt(keys, var_name="measure", value_name="each").dropna()
    found = long.groupby([*keys, "measure"], sort=False)["each"]
    return found.agg(value="mean", se="sem", trials="count").reset_index()


def write_table(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, float_format="%.5g", lineterminator="\n")


def read_letter(data):
    """Letter's standardized features, and whether each letter is one of A to M."""
    X = pd.read_csv(data / LETTER)
    y = X.pop("letter").le("M").to_numpy(dtype=int)
    return ((X - X.mean()) / X.std()).to_numpy(), y
