import threading
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from probes import Probe, calls, values
from sklearn import model_selection
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import modelcmp as mc
from modelcmp.evaluation import pool
from modelcmp.evaluation.options import Options
from modelcmp.evaluation.run import run
from modelcmp.scores.record import half_sample_scores
from modelcmp.scores.scores import record_of
from modelcmp.splits.half_samples import half_sample_splits


def halves(scores, model, metric="accuracy"):
    return half_sample_scores(record_of(scores), "data", model, metric)


def test_the_scores_are_those_of_a_plain_loop_and_enter_nothing_else(cancer):
    X, y = cancer
    options = {"cv": 3, "keep_predictions": True}
    plain = mc.evaluate({"m": GaussianNB()}, X, y, **options)
    confirmed = mc.evaluate({"m": GaussianNB()}, X, y, confirm=True, **options)
    splits = half_sample_splits(y, None, stratified=plain.design.stratified, random_state=0)
    loop = model_selection.cross_val_score(
        GaussianNB(), X, y, cv=[(split.train, split.test) for split in splits]
    )
    assert halves(confirmed, "m") == pytest.approx(loop.reshape(20, 2, 5))
    assert halves(plain, "m") is None and str(confirmed) == str(plain)
    assert_frame_equal(values(confirmed), values(plain))
    assert_frame_equal(confirmed.predictions("m"), plain.predictions("m"))


def test_they_are_saved_resumed_and_the_same_in_parallel(cancer, two_models, log, tmp_path):
    models, path = {"tree": two_models["tree"], "probe": Probe(log)}, tmp_path / "run.jsonl"
    options = {"cv": 2, "confirm": True, "checkpoint": path, "verify": False}
    first = mc.evaluate(models, *cancer, **options)
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-20]))
    assert halves(mc.read_scores(path), "tree") is None
    mc.evaluate(models, *cancer, n_jobs=2, **options)
    assert len(calls(log)) == 202 + 10
    mc.read_scores(path).save(path)
    back = mc.read_scores(path)
    assert np.array_equal(halves(back, "tree"), halves(first, "tree"))
    assert record_of(back).datasets["data"].confirms


def test_a_failure_is_a_reason_that_stops_the_rest_and_is_not_tried_again(cancer):
    models = {"knn": KNeighborsClassifier(55)}
    first = mc.evaluate(models, *cancer, cv=3, confirm=True)
    again = mc.evaluate(models, *cancer, cv=3, confirm=True, reuse=first)
    assert "n_neighbors" in halves(first, "knn") and first.failures().empty
    assert len(record_of(first).half_fits) == 1
    assert record_of(again).half_fits == record_of(first).half_fits


def test_too_few_groups_are_a_reason(cancer):
    scores = mc.evaluate(
        {"m": GaussianNB()}, *cancer, cv=3, groups=np.arange(120) % 9, confirm=True
    )
    assert "only 9 groups" in halves(scores, "m")


@pytest.mark.parametrize("door", [mc.evaluate, mc.compare])
@pytest.mark.parametrize("cv", [mc.splits.Holdout(), mc.splits.RandomMx2()], ids=repr)
def test_another_design_is_refused_before_any_fit(cancer, log, door, cv):
    with pytest.raises(mc.InputError, match="confirm=True.*k-fold"):
        door([Probe(log), GaussianNB()], *cancer, cv=cv, confirm=True)
    assert not calls(log)


def test_comparing_again_from_the_checkpoint_makes_no_fit(cancer, tmp_path, monkeypatch):
    models = {"bayes": GaussianNB(), "guess": DummyClassifier()}
    options = {"cv": 5, "confirm": True, "checkpoint": tmp_path / "run.jsonl"}
    first = mc.compare(models, *cancer, **options)
    assert first.pairs["confirming_pvalue"].notna().all()
    assert_frame_equal(values(first.scores), values(mc.evaluate(models, *cancer, cv=5)))
    saved = options["checkpoint"].read_bytes()
    monkeypatch.setattr(pool, "run_job", pytest.fail)
    assert str(mc.compare(models, *cancer, **options)) == str(first)
    assert options["checkpoint"].read_bytes() == saved
    assert_frame_equal(mc.compare_scores(mc.read_scores(options["checkpoint"])).pairs, first.pairs)


@pytest.mark.parametrize(
    ("neighbours", "groups", "reason"),
    [(55, None, "failed on half"), (5, np.arange(120) % 9, "only 9 groups")],
)
def test_a_comparison_stands_if_it_cannot_be_checked(cancer, neighbours, groups, reason):
    models = {"knn": KNeighborsClassifier(neighbours), "guess": DummyClassifier()}
    result = mc.compare(models, *cancer, cv=5, groups=groups, confirm=True)
    assert result.winner == "knn" and result.pairs["confirmed"].isna().all()
    assert reason in " ".join(str(result).split())


def test_own_code_that_failed_on_a_half_is_tried_again(cancer, log, tmp_path):
    options = {"cv": 2, "confirm": True, "checkpoint": tmp_path / "run.jsonl"}
    (tmp_path / "calls.log.fail").write_text("3")
    assert "told to fail" in halves(mc.evaluate({"m": Probe(log)}, *cancer, **options), "m")
    mc.evaluate({"m": Probe(log)}, *cancer, **options)
    assert halves(mc.read_scores(options["checkpoint"]), "m").shape == (20, 2, 5)


def test_a_later_stage_repeats_no_fit_and_no_warning(cancer, log, tmp_path):
    class Locked(Probe):
        def __reduce_ex__(self, protocol):
            return Locked, (threading.Lock(),)

    path = tmp_path / "run.jsonl"
    models = {"a": Locked(log), "b": GaussianNB(var_smoothing=-1)}
    X, y = pd.DataFrame(cancer[0]), pd.Series(cancer[1], np.arange(120)[::-1])
    options = Options(
        **dict.fromkeys(["scoring", "params", "n_jobs", "reuse", "progress", "random_state"]),
        cv=model_selection.KFold(3, shuffle=True),
        error_score=np.nan,
        keep_predictions=True,
        checkpoint=path,
        halves_for=lambda plan: [],
    )
    with pytest.warns(mc.ModelcmpWarning) as caught:
        first = run(models, {"data": (X, y)}, options)
    assert len(caught) == 3 and record_of(first).datasets["data"].confirms
    with warnings.catch_warnings(action="error", category=mc.ModelcmpWarning):
        options = replace(options, halves_for=lambda plan: ["a"])
        second = run(models, {"data": (X, y)}, options, so_far=[first])
    assert len(calls(log)) == 203 and halves(second, "b") is None
    for scores in (second, mc.read_scores(path)):
        assert_frame_equal(values(scores), values(first))
        assert halves(scores, "a").shape == (20, 2, 5)
