import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import import_file, offers

from modelcmp.scores.importing import import_frame
from modelcmp.scores.record import KEY_COLUMNS


def names(record, key):
    return list(record.frame[key].unique())


def directions(record):
    return {name: info.higher_is_better for name, info in record.metrics.items()}


@pytest.mark.parametrize(
    "header", ["Task,Algorithm,Seed", "data_set,CLASSIFIER,run", "datasetName,method,Repetition"]
)
def test_usual_names(read, cells, header):
    record = read(f"{header},Error / x,a,7,.1 / x,a,42,.2")
    assert cells(record, KEY_COLUMNS) == {
        ("x", "a", 7, 0, "Error"): 0.1,
        ("x", "a", 42, 0, "Error"): 0.2,
    }
    assert directions(record) == {"Error": False}


@pytest.mark.parametrize(
    ("text", "datasets", "models", "noted"),
    [
        ("id,A,B / 31,.5,.6 / 37,.7,.8", "31 37", "A B", ""),
        (",A,B / 31,.5,.6 / 37,.7,.8", "31 37", "A B", "each row was taken"),
        ("A,B / .5,.6 / .7,.8", "1 2", "A B", "each row was taken"),
        ("dataset,Method,System / x,.1,.2 / y,.2,.3", "x y", "Method System", ""),
        ("dataset,base,model / x,80,82 / y,70,75", "x y", "base model", ""),
        ("dataset,LR,SD-GAN,SEM,0.1 / x,.1,.2,.3,.4", "x", "LR SD-GAN SEM 0.1", ""),
        ("dataset,n,classes,A,A_std,B / x,150,3,.5,.1,.6", "x", "A B", "'classes' and 'A_std'"),
        ("dataset,A,B,Mean / x,.2,.4,.3 / y,.4,.6,.5", "x y", "A B", "'Mean'"),
        ("dataset,A,B,Avg / x,.11,.14,.13 / y,.21,,.21", "x y", "A B", "'Avg'"),
        ("model,x,y,Macro avg / a,.1,.4,.2 / b,.2,.5,.3", "x y", "a b", "'Macro avg'"),
        ("model,rmse / a,1 / b,2 / mean,5 / median,4", "data", "a b mean median", ""),
        ("model,rmse / a,1 / b,2 / mean,1.5", "data", "a b", "row 'mean'"),
        ("dataset,A,B,diff,p-value / x,.9,.8,.1,.04", "x", "A B", "'diff' and 'p-value'"),
        (
            "dataset,A,B / x,.1,.2 / Geometric mean,.1,.2 / W/T/L,0/0/1,1/0/0",
            "x",
            "A B",
            "and 'W/T/L'",
        ),
        ("dataset,A,B / x,.1,.2 / y,.2,.7 / z,.6,.6 / All,.3,.5", "x y z", "A B", ""),
        ("dataset,A,B / x,.1,.2 / y,.2,.7 / z,.6,.6 / All,.3,.9", "x y z All", "A B", ""),
        ("dataset,model,time / x,a,93 / x,b,.9", "x", "a b", ""),
        ("dataset,A,B,time,kind / x,.1,.2,3.5,text", "x", "A B", "column 'time'; column 'kind'"),
        ("dataset,A,B / x,.1,.2 / Average,.1,.2 / Avg. rank,2,1", "x", "A B", "'Average' and"),
        ("dataset,A,B / Average,.1,.2 / median,.3,.4 / x,.1,.2", "median x", "A B", "'Average'"),
        ("dataset,A,B / x,.1,.2 / Source: our runs", "x", "A B", "row 3"),
        ("dataset,model,rmse / x,a,1 / x,mean,2", "x", "a mean", ""),
        ("dataset,model,f1 / x,a,1 / x,b,1 / Mean,a,1 / Mean,b,1", "x", "a b", "row 'Mean'"),
        ("Model,x,y,Avg / a,.1,.3,.2 / b,.2,.4,.3", "x y", "a b", "the datasets in"),
        ("name,accuracy,f1 / a,.1,.2 / b,.2,.3", "data", "a b", "model ('name')"),
        ("dataset,model,f1 / x,a,1 / X,a,1 / X,b,1", "x X", "a b", "'x' and 'X'"),
    ],
)
def test_what_becomes_a_dataset_and_a_model(read, text, datasets, models, noted):
    record = read(text)
    assert names(record, "dataset") == datasets.split()
    assert names(record, "model") == models.split()
    assert any(noted in note for note in record.notes) if noted else len(record.notes) == 1


@pytest.mark.parametrize(
    ("header", "metrics"),
    [
        ("id,lr,year,foo", ["foo"]),
        ("fit_time,train_acc,val_acc,test_acc", ["test_acc", "val_acc", "train_acc", "fit_time"]),
        ("accuracy_std,time_limit,foo,accuracy", ["accuracy", "foo"]),
        ("sd,n_params,params.rank,mean", ["score"]),
        ("epoch,dropout,val,test", ["test", "val"]),
    ],
)
def test_the_default_metric_comes_first(read, header, metrics):
    record = read(f"dataset,model,{header} / x,a,1.5,2.5,3.5,4.5 / x,b,2.5,3.5,4.5,5.5")
    assert list(record.metrics) == names(record, "metric") == metrics


def test_an_mlflow_export(read, cells):
    record = read(
        "Run ID,Start Time,Duration,Status,params.model,params.seed,params.lr,metrics.rmse / "
        + " / ".join(f"r{m}{s},2024-01-01,3s,FINISHED,{m},{s},.1,{s}.5" for m in "ab" for s in "12")
    )
    assert cells(record, ["model", "repeat", "metric"])["b", 2, "metrics.rmse"] == 2.5
    assert directions(record) == {"metrics.rmse": False}


def test_naming_columns(read, cells):
    text = "corpus name,net,depth,p,q / x,gcn,2,.1,.2 / x,gcn,3,.3,"
    columns = {"dataset": "Corpus Name", "model": ["net", "depth"], "value": ["q", "p"]}
    found = cells(read(text, columns=columns), ["model", "metric"])
    assert list(found)[:2] == [("gcn depth=2", "q"), ("gcn depth=3", "q")]
    assert np.isnan(found["gcn depth=3", "q"])
    assert found["gcn depth=3", "p"] == 0.3
    assert names(read("dataset,MSE,MAE / x,1,2", columns={"model": None}), "model") == [
        "MSE",
        "MAE",
    ]


@pytest.mark.parametrize(
    ("text", "columns", "words"),
    [
        ("model,method,f1 / a,p,1 / a,q,2 / b,p,3", None, "'model' or column 'method'"),
        ("model,metric,value,score / a,f1,1,2", None, "'value' and 'score'"),
        ("model,split,f1 / a,train,1 / a,test,2 / b,test,1", None, "They differ in 'split'"),
        ("model,fold,f1 / a,1,1 / a,2,2 / a,oof,2", None, "row 4, column 'fold': 'oof'"),
        ("model,seed,f1 / a,1,1 / a,2,2 / a,all,2", None, "row 4, column 'seed': 'all'"),
        ("dataset,A,B / x,(.9),.8 / y,.9,.8", None, "row 2, column 'A'"),
        ("dataset,A,B / x,0.8s,12ms", None, "the unit around"),
        ("dataset,A_acc,B_f1 / x,.1,.2", None, "metrics of one model"),
        ("model,question_id,f1 / a,1,1 / a,2,0", None, "modelcmp items"),
        ("model,run,f1 / a,1,1 / a,1.0,2", None, "another spelling"),
        ("dataset,accuracy,f1 / x,.1,.2", None, "no column has a usual name for the model"),
        ("dataset,model,year / x,a,2020", None, "no column looks like scores"),
        ("model,f1 / a,1", {"value": "f2"}, "no column 'f2'"),
        ("model,f1 / a,1", {"f1": "value"}, "Unknown name 'f1'"),
        ("model,f1 / a,1", {"model": "f1", "value": "f1"}, "twice"),
    ],
)
def test_doubts_about_columns(read, refusal, text, columns, words):
    assert words in refusal(read, text, columns=columns)


def test_a_metric_per_dataset(read):
    record = read("dataset,metric,A,B / x,auc,90%,80% / y,rmse,12.5,n/a")
    assert directions(record) == {"auc": True, "rmse": False}
    np.testing.assert_array_equal(record.frame["value"], [0.9, 12.5, 0.8, np.nan])


@pytest.mark.parametrize(
    ("header", "stated", "expected"),
    [
        ("error,lr", True, [True]),
        ("precision,recall", False, [False, False]),
        ("accuracy,time", True, [True, False]),
        ("accuracy,foo", False, [True, False]),
        ("accuracy,time", {"time": True}, [True, True]),
    ],
)
def test_stating_directions(read, header, stated, expected):
    record = read(f"model,{header} / a,.1,.2", higher_is_better=stated)
    assert list(directions(record).values()) == expected


@pytest.mark.parametrize(
    ("stated", "words"), [(False, "both ways"), ({"f1": True}, "'f1'"), ("no", "True, False")]
)
def test_senseless_directions(read, refusal, stated, words):
    assert words in refusal(read, "model,accuracy,time / a,.1,.2", higher_is_better=stated)


@given(st.permutations(range(12)))
def test_row_order_changes_no_key(order):
    folds = ["fold 1", "fold 2", "fold 10"]
    keys = pd.MultiIndex.from_product(
        [["x", "y"], ["a", "b"], folds], names=["task", "method", "fold"]
    )
    frame = pd.DataFrame({"auc": np.arange(12) / 12}, index=keys).iloc[list(order)]
    scores = import_frame(frame).frame.sort_values(KEY_COLUMNS)
    assert scores["value"].tolist() == (np.arange(12) / 12).tolist()
    assert scores["fold"].tolist() == [0, 1, 2] * 4


def test_wide_frames(cells):
    frame = pd.DataFrame([[0.1, 0.2], [0.3, None]], columns=[1, 2.5])
    before = frame.copy()
    record = import_frame(frame)
    assert list(cells(record)) == [("0", "1"), ("1", "1"), ("0", "2.5"), ("1", "2.5")]
    assert directions(record) == {"score": None}
    pd.testing.assert_frame_equal(import_frame(frame.astype("Float64")).frame, record.frame)
    record.frame.loc[0, "value"] = 9.0
    pd.testing.assert_frame_equal(frame, before)
    assert names(import_frame(frame.set_axis(pd.Index([31, 37], name="openml"))), "dataset") == [
        "31",
        "37",
    ]


def test_a_pivoted_frame(cells):
    long = pd.DataFrame({"dataset": [*"xxyy"], "model": [*"abab"], "f1": [0.1, 0.2, 0.3, 0.4]})
    wide = long.pivot_table(index="dataset", columns="model", values=["f1"])
    assert cells(import_frame(wide)) == cells(import_frame(long))


def test_frames_that_are_refused(refusal):
    index = pd.MultiIndex.from_product([["x", "y"], [0, 1]])
    first, *_ = offers(import_frame, pd.DataFrame({"A": 0.5, "B": 0.4}, index=index))
    assert first == {"columns": {"dataset": ["1", "2"]}}
    assert "is empty" in refusal(import_frame, pd.DataFrame())
    assert "got list" in refusal(import_frame, [[1, 2]])
    worded = pd.DataFrame({"A": [0.5, "oops"], "B": 0.1}, index=["x", "y"])
    assert "row y, column 'A'" in refusal(import_frame, worded)


def test_our_own_frame_reads_back(tmp_path):
    keys = [["x", "mean"], ["0.1", "NA"], [0, 1], [0], ["time", "score"]]
    frame = pd.MultiIndex.from_product(keys, names=KEY_COLUMNS).to_frame(index=False)
    frame = frame.assign(value=np.arange(16) / 7, n_train=80.0, n_test=20.0, fit_time=0.25)
    frame.loc[3, "value"] = np.nan
    frame.to_csv(tmp_path / "ours.csv")
    for record in (import_frame(frame), import_file(tmp_path / "ours.csv")):
        pd.testing.assert_frame_equal(record.frame, frame)
        assert (record.design.kind, record.design.test_train_ratio) == ("unknown", 0.25)
        assert not any("Left out" in note for note in record.notes)


@pytest.mark.parametrize(
    ("metric", "higher"),
    [
        ("test_rmse", True),
        ("test_log_loss", True),
        ("poisson_deviance", True),
        ("loss", None),
        ("log_rmse", False),
        ("aic", False),
    ],
)
def test_an_error_below_zero_was_negated(read, metric, higher):
    record = read(f"model,{metric} / a,-1.5 / b,-2.5")
    assert directions(record) == {metric: higher}
    assert "never above zero" in record.notes[1]


@pytest.mark.parametrize(("n_folds", "kind"), [(10, "kfold"), (11, "unknown")])
def test_many_folds_may_be_several_repetitions(read, n_folds, kind):
    record = read("fold,A,B" + "".join(f" / {fold},.{fold},.{fold**2}" for fold in range(n_folds)))
    assert record.design.kind == kind


def test_the_margins_of_a_pivot_table_are_left_out():
    scores = np.random.default_rng(0).uniform(0.7, 0.9, (6, 3))
    wide = pd.DataFrame(scores, pd.Index([*"uvwxyz"], name="dataset"), [*"abc"])
    long = wide.reset_index().melt("dataset", var_name="model")
    record = import_frame(long.pivot_table("value", "dataset", "model", margins=True))
    assert (names(record, "dataset"), names(record, "model")) == ([*"uvwxyz"], [*"abc"])


def test_scores_on_parts_of_the_data_are_not_datasets(read):
    rows = "a,rmse,-3.1,-3.0 / b,rmse,-5.1,-5.0"
    asked = offers(read, f"model,eval_metric,score_test,score_val / {rows}")
    assert asked == [{"columns": {"value": name}} for name in ("score_test", "score_val")]
    assert names(read(f"model,eval_metric,iris,wine / {rows}"), "dataset") == ["iris", "wine"]


def test_the_epochs_of_a_training_run_are_not_datasets(read):
    rows = "a,b / 10,.5,.4 / 20,.7,.6 / 30,.8,.7"
    assert offers(read, f"epoch,{rows}") == [{"where": {"epoch": "30"}}]
    assert names(read(f"id,{rows}"), "dataset") == ["10", "20", "30"]


def test_an_empty_column_is_not_a_metric(read):
    assert list(read("model,seed,Notes,f1 / a,1,-,.5 / b,1,-,.6").metrics) == ["f1"]
