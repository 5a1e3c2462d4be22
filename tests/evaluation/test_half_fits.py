import threading
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from probes import Probe, calls, has_fits_to_make, values
from sklearn import model_selection
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import modelcmp as mc
from modelcmp import splits
from modelcmp.evaluation import pool
from modelcmp.evaluation.evaluate import run
from modelcmp.evaluation.work import Options
from modelcmp.scores.record import half_sample_scores
from modelcmp.scores.scores import record_of
from modelcmp.splits.designs import as_design
from modelcmp.splits.half_samples import half_sample_pairs, half_shape_for


def halves(scores, model, metric="accuracy"):
    return half_sample_scores(record_of(scores), "data", model, metric)


def test_the_scores_are_those_of_a_plain_loop_and_enter_nothing_else(cancer):
    X, y = cancer
    options = {"cv": 3, "keep_predictions": True}
    plain = mc.evaluate({"m": GaussianNB()}, X, y, **options)
    confirmed = mc.evaluate({"m": GaussianNB()}, X, y, confirm=True, **options)
    pairs = half_sample_pairs(y, None, stratified=plain.design.stratified, random_state=0)
    loop = model_selection.cross_val_score(GaussianNB(), X, y, cv=pairs)
    assert halves(confirmed, "m") == pytest.approx(loop.reshape(20, 2, 5))
    assert halves(plain, "m") is None and str(confirmed) == str(plain)
    assert_frame_equal(values(confirmed), values(plain))
    assert_frame_equal(confirmed.predictions("m"), plain.predictions("m"))


def test_they_are_saved_resumed_and_the_same_in_parallel(cancer, two_models, log, tmp_path):
    models, path = {"tree": two_models["tree"], "probe": Probe(log)}, tmp_path / "run.jsonl"
    options = {"cv": 2, "confirm": True, "checkpoint": path, "verify": False}
    first = mc.evaluate(models, *cancer, **options)
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-20]))
    cut_off = mc.read_scores(path)
    assert halves(cut_off, "tree") is None
    assert has_fits_to_make(record_of(cut_off)) and record_of(cut_off).progress == (384, 404)
    mc.evaluate(models, *cancer, n_jobs=2, **options)
    assert len(calls(log)) == 202 + 10
    mc.read_scores(path).save(path)
    back = mc.read_scores(path)
    assert not has_fits_to_make(record_of(back))
    assert np.array_equal(halves(back, "tree"), halves(first, "tree"))
    assert record_of(back).datasets["data"].half_shape == (20, 5)


def test_a_failure_is_a_reason_that_stops_the_rest_and_is_not_tried_again(cancer):
    models = {"knn": KNeighborsClassifier(55)}
    first = mc.evaluate(models, *cancer, cv=3, confirm=True)
    again = mc.evaluate(models, *cancer, cv=3, confirm=True, reuse=first)
    assert "n_neighbors" in halves(first, "knn") and first.failures().empty
    assert len(record_of(first).half_fits) == 1 and not has_fits_to_make(record_of(first))
    assert record_of(again).half_fits == record_of(first).half_fits


def test_too_few_groups_are_a_reason(cancer):
    scores = mc.evaluate(
        {"m": GaussianNB()}, *cancer, cv=3, groups=np.arange(120) % 9, confirm=True
    )
    assert "only 9 groups" in halves(scores, "m")


@pytest.mark.parametrize("door", [mc.evaluate, mc.compare])
@pytest.mark.parametrize("cv", [mc.splits.Holdout(), mc.splits.LeaveOneOut()], ids=repr)
def test_another_design_is_refused_before_any_fit(cancer, log, door, cv):
    with pytest.raises(mc.InputError, match="confirm=True.*k-fold"):
        door([Probe(log), GaussianNB()], *cancer, cv=cv, confirm=True)
    assert not calls(log)


def test_comparing_again_from_the_checkpoint_makes_no_fit(cancer, tmp_path, monkeypatch):
    models = {"bayes": GaussianNB(), "guess": DummyClassifier()}
    options = {"cv": 5, "confirm": True, "checkpoint": tmp_path / "run.jsonl"}
    first = mc.compare(models, *cancer, **options)
    assert_frame_equal(values(first.scores), values(mc.evaluate(models, *cancer, cv=5)))
    saved = options["checkpoint"].read_bytes()
    monkeypatch.setattr(pool, "run_job", pytest.fail)
    assert str(mc.compare(models, *cancer, **options)) == str(first)
    assert options["checkpoint"].read_bytes() == saved
    assert_frame_equal(mc.compare_scores(mc.read_scores(options["checkpoint"])).pairs, first.pairs)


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
    X, y = pd.DataFrame(cancer[0]), cancer[1]
    options = Options(
        **dict.fromkeys(["scoring", "params", "n_jobs", "reuse", "progress", "random_state"]),
        cv=model_selection.KFold(3, shuffle=True, random_state=0),
        error_score=np.nan,
        keep_predictions=True,
        checkpoint=path,
    )
    with pytest.warns(mc.ModelcmpWarning) as caught:
        first = run(models, {"data": (X, y)}, options)
    assert len(caught) == 2
    with warnings.catch_warnings(action="error", category=mc.ModelcmpWarning):
        options = replace(options, confirm=True)
        second = run(models, {"data": (X, y)}, options, so_far=[first])
    assert len(calls(log)) == 203 and "failed" in halves(second, "b")
    for scores in (second, mc.read_scores(path)):
        assert_frame_equal(values(scores), values(first))
        assert halves(scores, "a").shape == (20, 2, 5)


@pytest.mark.parametrize(
    ("cv", "shape"),
    [
        (splits.KFold(10, n_repeats=10), (20, 5)),
        (splits.KFold(5, n_repeats=10), (20, 5)),
        (splits.KFold(7, n_repeats=7), (10, 3)),
        (splits.KFold(6), (10, 3)),
        (splits.KFold(2, n_repeats=2), (10, 3)),
        (splits.Holdout(n_repeats=30), (10, 3)),
        (splits.Bootstrap(50), (20, 5)),
        (splits.BalancedMx2(15), (10, 3)),
        (splits.RandomMx2(3), (10, 3)),
        (splits.RandomMx2(30), (20, 5)),
        (splits.KFold(5), None),
        (splits.RandomMx2(5), None),
        (splits.Holdout(), None),
        (splits.LeaveOneOut(), None),
        (model_selection.TimeSeriesSplit(10), None),
    ],
    ids=repr,
)
def test_each_design_has_its_default_fits(cv, shape):
    assert half_shape_for(as_design(cv)) == shape
    assert half_shape_for(as_design(cv), confirm=False) is None


def options_with(**settings):
    unset = dict.fromkeys(["cv", "scoring", "params", "n_jobs", "reuse", "checkpoint", "progress"])
    return Options(**unset | settings, error_score="raise", keep_predictions=False, random_state=0)


def test_naming_the_test_gives_fits_to_a_design_that_has_none_by_default():
    options = options_with(needs_halves=True)
    assert [options.half_shape(as_design(k)) for k in (5, 10)] == [(20, 5), (10, 3)]


def test_later_looks_repeat_no_fit(cancer, log):
    stages = []
    for m, n_halvings in [(3, 5), (7, 10), (15, 20)]:
        options = options_with(cv=splits.BalancedMx2(m), looks=(3, 7, 15))
        stages.append(run({"m": Probe(log)}, {"data": cancer}, options, so_far=stages[-1:]))
        assert halves(stages[-1], "m").shape == (n_halvings, 2, 3)
        assert len(calls(log)) == 2 * m + 6 * n_halvings
    alone = mc.evaluate({"m": GaussianNB()}, *cancer, cv=splits.BalancedMx2(15))
    assert np.array_equal(halves(alone, "m"), halves(stages[-1], "m")[:10])


def test_a_checkpoint_keeps_the_fits_of_two_shapes_apart(cancer, log, tmp_path):
    options = {"cv": 6, "checkpoint": tmp_path / "run.jsonl", "verify": False}
    small = mc.evaluate({"m": Probe(log)}, *cancer, **options)
    full = mc.evaluate({"m": Probe(log)}, *cancer, confirm=True, **options)
    again = mc.evaluate({"m": Probe(log)}, *cancer, **options)
    assert len(calls(log)) == 6 + 60 + 200
    assert np.array_equal(halves(again, "m"), halves(small, "m"))
    assert np.array_equal(halves(mc.read_scores(options["checkpoint"]), "m"), halves(full, "m"))


def test_merged_scores_have_half_samples_only_if_every_model_has(cancer):
    def scores(name, **options):
        return mc.evaluate({name: GaussianNB()}, *cancer, cv=6, **options)

    assert halves(scores("a").merge(scores("b")), "b").shape == (10, 2, 3)
    assert halves(scores("a").merge(scores("a", confirm=False)), "a").shape == (10, 2, 3)
    mixed = record_of(scores("a").merge(scores("b", confirm=False)))
    assert mixed.datasets["data"].half_shape is None and not has_fits_to_make(mixed)
