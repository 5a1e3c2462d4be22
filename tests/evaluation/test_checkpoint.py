import contextlib
import errno
import functools
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from probes import Hits, Probe, calls, values, wait_for
from sklearn import model_selection
from sklearn.naive_bayes import GaussianNB

import modelcmp as mc
from modelcmp.metrics import Metric
from modelcmp.splits import KFold, LeaveOneOut

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
RUN = """
import resource, signal, sys, numpy as np, modelcmp as mc
from probes import Probe
folder, pause, limit = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
signal.signal(signal.SIGINT, signal.default_int_handler)
data = np.load(f"{folder}/data.npz")
model = Probe(f"{folder}/calls.log", pause)
mc.evaluate
if limit:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
try:
    path = f"{folder}/run.jsonl"
    mc.evaluate([model], data["X"], data["y"], cv=20, confirm=False, checkpoint=path)
except OSError as error:
    print(error.errno, error)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture
def start(cancer, tmp_path):
    np.savez(tmp_path / "data.npz", X=cancer[0], y=cancer[1])

    def in_a_new_process(pause, limit=0):
        command = [sys.executable, "-B", "-c", RUN, str(tmp_path), str(pause), str(limit)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        return subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes)

    return in_a_new_process


def resumes(cancer, model, path):
    """Check that the same call fits just what the file lacks, and ends with the right scores."""
    partial = mc.read_scores(path)
    saved, before = len(partial.to_frame()), len(calls(model.log))
    assert 0 < saved < 20 and f"{saved} of 20 fits" in str(partial)
    assert before - saved <= 1
    resumed = mc.evaluate([model], *cancer, cv=20, confirm=False, checkpoint=path)
    assert len(calls(model.log)) - before == 20 - saved + min(saved, 3)  # three to check its code
    assert_frame_equal(
        values(resumed), values(mc.evaluate([Probe(model.log)], *cancer, cv=20, confirm=False))
    )
    assert_frame_equal(mc.read_scores(path).to_frame(), resumed.to_frame())


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_run_carries_on_and_locks_out_others_while_it_lives(
    cancer, log, path, start, name
):
    with start(pause=0.1) as process:
        wait_for(lambda: len(calls(log)) >= 3)
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(mc.InputError, match="another run"):
                mc.evaluate([Probe(log, 0.1)], *cancer, cv=20, confirm=False, checkpoint=path)
            with pytest.raises(mc.InputError, match="another run"):
                mc.read_scores(path).save(path)
        finally:
            process.send_signal(getattr(signal, name))
            process.send_signal(signal.SIGCONT)
    resumes(cancer, Probe(log, 0.1), path)


@posix_only
def test_a_full_disk_loses_nothing(cancer, log, path, start):
    out, _ = start(pause=0.0, limit=3000).communicate()
    assert out.startswith(str(errno.EFBIG)) and "repeat the call" in out
    resumes(cancer, Probe(log), path)


def test_a_failed_fit_loses_nothing(cancer, log, path):
    Path(f"{log}.fail").write_text("7")
    with pytest.raises(mc.FitError):
        mc.evaluate([Probe(log)], *cancer, cv=20, confirm=False, checkpoint=path)
    resumes(cancer, Probe(log), path)


def test_a_recorded_failure_is_tried_again(cancer, log, path):
    Path(f"{log}.fail").write_text("1")
    with pytest.warns(mc.ModelcmpWarning):
        mc.evaluate([Probe(log)], *cancer, cv=3, checkpoint=path, error_score=np.nan)
    mc.evaluate([Probe(log)], *cancer, cv=3, checkpoint=path, verify=False)
    assert len(calls(log)) == 3 and mc.read_scores(path).failures().empty


def test_a_file_torn_anywhere_carries_on(cancer, two_models, path):
    expected = values(mc.evaluate(two_models, *cancer, cv=2, checkpoint=path))
    whole = path.read_bytes()
    for length in [0, 5, *range(40, len(whole), 131), len(whole) - 2, len(whole) - 1]:
        path.write_bytes(whole[:length])
        mc.evaluate(two_models, *cancer, cv=KFold(2, n_repeats=2), checkpoint=path)
        frame = values(mc.read_scores(path))
        assert_frame_equal(frame[frame["repeat"] == 0].reset_index(drop=True), expected)
        assert len(frame) == 8


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n"])
def test_other_line_ends_lose_no_fit(cancer, two_models, path, line_end):
    mc.benchmark(two_models, {"a": cancer}, cv=2, checkpoint=path)
    path.write_bytes(path.read_bytes().replace(b"\n", line_end))
    mc.benchmark(two_models, {"b": cancer}, cv=2, checkpoint=path)
    assert mc.read_scores(path).to_frame()["dataset"].tolist() == ["a"] * 4 + ["b"] * 4


def test_a_saved_file_can_be_appended_to_and_keeps_what_a_call_does_not_ask_for(
    cancer, two_models, path
):
    mc.benchmark(two_models, {"a": cancer}, cv=KFold(2, n_repeats=2)).save(path)
    before = path.read_bytes()
    mc.benchmark(two_models, {"a": cancer}, cv=2, checkpoint=path)
    assert path.read_bytes() == before
    added = mc.benchmark(two_models, {"b": cancer}, cv=2, checkpoint=path)
    whole = mc.read_scores(path)
    assert path.read_bytes().startswith(before)
    assert (added.datasets, whole.datasets, len(whole.to_frame())) == (("b",), ("a", "b"), 12)


def test_reused_fits_are_copied_into_the_checkpoint(cancer, two_models, path):
    first = mc.evaluate(two_models, *cancer, cv=2)
    mc.evaluate(two_models, *cancer, cv=2, reuse=first, checkpoint=path)
    assert_frame_equal(mc.read_scores(path).to_frame(), first.to_frame())


def test_a_stale_checkpoint_is_refused_and_left_alone(cancer, two_models, path):
    mc.evaluate(two_models, *cancer, cv=2, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(mc.InputError, match="data .* changed since the scores in `checkpoint=`"):
        mc.evaluate(two_models, cancer[0] + 1, cancer[1], cv=2, checkpoint=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "text", ["my thesis", "a,b\n1,2\n", '{"format": "other"}\n', '{"about": "modelcmp-scores"']
)
def test_a_file_that_is_not_ours_is_never_overwritten(cancer, two_models, path, text):
    path.write_text(text)
    with pytest.raises(mc.InputError, match="not a modelcmp scores file"):
        mc.evaluate(two_models, *cancer, cv=2, checkpoint=path)
    with pytest.raises(mc.InputError, match="not a modelcmp scores file"):
        mc.evaluate(two_models, *cancer, cv=2).save(path)
    assert path.read_text() == text


@pytest.mark.filterwarnings("ignore::modelcmp.ModelcmpWarning")
@pytest.mark.parametrize("error_score", ["raise", np.nan])
def test_a_model_that_only_failed_can_be_mended(cancer, log, path, error_score):
    def run(smoothing):
        models = {"sound": Probe(log), "broken": GaussianNB(var_smoothing=smoothing)}
        return mc.evaluate(
            models, *cancer, cv=3, checkpoint=path, error_score=error_score, verify=False
        )

    with contextlib.suppress(mc.FitError):
        run(-1)
    fixed = run(0.1)
    assert len(calls(log)) == 3 and fixed.failures().empty
    assert_frame_equal(values(mc.read_scores(path)), values(fixed))
    with pytest.raises(mc.InputError, match="'broken' has changed.*rename the model"):
        run(0.2)


def test_a_pooled_score_replaces_its_failure_in_the_file(cancer, log, path):
    X, y = cancer[0][:30], cancer[1][:30]
    options = {
        "cv": LeaveOneOut(),
        "scoring": "f1",
        "checkpoint": path,
        "error_score": np.nan,
        "verify": False,
    }
    Path(f"{log}.fail").write_text("3")
    with pytest.warns(mc.ModelcmpWarning):
        mc.evaluate([Probe(log)], X, y, **options)
    resumed = mc.evaluate([Probe(log)], X, y, **options)
    assert len(calls(log)) == 30 and values(resumed)["value"].notna().all()
    assert_frame_equal(values(mc.read_scores(path)), values(resumed))


def test_an_added_metric_keeps_its_failures_in_the_file(cancer, log, path):
    order = np.argsort(cancer[1])
    data = [Probe(log)], cancer[0][order], cancer[1][order]
    options = {
        "cv": model_selection.KFold(4),
        "checkpoint": path,
        "error_score": np.nan,
        "verify": False,
    }
    mc.evaluate(*data, **options)
    with pytest.warns(mc.ModelcmpWarning):
        both = mc.evaluate(*data, scoring=["accuracy", "roc_auc"], **options)
    assert mc.evaluate(*data, **options).failures().empty and len(calls(log)) == 8
    assert_frame_equal(values(mc.read_scores(path)), values(both))
    assert_frame_equal(mc.read_scores(path).failures(), both.failures())


def test_a_metric_that_some_fits_lack_leaves_the_run_unfinished(cancer, log, path):
    mc.evaluate([Probe(log)], *cancer, cv=4, checkpoint=path)
    Path(f"{log}.fail").write_text("7")
    with pytest.raises(mc.FitError):
        mc.evaluate([Probe(log)], *cancer, cv=4, scoring="roc_auc", checkpoint=path, verify=False)
    assert "3 of 4 fits" in str(mc.read_scores(path))


@pytest.mark.parametrize("locked", ["model", "metric"])
def test_a_new_fingerprint_does_not_vouch_for_scores_that_had_none(cancer, log, path, locked):
    def run(lock, factor, **options):
        class Guarded(Probe):
            def __reduce_ex__(self, protocol):
                return Guarded, (lock,)

        model, scoring = Probe(log), Metric("hits", Hits(factor, lock))
        if locked == "model":
            model, scoring = Guarded(log, var_smoothing=factor), "brier"
        return mc.evaluate([model], *cancer, cv=4, scoring=scoring, **options)

    with pytest.warns(mc.ModelcmpWarning, match="never reused"):
        run(threading.Lock(), 1, checkpoint=path)
    Path(f"{log}.fail").write_text("5")
    with pytest.raises(mc.FitError):
        run(None, 2, checkpoint=path, verify=False)
    assert_frame_equal(values(run(None, 2, checkpoint=path)), values(run(None, 2)))


def test_datasets_that_a_run_never_reached_leave_it_unfinished(cancer, path):
    def run(n_repeats, stop):
        def load(name):
            if name == stop:
                raise KeyboardInterrupt
            return cancer

        datasets = {name: functools.partial(load, name) for name in "abc"}
        with contextlib.suppress(KeyboardInterrupt):
            mc.benchmark(
                [GaussianNB()], datasets, cv=KFold(4, n_repeats=n_repeats), checkpoint=path
            )
        return mc.read_scores(path)

    assert "unfinished: it did not reach 2 datasets (b and c)" in str(run(1, "b"))
    assert run(1, None).notes == ()
    longer = run(2, "c")
    longer.save(path)
    assert "did not reach 1 dataset (c)" in str(mc.read_scores(path))
    assert longer.select(datasets="a").notes == run(2, None).notes == ()


def test_saving_onto_the_checkpoint_deletes_no_fit(cancer, two_models, path):
    mc.evaluate(two_models, *cancer, cv=2, checkpoint=path).save(path)
    fewer = mc.evaluate({"tree": two_models["tree"]}, *cancer, cv=2, checkpoint=path)
    fewer.save(path)
    assert mc.read_scores(path).models == ("bayes", "tree")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, None),
        ({"cv": KFold(2, random_state=1)}, "splits of dataset 'data' have changed"),
        ({"cv": mc.splits.BalancedMx2(3)}, "changed from 2-fold"),
        ({"y": np.arange(120) % 2}, "dataset 'data' differs"),
        ({"models": {"a": GaussianNB(var_smoothing=1)}}, "model 'a' differs"),
        ({"random_state": 1}, "random_state"),
    ],
)
def test_files_joined_end_to_end_are_read_only_if_they_agree(cancer, path, change, message):
    arguments = {"models": {"a": GaussianNB()}, "X": cancer[0], "y": cancer[1], "cv": KFold(2)}
    mc.evaluate(**arguments).save(path)
    first = path.read_bytes()
    path.unlink()
    mc.evaluate(**arguments | {"models": {"b": GaussianNB()}} | change).save(path)
    path.write_bytes(first + path.read_bytes())
    if message is None:
        assert len(mc.read_scores(path).to_frame()) == 4
        return
    with pytest.raises(mc.InputError, match=f"Line 4 .*{message}.*Scores.merge"):
        mc.read_scores(path)


def test_a_file_is_replaced_only_by_scores_that_hold_all_of_it(cancer, two_models, path):
    first = mc.evaluate(two_models, *cancer, cv=2, keep_predictions=True)
    first.save(path)
    before = path.read_bytes()
    for lacking in (
        first.select(models="tree"),
        mc.evaluate(two_models, *cancer, cv=2),
        mc.evaluate(two_models, cancer[0][:, :2], cancer[1], cv=2, keep_predictions=True),
    ):
        with pytest.raises(mc.InputError, match="that these scores lack"):
            lacking.save(path)
    assert path.read_bytes() == before
    mc.evaluate(two_models, *cancer, cv=KFold(2, n_repeats=2), keep_predictions=True).save(path)
    assert mc.read_scores(path).design.n_repeats == 2
