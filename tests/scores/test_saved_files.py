import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from probes import has_fits_to_make
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB

import modelcmp as mc
from modelcmp.scores.record import half_sample_scores
from modelcmp.scores.scores import record_of
from modelcmp.splits import Bootstrap, KFold, LeaveOneOut

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scores.jsonl"


@pytest.fixture
def saved(cancer, two_models, path):
    scores = mc.evaluate(two_models, *cancer, cv=3)
    scores.save(path)
    return scores


def assert_comes_back_whole(scores, path):
    scores.save(path)
    back = mc.read_scores(path)
    assert_frame_equal(back.to_frame(), scores.to_frame(), check_exact=True)
    assert_frame_equal(back.summary(), scores.summary(), check_exact=True)
    assert (back.design, back.notes, str(back)) == (scores.design, scores.notes, str(scores))
    for line in path.read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)
    return back


@pytest.mark.parametrize("cv", [KFold(3, stratify=True), Bootstrap(3), LeaveOneOut()], ids=repr)
@pytest.mark.parametrize("labels", [[0, 1], ["NA", "猫"], [False, True], [1.0, 2.0]])
def test_a_run_comes_back_whole(cancer, path, cv, labels):
    X, y = cancer[0][:40], np.array(labels)[cancer[1][:40]]
    options = {"cv": cv, "scoring": ["f1", "log_loss"], "keep_predictions": True}
    options["pos_label"] = labels[0]
    scores = mc.evaluate({'a\n"b': GaussianNB()}, X, y, **options)
    back = assert_comes_back_whole(scores, path)
    assert_frame_equal(back.predictions('a\n"b'), scores.predictions('a\n"b'), check_exact=True)


def test_multi_label_predictions_come_back(cancer, path):
    Y = np.column_stack([cancer[1], cancer[0][:, 1] > 19])
    models = {"m": MultiOutputClassifier(GaussianNB())}
    scores = mc.evaluate(models, cancer[0], Y, cv=2, scoring="coverage", keep_predictions=True)
    assert_frame_equal(
        assert_comes_back_whole(scores, path).predictions("m"), scores.predictions("m")
    )


def test_scores_from_elsewhere_come_back_with_gaps_and_assumptions(path):
    frame = pd.DataFrame({"fold": [0, 1], "z": [0.1 + 0.2, np.nan], "a": [1e-300, 2.0]})
    back = assert_comes_back_whole(mc.Scores.from_frame(frame), path)
    assert back.models == ("z", "a") and "assumed" in str(back)


def test_scores_are_immutable(saved):
    frame = saved.to_frame()
    frame["value"] = 0.0
    assert saved.to_frame()["value"].min() > 0
    with pytest.raises(AttributeError):
        saved.design = None


def test_the_header_has_fingerprints_and_each_fit_a_line(saved, path):
    header, *fits = map(json.loads, path.read_text().splitlines())
    assert (header["version"], header["design"]["kind"], len(fits)) == (3, "kfold", 6)
    data = header["datasets"]["data"]
    assert len(data["fingerprint"]) == len(header["models"]["tree"]["fingerprint"]) == 64
    assert len(set(data["splits"].values())) == 3


def test_a_failed_save_leaves_the_old_file(saved, path, monkeypatch):
    before = path.read_bytes()

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        saved.save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
        lambda text: text.rstrip(),
        lambda text: text + b'{"dataset": "da',
    ],
)
def test_a_file_that_went_through_an_editor_reads_the_same(saved, path, edit):
    renamed = path.with_suffix(".txt")
    renamed.write_bytes(edit(path.read_bytes()))
    assert_frame_equal(mc.read_scores(renamed).to_frame(), saved.to_frame())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 3', '"version": 4', "version 4.*Upgrade"),
        ('"fold": 1', '"fold: 1', "Line 4 .* damaged"),
        ('"model": "tree"', '"model": "shrub"', "Line 3 .* damaged"),
        ('"fold": 1', '"fold": 1.5', "Line 4 .* damaged"),
        ('"higher_is_better": true', '"higher_is_better": "no"', "Line 1 .* damaged"),
        ("modelcmp-scores", "other", "does not start with the header"),
    ],
)
def test_damage_is_named(saved, path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(mc.InputError, match=message):
        mc.read_scores(path)


def test_options_for_tables_are_not_quietly_ignored(saved, path):
    with pytest.raises(mc.InputError, match="design="):
        mc.read_scores(path, design="runs")


def test_a_file_past_the_limit_is_refused_until_the_limit_is_raised(saved, path, monkeypatch):
    with path.open("ab") as file:
        file.write(b" " * 10**6)
    monkeypatch.setenv("MODELCMP_MAX_SAVED_MB", "1")
    with pytest.raises(mc.InputError, match="has 2 MB.*MODELCMP_MAX_SAVED_MB=4"):
        mc.read_scores(path)
    monkeypatch.setenv("MODELCMP_MAX_SAVED_MB", "4")
    assert_frame_equal(mc.read_scores(path).to_frame(), saved.to_frame())


def test_short_scores_count_for_what_they_take_in_memory(path, monkeypatch):
    mc.Scores.from_frame(pd.DataFrame({"a": [0.5], "b": [0.7]})).save(path)
    path.write_text(path.read_text() + path.read_text().splitlines(keepends=True)[-1] * 7000)
    monkeypatch.setenv("MODELCMP_MAX_SAVED_MB", "1")
    assert path.stat().st_size < 10**6
    with pytest.raises(mc.InputError, match="counts as 2 MB"):
        mc.read_scores(path)


def test_the_sample_of_version_1_opens_whole():
    """Never rewrite the sample: it stands for the files that users hold."""
    scores = mc.read_scores(SAMPLES / "version-1.jsonl")
    assert (scores.models, scores.metrics) == (("bayes", "stump"), ("accuracy", "log_loss"))
    assert str(scores.design) == "3 bootstrap resamples" and len(scores.to_frame()) == 12
    kept = scores.predictions("bayes")
    assert set(kept["y_true"]) == {"no", "yes"} and kept["y_proba"].between(0, 1).all()
    accuracy = (kept["y_true"] == kept["y_pred"]).groupby(kept["repeat"]).mean().mean()
    summary = scores.summary().iloc[0]
    assert summary["mean"] == pytest.approx(accuracy)
    assert summary[[".632", ".632+"]].tolist() == pytest.approx([0.8135556, 0.8054068])


def sample_data():
    row = np.arange(40)
    X = np.column_stack([row * 7 % 11, row * 5 % 13]).astype(float)
    return row, X, np.where(X.sum(1) + row % 7 > 14, "ill", "well")


@pytest.mark.parametrize(
    ("n_half_fits", "shape", "is_unfinished"),
    [(200, (20, 5), False), (150, (20, 5), True), (0, None, False)],
)
def test_version_2_tells_by_its_fits_what_was_planned(path, n_half_fits, shape, is_unfinished):
    header, *fits = (SAMPLES / "version-2.jsonl").read_text().splitlines()
    header = json.loads(header)
    del header["models"]["search"]
    own = [line for line in fits if '"model": "own"' in line][: 2 + n_half_fits]
    path.write_text("\n".join([json.dumps(header), *own]))
    record = record_of(mc.read_scores(path))
    assert (record.datasets["data"].half_shape, has_fits_to_make(record)) == (shape, is_unfinished)


def test_the_sample_of_version_3_opens_whole_and_still_matches_its_data(path):
    """Never rewrite the sample: it stands for the files that users hold."""
    scores = mc.read_scores(SAMPLES / "version-3.jsonl")
    row, X, y = sample_data()
    options = {"cv": 6, "groups": [f"Ann {n // 2}" for n in row], "keep_predictions": True}
    both = record_of(scores.merge(mc.evaluate({"new": GaussianNB()}, X, y, **options)))
    saved = half_sample_scores(both, "data", "bayes", "accuracy")
    assert saved.shape == (10, 2, 3)
    assert saved == pytest.approx(half_sample_scores(both, "data", "new", "accuracy"))
    assert_comes_back_whole(scores, path)


def test_a_file_holds_codes_for_the_groups_in_the_order_of_their_labels(path):
    _, X, y = sample_data()
    names = ["Zoe", "Ann", "Max", "Bob"] * 10
    mc.evaluate([GaussianNB()], X, y, cv=2, groups=names, keep_predictions=True).save(path)
    assert "Zoe" not in path.read_text()
    assert (
        record_of(mc.read_scores(path)).datasets["data"].rows.groups.tolist() == [3, 0, 2, 1] * 10
    )


def test_the_sample_of_version_2_opens_whole_and_still_matches_its_data(path):
    """Never rewrite the sample: it stands for the files that users hold."""
    scores = mc.read_scores(SAMPLES / "version-2.jsonl")
    row, X, y = sample_data()
    weights = 1.0 + row % 3
    options = {"groups": row // 2, "sample_weight": weights, "pos_label": "ill"}
    fresh = mc.evaluate({"new": GaussianNB()}, X, y, cv=2, scoring="brier", confirm=True, **options)
    assert record_of(scores).datasets["data"].half_shape is None  # only "own" has the fits
    assert len(record_of(scores).half_fits) == 200 and not has_fits_to_make(record_of(scores))
    both = record_of(scores.select(models="own").merge(fresh))
    assert half_sample_scores(both, "data", "own", "brier") == pytest.approx(
        half_sample_scores(both, "data", "new", "brier")
    )
    assert scores.models == ("own", "search") and len(scores.to_frame()) == 4
    assert scores.notes == fresh.notes and len(scores.notes) == 2
    assert scores.best_params()["var_smoothing"].tolist() == [0.001, 0.001]
    assert scores.to_frame(predict_time=True)["predict_time"].gt(0).all()
    kept = scores.predictions("own").query("fold == 0")
    losses = (kept["y_proba"] - (kept["y_true"] == "ill")) ** 2
    expected = np.average(losses, weights=weights[kept["row"]])
    assert scores.to_frame()["value"][0] == pytest.approx(expected)
    assert all(fit.sample for fit in both.fits_by_cell["data", "own"])
    assert_comes_back_whole(scores, path)


def test_a_search_stays_one_when_saved_and_prints_its_selected_score(cancer, path):
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 0.01, 1]}).fit(*cancer)
    back = assert_comes_back_whole(mc.Scores.from_search(search), path)
    result = mc.compare_scores(back)
    assert back.design.searched
    assert f"{result.selected_score().estimate:.3f}" in str(result)


@pytest.mark.parametrize("metric", ["f1", "average_precision"])
def test_scores_whose_positive_class_was_assumed_are_still_compared(cancer, path, metric):
    X, y = cancer[0][:, :2], np.array(["ill", "well"])[cancer[1]]
    models = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=1)}
    options = {"scoring": metric, "pos_label": "well", "keep_predictions": True}
    scores = mc.evaluate(models, X, y, cv=mc.splits.Holdout(), **options)
    scores.save(path)
    path.write_text(path.read_text().replace('"pos_label": "well"', '"pos_label": null'))
    assert_frame_equal(
        mc.compare_scores(mc.read_scores(path)).pairs, mc.compare_scores(scores).pairs
    )
