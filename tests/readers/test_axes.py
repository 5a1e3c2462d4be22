"""The same scores give the same result, wherever their keys are written."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import import_file, offers

import modelcmp as mc
from modelcmp.cli.main import main
from modelcmp.scores.importing import import_frame

LABELS = {
    "dataset": ["iris", "wine", "car"],
    "model": ["a", "b"],
    "fold": ["fold1", "fold2"],
    "metric": ["f1", "rmse"],
}
KEYS = pd.MultiIndex.from_product(LABELS.values(), names=list(LABELS))
SCORES = pd.Series(np.random.default_rng(0).uniform(0.5, 0.9, len(KEYS)), KEYS, name="value")


def values(record):
    return record.frame.sort_values(list(LABELS))["value"].tolist()


@settings(max_examples=25, deadline=None)
@given(st.permutations(list(LABELS)), st.integers(1, 3))
def test_any_axes_may_stand_in_the_header(order, n_across):
    frame = SCORES.reorder_levels(order).unstack(order[:n_across])
    assert values(import_frame(frame)) == SCORES.sort_index().tolist()


def files(tmp_path, pattern, keys):
    for labels, own in SCORES.groupby(keys):
        (path := tmp_path / pattern.format(*labels)).parent.mkdir(exist_ok=True, parents=True)
        own = own.droplevel(keys)
        if own.index.nlevels > 1:
            own.unstack("metric").to_csv(path)
        else:
            own.to_frame().T.to_csv(path, index=False)
    return sorted(tmp_path.rglob("*.csv"))


@pytest.mark.parametrize(
    ("pattern", "keys"),
    [
        ("{}.csv", ["model"]),
        ("{}_results.csv", ["model"]),
        ("{}/results.csv", ["dataset"]),
        ("{}_{}.csv", ["model", "fold"]),
        ("{}/{}.csv", ["dataset", "fold"]),
    ],
)
def test_any_axes_may_stand_in_the_names_of_files(tmp_path, pattern, keys):
    record = import_file(files(tmp_path, pattern, keys))
    assert values(record) == SCORES.sort_index().tolist()
    assert set(record.frame["model"]) == {"a", "b"}


def test_folders_and_files_that_could_be_either_are_a_choice(tmp_path):
    paths = files(tmp_path, "{}/{}.csv", ["model", "dataset"])
    assert offers(import_file, paths) == [
        {"columns": {"model": key}} for key in ("@file", "@folder")
    ]
    assert values(import_file(paths, columns={"model": "@folder"})) == SCORES.sort_index().tolist()


def test_header_rows_can_be_named(write):
    frame = SCORES.unstack(["dataset", "model"]).rename_axis(columns=[None, None])
    record = import_file(write(frame.to_csv()), columns={"dataset": "@header", "model": "@header2"})
    assert values(record) == SCORES.sort_index().tolist()


def test_where_keeps_some_rows(read, cells, refusal):
    text = "model,split,f1 / a,train,1 / a,test,.5 / b,train,1 / b,test,.6"
    assert offers(read, text) == [{"where": {"split": part}} for part in ("test", "train")]
    assert cells(read(text, where={"Split": "TEST"}), ["model"]) == {"a": 0.5, "b": 0.6}
    assert "'test'" in refusal(read, text, where={"split": "tset"})


def test_a_files_name_may_give_the_direction(write):
    def direction(name):
        return import_file(write("dataset,a,b / x,1,2", name)).metrics["score"].higher_is_better

    names = ["uci_rmse.csv", "accuracy.csv", "error_analysis.csv", "focal_loss.csv", "time.csv"]
    assert list(map(direction, names)) == [False, True, None, None, None]


def test_files_that_are_named_like_models_are_not_taken_for_datasets(tmp_path):
    for level, model in enumerate(["svm", "knn", "tree"], 6):
        own = {name: {"acc": level / 10, "loss": 1 / level} for name in LABELS["dataset"]}
        (tmp_path / f"{model}.json").write_text(json.dumps(own))
    paths = sorted(tmp_path.glob("*.json"))
    by_file, by_header = (mc.read_scores(paths, **own) for own in offers(import_file, paths))
    assert set(by_file.models) == set(by_header.datasets) == {"svm", "knn", "tree"}
    assert set(by_file.datasets) == set(by_header.models) == set(LABELS["dataset"])


@pytest.mark.parametrize(
    ("name", "numbers", "is_model"),
    [
        ("knn_se", [0.01, 0.02, 0.015], False),
        ("knn_se", [0.71, 0.84, 0.63], True),
        ("SD", [0.01, 0.02, 0.015], False),
        ("ResNet SD", [0.71, 0.84, 0.63], True),
        ("ours-CI", [0.71, 0.84, 0.63], True),
        ("knn sd", [0.71, 0.84, 0.63], False),
    ],
)
def test_the_numbers_tell_a_spread_from_a_model(name, numbers, is_model):
    table = {"dataset": LABELS["dataset"], "svm": [0.7, 0.8, 0.6], "knn": [0.75, 0.79, 0.66]}
    record = import_frame(pd.DataFrame(table | {name: numbers}))
    assert (name in set(record.frame["model"])) == is_model


def test_whole_scores_do_not_make_a_model_a_count():
    table = {"dataset": LABELS["dataset"], "base": [70, 80, 61], "two-step": [75, 79, 66]}
    record = import_frame(pd.DataFrame(table | {"sample size": [150, 1780, 5000]}))
    assert set(record.frame["model"]) == {"base", "two-step"}


def test_ratings_of_a_prompt_are_not_ids():
    ratings = np.random.default_rng(0).integers(1, 6, (40, 3))
    table = pd.DataFrame(ratings, columns=["base", "cot", "few_shot_prompt"])
    assert set(mc.compare_items(table, higher_is_better=True).means.index) == set(table)


@pytest.mark.parametrize("classes", [[0, 1], ["cat", "dog"]])
def test_predictions_are_told_from_ids_by_their_labels(classes, tmp_path, capsys):
    models = ["text", "image", "few_shot_prompt", "llama_index"]
    labels = np.random.default_rng(0).choice(classes, (60, 5))
    table = pd.DataFrame(labels, columns=["y", *models])
    table.assign(no=range(60), subject=np.arange(60) // 3).to_csv(tmp_path / "p.csv", index=False)
    assert main(["predictions", str(tmp_path / "p.csv"), "--truth", "y", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    expected = mc.compare_predictions(table["y"], table[models], groups=np.arange(60) // 3)
    assert found["means"] == pytest.approx(expected.means.to_dict())
    assert found["test"] == expected.to_dict()["test"]


def test_two_levels_of_folders_may_be_the_dataset_and_the_model(tmp_path):
    paths = files(tmp_path, "{}/{}/{}/metrics.csv", ["dataset", "model", "fold"])
    swapped, right, joined = offers(import_file, paths)
    assert values(import_file(paths, **right)) == SCORES.sort_index().tolist()
    assert set(mc.read_scores(paths, **swapped).models) == set(LABELS["dataset"])
    assert len(mc.read_scores(paths, **joined).models) == 6


@pytest.mark.parametrize("folders", [["x/a", "x/b", "y/c", "y/d"], ["x/a", "x/b", "y/a", "y/b"]])
def test_two_levels_of_folders_are_one_model_if_nested_or_beside_datasets(tmp_path, folders):
    keys = "dataset" if "y/a" in folders else "fold"
    for at, folder in enumerate(folders):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "out.csv").write_text(f"{keys},f1\n1,0.{at}1\n2,0.{at}2\n")
    assert list(mc.read_scores(sorted(tmp_path.rglob("*.csv"))).models) == folders


@pytest.mark.parametrize("key", ["model", "dataset"])
@pytest.mark.parametrize("keeps_column", [False, True])
def test_a_name_may_end_in_its_fold(key, keeps_column):
    frame = SCORES.reset_index()
    frame[key] += "_" + (frame["fold"] if keeps_column else frame.pop("fold"))
    record = import_frame(frame)
    assert values(record) == SCORES.sort_index().tolist() and record.design.is_kfold
    assert set(record.frame[key]) == set(LABELS[key])
    assert import_frame(frame, columns={key: key}).frame[key].nunique() == 2 * len(LABELS[key])


def test_the_name_of_an_mlflow_run_may_end_in_its_seed():
    names = [f"{model}-seed{seed}" for model in "ab" for seed in (7, 8)]
    runs = {"run_id": [*"wxyz"], "status": "FINISHED", "tags.mlflow.runName": names}
    frame = import_frame(pd.DataFrame(runs | {"metrics.f1": [0.1, 0.2, 0.3, 0.4]})).frame
    assert frame[["model", "repeat"]].to_numpy().tolist() == [[m, s] for m in "ab" for s in (7, 8)]


@pytest.mark.parametrize(
    "names",
    [
        ["a_run1", "a_run2", "b_run1", "b_run2"],
        ["a_seed1", "a_seed2"],
        ["a_seed1", "b"],
        ["Alpha Fold 2", "Alpha Fold 3", "Boltz"],
        ["x-seed-1.5", "x-seed-2.6", "y"],
    ],
)
def test_other_numbered_names_are_models(names):
    keys = pd.MultiIndex.from_product([names, LABELS["dataset"]], names=["model", "dataset"])
    frame = pd.DataFrame({"f1": SCORES.to_numpy()[: len(keys)]}, keys).reset_index()
    assert import_frame(frame).frame["model"].unique().tolist() == names


@pytest.mark.parametrize("pattern", ["{0}/{1}/{0}_{1}.csv", "{0}/{1}/at-{0}{1}/out.csv"])
def test_levels_of_folders_are_found_beside_other_names_and_gaps(tmp_path, pattern):
    paths = files(tmp_path, pattern, ["dataset", "model"])[1:]
    assert {"columns": {"model": "@folder2"}} in offers(import_file, paths)
    scores = mc.read_scores(paths, columns={"model": "@folder2"})
    assert (set(scores.models), set(scores.datasets)) == ({"a", "b"}, set(LABELS["dataset"]))


@pytest.mark.parametrize("summary", ["{}", "{}_mean"])
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_name_without_its_seed_is_not_one_more_run(summary, is_wide):
    means = [summary.format(model) for model in "ab"]
    names = [*(f"{model}_seed{seed}" for model in "ab" for seed in (1, 2)), *means]
    table = pd.DataFrame(SCORES.to_numpy()[:18].reshape(3, 6), LABELS["dataset"], names)
    frame = table.rename_axis(index="dataset", columns="model").stack().rename("f1").reset_index()
    frame = table if is_wide else frame
    assert {"drop": means} in offers(import_frame, frame)
    assert len(import_frame(frame, drop=means).frame) == 12


@pytest.mark.parametrize("datasets", [["iris"], ["iris", "wine"]])
def test_folds_in_an_unnamed_index_are_not_datasets(datasets):
    index = [f"{name} (fold {fold})" for name in datasets for fold in range(5)]
    frame = pd.DataFrame(SCORES.to_numpy()[: 2 * len(index)].reshape(-1, 2), index, ["a", "b"])
    record = import_frame(frame)
    assert record.frame["dataset"].nunique() == len(datasets) and record.design.n_folds == 5


def test_seeds_in_a_column_of_models_are_runs_of_items():
    rng, names = np.random.default_rng(0), [f"{m}_seed{seed}" for m in "ab" for seed in range(3)]
    wide = pd.DataFrame(rng.integers(2, size=(50, 6)), columns=names).rename_axis("id")
    long = wide.reset_index().melt("id", var_name="model", value_name="accuracy")
    result, expected = mc.compare_items(long), mc.compare_items(wide, metric="accuracy")
    assert (result.test, result.pvalue) == ("two-way-t", pytest.approx(expected.pvalue))


@pytest.mark.parametrize("digits", [2, 3, 15])
def test_the_margins_of_a_rounded_or_unbalanced_pivot_table_are_left_out(digits):
    long = SCORES.xs("f1", level="metric").iloc[1:].reset_index()
    table = long.pivot_table("value", "dataset", "model", margins=True).round(digits)
    assert "All" not in import_frame(table).frame[["dataset", "model"]].to_numpy()


@pytest.mark.parametrize("name", ["epoch", "epochs", "round", "global_step"])
def test_the_stages_of_training_are_never_offered_as_datasets(name):
    wide = pd.DataFrame(
        {name: range(9, 0, -1), "a": SCORES.iloc[:9], "b": SCORES.iloc[9:18].values}
    )
    wide = wide.reset_index(drop=True)
    assert offers(import_frame, wide)[0] == {"where": {name: "9"}}
    long = offers(import_frame, wide.melt(name, var_name="model", value_name="f1"))
    assert long[0] == {"where": {name: "9"}} and {"columns": {"dataset": name}} not in long


def test_a_model_called_all_stays_beside_the_margin_of_the_datasets():
    table = pd.DataFrame(
        {"a": [0.51, 0.62, 0.73], "b": [0.81, 0.92, 0.83], "All": [0.8, 0.9, 0.82]}
    )
    table = table.set_axis(LABELS["dataset"]).rename_axis("dataset")
    table.loc["All"] = table.mean()
    without, with_it = offers(import_frame, table)
    assert set(import_frame(table, **without).frame["model"]) == {"a", "b"}
    frame = import_frame(table, **with_it).frame
    assert "All" in set(frame["model"]) and set(frame["dataset"]) == set(LABELS["dataset"])


def test_crossed_folders_are_the_datasets_if_the_files_name_their_models(tmp_path):
    folders = ["x/clean", "x/noisy", "y/clean", "y/noisy"]
    for at, folder in enumerate(folders):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "out.csv").write_text(f"model,f1\na,0.{at}1\nb,0.{at}2\n")
    assert list(mc.read_scores(sorted(tmp_path.rglob("*.csv"))).datasets) == folders


def test_naming_one_level_of_folders_leaves_the_other_to_the_model(tmp_path):
    paths = files(tmp_path, "{}/{}/out.csv", ["dataset", "model"])
    assert set(mc.read_scores(paths, columns={"dataset": "@folder1"}).models) == {"a", "b"}


def test_a_first_run_needs_no_number_in_its_files_name_or_beside_a_column_of_models(write):
    names = ["a.csv", "a_run2.csv", "b.csv", "b_run2.csv"]
    paths = [write(f"dataset,f1 / x,.{at}1 / y,.{at}2", name) for at, name in enumerate(names)]
    assert len(import_file(paths).frame.query("model == 'a'")) == 4
    runs = {"Name": ["a", "a_seed1", "b", "b_seed1"], "model": [*"aabb"], "seed": [0, 1, 0, 1]}
    assert set(import_frame(pd.DataFrame(runs).assign(f1=SCORES.values[:4])).frame["model"]) == {
        *"ab"
    }
