"""The trials of designs and tests, as rates in percent."""

import numpy as np
import pandas as pd

from .designs import CONFIRMED, PART_OF
from .study import estimate

KEYS = ["design", "test"]


def _covers(trials, truth, low="low", high="high"):
    """A missing or empty interval counts as a miss."""
    return 100.0 * truth.between(trials[low], trials[high])


def _one_model_coverage(trials, truth):
    return _covers(trials, truth, "score_low", "score_high").where(trials["score"].notna())


def _warnings(trials, claimed):
    """How many of the confirmed claims come with each warning, and how many with neither."""
    checked = claimed.where(trials["test"] == CONFIRMED)
    return {
        "claims warned, scores of 0": (100.0 * trials["collapsed"]).where(checked > 0),
        "claims warned, rare class": (100.0 * trials["rare"]).where(checked > 0),
        "false positives, with neither warning": checked * ~(trials["collapsed"] | trials["rare"]),
    }


def summarize_problem(trials, *, gap):
    """The rates of one synthetic problem, where the first model is better if there is a `gap`."""
    claimed = 100.0 * (trials["verdict"] != 0)
    if gap:
        distinct = trials.groupby([*KEYS, "trial"])["verdict"].transform("nunique")
        measures = {"power": 100.0 * (trials["verdict"] == 1), "agreement": 100.0 * (distinct == 1)}
        measures["fits"] = trials["fits"]
    else:
        measures = {"false positives": claimed, **_warnings(trials, claimed)}
    # The true score is the one that the design estimates without bias: its mean over all trials.
    truth = trials.groupby(KEYS)["score"].transform("mean")
    measures["coverage, one model"] = _one_model_coverage(trials, truth)
    return estimate(trials, KEYS, measures)


def summarize_problems(trials, gaps):
    tables = {name: summarize_problem(each, gap=name in gaps) for name, each in trials.items()}
    return pd.concat(tables, names=["problem"]).reset_index("problem")


def _letter_measures(trials):
    has_interval = trials["test"] != CONFIRMED
    return {
        "power": 100.0 * (trials["verdict"] == np.sign(trials["gap"])),
        "coverage": _covers(trials, trials["gap"]).where(has_interval),
        "width": 100 * (trials["high"] - trials["low"]).where(has_interval),
        "fits": trials["fits"],
    }


def summarize_letter(trials):
    """Over all pairs, then the coverage and the true gap of each. Gaps and widths are in points."""
    measures, by_pair = _letter_measures(trials), ["pair", *KEYS]
    alone = _one_model_coverage(trials, trials["true_score"])
    own = trials[~trials["design"].isin(PART_OF)].drop_duplicates(["pair", "design"])
    gaps = {"measure": "true gap", "value": 100 * own["gap"], "se": 100 * own["gap_se"]}
    return pd.concat(
        [
            estimate(trials.assign(pair="all"), by_pair, measures),
            estimate(trials, by_pair, {"coverage": measures["coverage"]}),
            estimate(trials, by_pair, {"coverage, first model": alone}),
            own[["pair", "design"]].assign(**gaps),
        ]
    )
