import numpy as np
import pandas as pd
import pytest
from reading import offers

from modelcmp.columns import time_order
from modelcmp.readers import predictions
from modelcmp.readers.options import Options
from modelcmp.readers.table import frame_table

WIDE = pd.DataFrame({"id": [7, 8, 9], "y": [*"pqp"], "a": [*"pqq"], "b": [*"qqp"]})
LONG = WIDE.melt(["id", "y"], var_name="model", value_name="predicted")


def find_predictions(frames, truth, **options):
    frames = frames if isinstance(frames, dict) else {"rows.csv": frames}
    tables = [
        frame_table(f.reset_index(drop=True), name, is_file=True) for name, f in frames.items()
    ]
    return predictions.find_predictions(tables, truth, Options(**options))


def examples(found, run=""):
    """The truth and each model's output, example by example."""
    outputs = [runs[run].iloc[:, 0] for runs in found.outputs.values()]
    return sorted(map("".join, zip(found.truth, *outputs, strict=True)))


@pytest.mark.parametrize(
    "table",
    [
        WIDE.assign(fold=[0, 1, 0]),
        LONG.iloc[[0, 5, 1, 4, 2, 3]],
        LONG.drop(columns="id"),
        LONG.assign(fold=[0, 1, 0, 1, 0, 1], row_id=range(6), confidence=np.arange(6) / 7),
        {f"{m}_predictions.csv": rows.drop(columns="model") for m, rows in LONG.groupby("model")},
        {f"{m}/test.csv": rows[["y", "predicted"]] for m, rows in LONG.groupby("model")},
        {"one.csv": WIDE.drop(columns="b"), "two.csv": WIDE.drop(columns="a")[::-1]},
    ],
)
def test_layouts_of_the_same_predictions(table):
    found = find_predictions(table, "y")
    assert (list(found.outputs), examples(found)) == (["a", "b"], ["ppq", "pqp", "qqq"])
    assert len(found.notes) == 1


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (LONG[:-1], "Model 'b' lacks 1 example"),
        (LONG.assign(id=[7, 7, 9, 7, 8, 9]), "Model 'b' lacks 1 example"),
        (LONG.assign(y=[*"pqpqqp"]), "row 4, column 'y': it differs"),
        (LONG.assign(pred_2=[*"pppqqq"]), "columns={'value': 'pred_2'}"),
        (pd.DataFrame({"y": [*"pqr"], "a:p": 0.5, "b:p": 0.1}), "only for class 'p'"),
    ],
)
def test_predictions_that_cannot_be_paired(refusal, table, words):
    assert words in refusal(find_predictions, table, "y")


def test_a_header_names_the_class_of_its_scores():
    table = pd.DataFrame({"y": [0, 1], "a:0": [0.75, 0.25], "b:0": [2.5, -1.5], "knn:1": [0, 1]})
    found = find_predictions(table, "y", models=["a", "b"])
    assert found.outputs["a"][""].to_dict("list") == {"0": [0.75, 0.25], "1": [0.25, 0.75]}
    assert found.outputs["b"][""]["1"].tolist() == [-2.5, 1.5]
    assert found.named_class == 0
    assert list(find_predictions(table, "y").outputs) == ["a", "b", "knn:1"]


def test_an_id_that_recurs_is_found_unless_it_numbers_the_classes():
    twice = pd.concat([WIDE, WIDE], ignore_index=True).assign(kind_id=[0, 1, 0] * 2)
    assert find_predictions(twice, "y").truth.index.name == "id"
    assert find_predictions(twice.rename(columns={"id": "sample_id"}), "y").truth.index.name
    assert find_predictions(twice, "y", about={"groups": "id"}).truth.index.name is None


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
    assert (found.truth.index.name, time_order(found.truth.index) != 0) == (name, is_sorted)


SEEDS = pd.concat([LONG.assign(seed=1), LONG.assign(seed=2, predicted="p")])


@pytest.mark.parametrize(
    "given",
    [
        SEEDS,
        pd.concat([WIDE.assign(seed=1), WIDE.assign(seed=2, a="p", b="p")]),
        WIDE.rename(columns={"a": "a_seed1", "b": "b_seed1"}).assign(a_seed2="p", b_seed2="p"),
        {
            f"{m}_seed{s}.csv": rows[["y", "predicted"]]
            for (m, s), rows in SEEDS.groupby(["model", "seed"])
        },
    ],
)
def test_training_runs_are_handed_on(given):
    found = find_predictions(given, "y")
    assert examples(found, "1") == ["ppq", "pqp", "qqq"]
    assert examples(found, "2") == ["ppp", "ppp", "qpp"]


def test_a_series_and_its_dates_are_the_index_and_bounds_are_no_models():
    keys = pd.MultiIndex.from_product(
        [["p", "q"], ["2024-01-01", "2024-01-02"]], names=["shop", "ds"]
    )
    table = pd.DataFrame({"y": [1.5, 2, 3, 4], "a": 0.5, "a-lo-80": 0.1, "b": 0.7}, keys)
    found = find_predictions(table.reset_index(), "y")
    assert (list(found.outputs), found.truth.index.names) == (["a", "b"], ["shop", "ds"])


def test_models_may_be_named_as_the_classes_are():
    found = find_predictions(LONG.replace({"model": {"a": "p", "b": "q"}}), "y")
    assert list(found.outputs) == ["p", "q"]


def test_a_column_named_like_a_cost_is_a_choice():
    table = pd.DataFrame({"y": [1.5, 2.5], "a": [1.4, 2.4], "b": [1.1, 2.2], "latency": [0.3, 0.9]})
    found = [find_predictions(table, "y", **own) for own in offers(find_predictions, table, "y")]
    assert [list(own.outputs) for own in found] == [["a", "b"], ["a", "b", "latency"]]
    assert list(find_predictions(table, "y", models=["a", "b"]).outputs) == ["a", "b"]


def test_the_models_of_a_long_table_are_found_beside_other_numbers():
    table = LONG.rename(columns={"model": "name"}).assign(skew=np.arange(6) / 7)
    found = find_predictions(table, "y")
    assert (list(found.outputs), examples(found)) == (["a", "b"], ["ppq", "pqp", "qqq"])
