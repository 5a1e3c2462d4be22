"""Every command that an error offers runs to its result."""

import shlex

import numpy as np
import pandas as pd
import pytest

from modelcmp.cli.main import main

RNG = np.random.default_rng(0)
FOLDS = pd.DataFrame(RNG.uniform(size=(20, 2)), columns=["a", "b"]).rename_axis("fold")
FOLDS = FOLDS.reset_index().melt("fold", var_name="model", value_name="value")
FLAWED_FOLDS = {
    "whole": FOLDS,
    "five": FOLDS[FOLDS["fold"] < 5],
    "one of five missing": FOLDS[FOLDS["fold"] < 5][1:],
    "one of twenty missing": FOLDS[1:],
    "numbered from 0 and from 1": FOLDS[FOLDS["fold"] < 5].assign(fold=[*range(5), *range(1, 6)]),
    "one dataset without gaps": FOLDS.rename(columns={"fold": "dataset"})[:21],
}


@pytest.mark.parametrize("command", ["rank", "leaderboard", "table", "compare --scores"])
@pytest.mark.parametrize("kind", FLAWED_FOLDS)
def test_an_offer_is_tried_as_far_as_the_result(tmp_path, capsys, command, kind):
    FLAWED_FOLDS[kind].to_csv(tmp_path / "scores.csv", index=False)
    assert main([*command.split(), str(tmp_path / "scores.csv")]) == 2
    lines = capsys.readouterr().err.splitlines()[1:]
    assert [main(shlex.split(line, comments=True)[1:]) for line in lines] == [0] * len(lines)
    assert lines or kind != "five"
