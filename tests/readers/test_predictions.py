import numpy as np
import pandas as pd
import pytest

from modelcmp.readers.predictions import find_predictions

WIDE = pd.DataFrame({"id": [7, 8, 9], "y": [*"pqp"], "a": [*"pqq"], "b": [*"qqp"]})
LONG = WIDE.melt(["id", "y"], var_name="model", value_name="predicted")


def columns(found):
    return {name: output.iloc[:, 0].tolist() for name, output in found.outputs.items()}


@pytest.mark.parametrize(
    "table",
    [
        WIDE.assign(fold=[0, 1, 0]),
        LONG.iloc[[0, 5, 1, 4, 2, 3]],
        LONG.drop(columns="id"),
        LONG.assign(fold=[0, 1, 0, 1, 0, 1], row_id=range(6), confidence=np.arange(6) / 7),
    ],
)
def test_layouts_of_the_same_predictions(table):
    found = find_predictions(table, "y")
    order = np.argsort([[7, 8, 9].index(WIDE["id"][row % 3]) for row in found.examples.index])
    assert found.examples["y"].iloc[order].tolist() == [*"pqp"]
    assert {m: [*np.array(c)[order]] for m, c in columns(found).items()} == {
        "a": [*"pqq"],
        "b": [*"qqp"],
    }
    assert len(found.notes) == 1


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (LONG[:-1], "Model 'b' lacks 1 example"),
        (LONG.assign(id=[7, 7, 9, 7, 8, 9]), "Row 1 repeats an example of model 'a'"),
        (LONG.assign(y=[*"pqpqqp"]), "Row 3, column 'y' differs"),
        (LONG.assign(pred_2=[*"pppqqq"]), "`drop=`"),
        (pd.DataFrame({"y": [*"pqr"], "a:p": 0.5, "b:p": 0.1}), "only for class 'p'"),
    ],
)
def test_predictions_that_cannot_be_paired(refusal, table, words):
    assert words in refusal(find_predictions, table, "y")


def test_a_header_names_the_class_of_its_scores():
    table = pd.DataFrame({"y": [0, 1], "a:0": [0.75, 0.25], "b:0": [2.5, -1.5], "knn:1": [0, 1]})
    found = find_predictions(table, "y", models=["a", "b"])
    assert found.outputs["a"].to_dict("list") == {"0": [0.75, 0.25], "1": [0.25, 0.75]}
    assert found.outputs["b"]["1"].tolist() == [-2.5, 1.5]
    assert found.named_class == 0
    assert list(find_predictions(table, "y").outputs) == ["a", "b", "knn:1"]


def test_an_id_that_recurs_is_found_unless_it_numbers_the_classes():
    twice = pd.concat([WIDE, WIDE], ignore_index=True).assign(kind_id=[0, 1, 0] * 2)
    assert find_predictions(twice, "y").recurring_id.name == "id"
    assert find_predictions(twice, "y", describing=["id"]).recurring_id is None


@pytest.mark.parametrize(
    ("name", "times", "is_sorted"),
    [
        ("when", ["2024-01-30", "2024-01-31", "2024-02-01"], True),
        ("when", ["31/01/2024", "01/02/2024", "02/02/2024"], True),
        ("when", ["1/31/2024 9:00", "2/1/2024 9:00", "2/1/2024 10:00"], True),
        ("Month", ["Mar 2024", "Feb 2024", "Jan 2024"], True),
        ("year", [2020, 2020, 2021], True),
        ("when", ["2024-01-31", "2024-01-30", "2024-02-01"], False),
        ("date", ["2024-01-30", "2024-01-31", "2024-01-30"], False),
    ],
)
def test_times_are_no_model_and_may_be_sorted(name, times, is_sorted):
    found = find_predictions(WIDE.assign(**{name: times}), "y")
    assert list(found.outputs) == ["a", "b"]
    assert (found.sorted_time, found.unsorted_time) == ((name, None) if is_sorted else (None, name))
