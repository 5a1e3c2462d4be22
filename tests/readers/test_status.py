"""The numbers of a run that did not finish are not scores."""

import pandas as pd
import pytest
from reading import offers

import modelcmp as mc
from modelcmp.readers.options import Options
from modelcmp.readers.predictions import find_predictions
from modelcmp.readers.table import frame_table

RUNS = pd.DataFrame({"dataset": [*"xxyy"], "model": [*"abab"], "f1": [0.8, 0.7, 0.0, 0.6]})


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        *(("status", "ok", bad) for bad in ("failed", "CRASHED", "killed", "running", "timed out")),
        ("State", "COMPLETE", "PRUNED"),
        ("run_status", "", "error: out of memory"),
    ],
)
def test_an_unfinished_run_is_a_missing_score(read, cells, name, good, bad):
    runs = RUNS.assign(**{name: [good, good, bad, good]})
    record = read(runs.to_csv(index=False))
    assert cells(record) == {("x", "a"): 0.8, ("x", "b"): 0.7, ("y", "b"): 0.6}
    assert "1 run that did not finish" in record.notes[0]
    with pytest.raises(mc.InputError, match="model 'a' on dataset 'y'"):
        mc.rank(runs)


def test_a_run_that_was_repeated_counts_once(read, cells):
    record = read("model,status,f1 / a,failed,oops / a,done,.8 / b,done,.7")
    assert cells(record, ["model"]) == {"a": 0.8, "b": 0.7}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("status", "ok", "segv"),
        ("status", "keep", "crash"),
        ("exit_code", 0, 137),
        ("failed", False, True),
    ],
)
def test_an_unknown_status_is_a_choice(name, good, bad):
    runs = RUNS.assign(**{name: [good, good, bad, good]})
    choices = offers(mc.Scores.from_frame, runs)
    assert [len(mc.Scores.from_frame(runs, **own).to_frame()) for own in choices] == [3, 4]


@pytest.mark.parametrize("labels", [["ok"] * 4, ["Ohio", "Iowa"] * 2, ["new", "old"] * 2])
def test_other_states_leave_every_row(labels):
    assert (
        len(mc.Scores.from_frame(RUNS.assign(state=labels, random_state=[0, 0, 1, 1])).to_frame())
        == 4
    )


def test_a_status_for_each_model_is_a_choice(read):
    text = "dataset,a,b,a_status,b_status / x,.8,.7,ok,ok / y,0,.6,failed,ok"
    assert offers(read, text) == [{"where": {"a_status": ["ok"]}}, {"drop": ["a_status"]}]


def test_no_run_finished(refusal):
    assert "no finished run" in refusal(mc.Scores.from_frame, RUNS.assign(status="running"))


ITEMS = pd.DataFrame({"model": [*"aaaabbbb"], "id": [*range(4)] * 2, "acc": [1, 1, 0, 0] * 2})


def test_an_item_that_failed_is_a_choice():
    items = ITEMS.assign(status=["ok", "ok", "ok", "error"] * 2)
    found = [mc.compare_items(items, **own).means["a"] for own in offers(mc.compare_items, items)]
    assert found == pytest.approx([2 / 3, 1 / 2])


def test_a_status_of_passed_or_failed_is_an_items_score():
    items = ITEMS.drop(columns="acc").assign(status=["passed", "failed"] * 4)
    assert mc.compare_items(items).means.tolist() == [0.5, 0.5]


def test_the_status_of_predictions_is_neither_a_model_nor_ignored():
    rows = pd.DataFrame({"y": [0, 1, 1], "a": [0, 1, 0], "status": ["ok", "ok", "failed"]})

    def read(truth="y", **options):
        return find_predictions([frame_table(rows)], truth, Options(**options))

    found = [read(**own) for own in offers(read)]
    assert [(list(own.outputs), len(own.truth)) for own in found] == [(["a"], 2), (["a"], 3)]
    assert len(read("status").truth) == 3
