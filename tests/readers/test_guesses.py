"""What the names suggest is checked against the numbers."""

import numpy as np
import pandas as pd
import pytest
from reading import offers

import modelcmp as mc
from modelcmp.scores.importing import import_frame

DATASETS = ["iris", "wine", "car", "spam", "vote", "glass", "yeast", "heart"]
OTHER = np.array([6.1, 36.1, 18.9, 8.5, 27.9, 10.5, 36.4, 11.2])


def table(seed=0, low=0.6, high=0.9):
    rng = np.random.default_rng(seed)
    values = rng.uniform(low, high, (8, 1)) * rng.normal(1, 0.04, (8, 3))
    return pd.DataFrame(values.round(3), pd.Index(DATASETS, name="dataset"), [*"ABC"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Outlier Perc", OTHER),
        ("# dims", OTHER.round()),
        ("minority fraction", OTHER / 200),
        ("Time (s)", OTHER),
        ("Gain (%)", 100 * (table()["A"] / table()["B"] - 1)),
        ("Best", table().max(axis=1)),
        ("A rank", table().rank(axis=1)["A"]),
    ],
)
def test_a_column_whose_name_confirms_it_is_left_out(name, values):
    scores = mc.Scores.from_frame(table().assign(**{name: values}))
    assert scores.models == ("A", "B", "C")
    assert scores.notes[0].endswith(f"Left out: column {name!r}.")


@pytest.mark.parametrize(
    "rows",
    [
        "Average,.7,.7,.7 / Time (s),120,3,9",
        "# best,2,1,5",
        "Friedman rank,1.3,1.7,3",
        "Params (M),11,25,1",
    ],
)
@pytest.mark.parametrize("scale", [1, 100])
def test_a_closing_row_whose_name_confirms_it_is_left_out(read, rows, scale):
    record = read((scale * table()).to_csv() + rows)
    assert list(record.frame["dataset"].unique()) == DATASETS
    assert rows.split(" / ")[-1].split(",")[0] in record.notes[0]


@pytest.mark.parametrize(
    ("scores", "name", "values", "higher"),
    [
        (table(), "guess", np.full(8, 0.01), None),
        (100 * table(), "guess", np.linspace(0.1, 0.3, 8), True),
        (table(low=0.1), "diverged", OTHER * 1e4, False),
        (table(low=0.1), "slow", 30 * table(low=0.1)["A"], None),
        (500 * table(low=0.1), "fast", table(low=0.1)["A"], False),
        (table(), "twin", table()["A"], None),
    ],
)
def test_a_model_that_is_merely_unlike_the_others_is_read(scores, name, values, higher):
    assert (
        name
        in mc.Scores.from_frame(scores.assign(**{name: values}), higher_is_better=higher).models
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("GAIN", table(1)["A"]),
        ("cost", np.linspace(0.9, 0.99, 8)),
        ("Mean", table(1)["A"]),
        ("Avg", table().mean(axis=1) + 0.01),
        ("D", 100 * table()["A"]),
        ("skew", OTHER),
    ],
)
def test_a_name_alone_or_the_numbers_alone_are_a_choice(name, values):
    frame = table().assign(**{name: values})
    found = [mc.Scores.from_frame(frame, **own).models for own in offers(import_frame, frame)]
    assert found == [("A", "B", "C"), ("A", "B", "C", name)]


@pytest.mark.parametrize("label", ["Lift", "Noise", "Memory", "Sum"])
def test_a_rows_label_alone_raises_no_doubt(label):
    assert label in mc.Scores.from_frame(table().rename({"heart": label})).datasets


@pytest.mark.parametrize("seed", range(20))
def test_plain_tables_raise_no_doubt(seed):
    rng = np.random.default_rng(seed)
    errors = table(seed) * rng.lognormal(0, 3, (8, 1))
    for frame, higher in ((table(seed), None), (100 * table(seed), None), (errors, False)):
        assert import_frame(frame, higher_is_better=higher).notes == ()


@pytest.mark.parametrize(
    ("text", "higher"),
    [
        ("Test error (lower is better) / dataset,A,B / x,1,2", False),
        ("Table 3: RMSE on two tasks / dataset,A,B / x,1,2", False),
        ("Time series results / dataset,A,B / x,1,2", None),
        ("Lower is better / dataset,model,foo / x,a,2", False),
        ("dataset,A,B / x,1,2 / Lower values are better.", False),
        ("MAE,A,B / x,1,2", False),
        ("dataset,A (loss),B (loss) / x,1,2", False),
        ("dataset,A,B / x ↓,1,2 / y ↓,1,2", False),
        ("Accuracy / dataset,A loss,B loss / x,1,2", True),
        ("dataset,focal_loss,plain_loss / x,1,2", None),
        ("dataset,ViT-MAE,Swin-MAE / x,1,2", None),
        ("dataset,model,score / x,a,2", True),
        ("dataset,model,value / x,a,2", None),
        ("Model ↓,x,y / a,1,2", None),
    ],
)
def test_the_text_around_the_scores_gives_their_direction(read, text, higher):
    assert [info.higher_is_better for info in read(text).metrics.values()] == [higher]


@pytest.mark.parametrize("header", ["x (AUC),y (RMSE),z (AUC)", "x↑,y↓,z↑"])
def test_datasets_may_bear_their_metrics(read, header):
    record = read(f"model,{header} / a,.9,2,.7 / b,.8,3,.6")
    assert mc.rank(mc.Scores(record)).mean_ranks.to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    "text",
    [
        "game,agent,return / x,a,1 / x,b,2 / y,a,3 / y,b,4",
        "env_id,algo,seed,reward / x,a,0,1 / x,b,0,2 / y,a,0,3 / y,b,0,4",
        "Architecture,x,y,Params (M) / a,1,3,20.5 / b,2,4,11.1",
        "Pruning method,x,y,Avg / a,1,3,9 / b,2,4,9",
        "Method \\ Dataset,x,y / a,1,3 / b,2,4",
        "domain,name,a,b / p,x,1,2 / p,y,3,4",
        "dataset,a_f1,b_f1,a_time,b_time / x,1,2,5,5 / y,3,4,5,5",
    ],
)
def test_keys_under_other_names(read, cells, text):
    record = read(text)
    first = record.frame[record.frame["metric"] == next(iter(record.metrics))]
    assert first.sort_values(["dataset", "model"])["value"].tolist() == [1, 2, 3, 4]
    assert set(cells(record)) == {(dataset, model) for dataset in "xy" for model in "ab"}


def test_rows_named_after_metrics_are_metrics(read):
    assert list(read(",A,B / accuracy,.9,.8 / log loss,.2,.3").metrics) == ["accuracy", "log loss"]


@pytest.mark.parametrize(
    ("options", "design"),
    [
        ({"design": mc.splits.KFold(8)}, "8-fold cross-validation"),
        ({"design": "kfold"}, "8-fold cross-validation"),
        ({"design": mc.splits.RandomMx2(4)}, "4x2 cross-validation"),
        ({"design": "runs"}, "8 independent runs"),
        ({"rows": "folds"}, "8-fold cross-validation"),
    ],
)
def test_unnamed_rows_are_the_splits_of_a_stated_design(options, design):
    scores = mc.Scores.from_frame(table().reset_index(drop=True), **options)
    assert len(scores.datasets) == 1
    assert str(scores.design).startswith(design)


def test_scores_per_question_point_to_their_own_comparison(read):
    assert "modelcmp items" in read("question_id,a,b / 0,1,0 / 1,1,1").notes[1]


def test_dropping_rows_and_columns(read, refusal):
    record = read(table().to_csv(), drop=["c", "Wine"])
    assert record.frame[["dataset", "model"]].nunique().tolist() == [7, 2]
    assert "row 'wine' (as asked); column 'C' (as asked)" in record.notes[0]
    long = "task,model,f1 / 31,a,1 / 31,b,0 / 37,a,1 / 37,b,1 / 37,c,1"
    assert read(long, drop=[31, "c"]).frame["model"].tolist() == ["a", "b"]
    assert "'wine'" in refusal(read, table().to_csv(), drop="wien")
    assert "leaves nothing" in refusal(read, long, drop=[31, 37])
    assert "`rows=`" in refusal(read, long, rows="seeds")


@pytest.mark.parametrize(
    "header",
    [
        r"model & A & B \\ dataset & & \\ iris & 0.9 & 0.8 \\ wine & 0.7 & 0.6",
        r"dataset & iris & wine \\ model & & \\ A & 0.9 & 0.7 \\ B & 0.8 & 0.6",
        r" & iris & wine \\ Classifier & & \\ A & 0.9 & 0.7 \\ B & 0.8 & 0.6",
        r" & & acc \\ dataset & model & \\ \multirow[t]{2}{*}{iris} & A & 0.9 \\ & B & 0.8 \\"
        r"\multirow[t]{2}{*}{wine} & A & 0.7 \\ & B & 0.6",
    ],
)
def test_pandas_latex_names_the_rows_below_the_header(read, cells, header):
    record = read(r"\begin{tabular}{lrr}" + header + r"\\ \end{tabular}")
    expected = {("iris", "A"): 0.9, ("iris", "B"): 0.8, ("wine", "A"): 0.7, ("wine", "B"): 0.6}
    assert cells(record) == expected


def test_columns_that_differ_as_datasets_do_are_a_choice(read):
    text = table().T.rename_axis("Config").to_csv()
    assert offers(read, text) == [{"rows": "models"}, {"rows": "datasets"}]
    assert offers(read, "Entrant,FLOPs,x,y / a,7B,1,3 / b,13B,2,4") == offers(read, text)
    assert set(read(text, rows="models").frame["model"]) == {*"ABC"}
    assert set(read(text, rows="datasets").frame["dataset"]) == {*"ABC"}


def test_one_bad_model_does_not_turn_a_table(read):
    text = ",A,B,C,D,E / iris,.91,.9,.92,.89,.33 / wine,.86,.85,.88,.87,.3 / car,.8,.82,.81,.8,.25"
    assert set(read(text).frame["model"]) == {*"ABCDE"}


def test_a_first_column_on_another_scale_is_no_dataset(read):
    turned = table().T.rename_axis("model")
    turned.insert(0, "Price", [1.5, 4.2, 22.1])
    assert offers(read, turned.to_csv())[0] == {"drop": ["Price"]}
    assert set(read(turned.to_csv(), drop=["Price"]).frame["dataset"]) == {*DATASETS}


@pytest.mark.parametrize("unit", [" MB", "%"])
def test_a_column_in_a_unit_of_its_own_can_be_dropped(read, unit):
    text = (100 * table()).assign(Extra=[f"{value}{unit}" for value in OTHER]).to_csv()
    assert offers(read, text) == [{"drop": ["Extra"]}]
    assert set(read(text, drop=["Extra"]).frame["model"]) == {*"ABC"}


def test_a_share_of_another_score_is_no_model(read):
    text = "env,A,B,% of A / hop,47.4,46.2,97.5% / walk,44.2,44.4,100.5% / run,86.7,54,62.3%"
    assert set(read(text).frame["model"]) == {*"AB"}


def test_a_last_dataset_on_which_all_tie_is_no_mean(read):
    notes = read("dataset,A,B / a,0.91,0.9 / b,0.8,0.79 / c,0.85,0.85 / d,0.85,0.85").notes
    assert len(notes) == 1


def test_a_duration_in_a_name_is_no_unit(read):
    text = "model,clean,noisy,clips under 9 s / A,1.7,3.2,1.9 / B,3.1,6.2,3.3"
    assert read(text, rows="models").frame["dataset"].nunique() == 3


def test_a_column_named_like_the_model_is_not_taken_for_datasets(read):
    rows = " / ".join(f"{agent},{seed},.{seed},.9" for agent in "pq" for seed in (1, 2))
    text = f"agent,seed,pong,boxing / {rows}"
    assert offers(read, text) == [{"rows": "models"}, {"rows": "datasets"}]
    assert list(read(text, rows="models").models) == ["p", "q"]
    assert list(read(text.replace("agent", "game")).models) == ["pong", "boxing"]


def test_a_column_called_name_may_hold_the_datasets_of_a_file_per_model(write):
    def files(*models):
        return [write(f"name,f1 / x,.{n} / y,.9", f"{m}.csv") for n, m in enumerate(models)]

    assert mc.read_scores(files("bert", "ours")).models == ("bert", "ours")
    found = offers(mc.read_scores, files("p", "q"))
    assert found == [{"columns": {"model": key}} for key in ("name", "@file")]
    assert mc.read_scores(files("p")).models == ("x", "y")


def test_files_that_are_named_after_metrics_are_not_datasets(write):
    def files(*names):
        return [write(f"model,value / a,.{n} / b,.9", f"{s}.csv") for n, s in enumerate(names)]

    scores = mc.read_scores(files("accuracy", "rmse"))
    assert (scores.datasets, scores.metrics) == (("data",), ("accuracy", "rmse"))
    named = [write(f"model,{name} / a,.1 / b,.9", f"{name}.csv") for name in scores.metrics]
    assert mc.read_scores(named).to_frame().shape == scores.to_frame().shape
    assert mc.read_scores(named).datasets == ("data",)
    assert mc.read_scores(files("iris", "map")).datasets == ("iris", "map")


def test_a_remark_on_each_fold_is_not_its_dataset(read):
    rows = " / ".join(f"see {s}-{n},{s},{n},.{n},.9" for s in "xy" for n in (1, 2))
    assert list(read(f"remark,site,fold,a,b / {rows}").datasets) == ["x", "y"]


def ranked(frame, metric=None, **options):
    return mc.rank(mc.Scores.from_frame(frame, **options), metric=metric)


def beside_metrics(metrics, **slopes):
    """A long table in which each column rises by its slope from model A to model C."""
    rows = [
        {"dataset": dataset, "model": model, "metric": metrics[at % len(metrics)]}
        | {name: 0.5 + at / 100 + slope * step for name, slope in slopes.items()}
        for at, dataset in enumerate(DATASETS)
        for step, model in enumerate("ABC")
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("metrics", [["roc_auc"], ["roc_auc", "log_loss", "rmse"]])
@pytest.mark.parametrize("name", ["metric_error", "logloss", "fit_time"])
def test_a_column_of_metrics_does_not_reverse_scores_that_are_named_otherwise(metrics, name):
    frame = beside_metrics(metrics, **{name: 0.1})
    by_name, by_column = offers(ranked, frame)
    assert ranked(frame, **by_name).mean_ranks.to_dict() == {"A": 1, "B": 2, "C": 3}
    assert ranked(frame, **by_column).mean_ranks["A"] > 1


@pytest.mark.parametrize("name", ["logloss", "acc", "time_infer_s", "loss_rescaled"])
def test_another_column_than_the_main_score_does_not_take_its_metric(name):
    frame = beside_metrics(["auc"], score=-0.1, **{name: 0.1})
    assert ranked(frame).mean_ranks["A"] == 1
    assert offers(ranked, frame, columns={"value": name})[0]["columns"]["metric"] == []


@pytest.mark.parametrize("name", ["time_infer_s", "loss_rescaled"])
def test_an_unknown_word_in_the_name_of_the_scores_does_not_hide_the_contradiction(name):
    assert offers(ranked, beside_metrics(["auc"], **{name: 0.1}))


@pytest.mark.parametrize(
    ("metrics", "name"),
    [(["rmse", "mae"], "error"), (["rouge1", "rouge2"], "fmeasure"), (["ndcg@10"], "ndcg")],
)
def test_a_column_of_metrics_may_be_more_exact_than_the_name_of_the_scores(metrics, name):
    frame = pd.concat([beside_metrics([m], **{name: 0.1}) for m in metrics], ignore_index=True)
    assert list(import_frame(frame).metrics) == metrics


def test_a_row_for_each_metric_may_have_several_named_columns():
    metrics = ["rouge1", "rouge2"]
    frame = pd.concat([beside_metrics([m], recall=0.1, fmeasure=0.2) for m in metrics])
    assert list(import_frame(frame, columns={"value": "fmeasure"}).metrics) == metrics


def test_only_the_wanted_metric_has_to_fit_the_name_of_the_scores():
    frame = pd.concat([beside_metrics([metric], error=0.1) for metric in ("rmse", "r2")])
    assert import_frame(frame, metric="rmse").metrics["rmse"].higher_is_better is False


def test_one_of_several_named_columns_does_not_take_another_metric():
    frame = beside_metrics(["auc"], logloss=0.1, acc=-0.1)
    own, _ = offers(ranked, frame, columns={"value": "acc"})
    assert ranked(frame, **own).metric == "acc"


def test_models_may_be_named_after_the_losses_that_they_were_trained_with():
    frame = table().set_axis(["focal_loss", "hinge_loss", "triplet_loss"], axis=1)
    assert ranked(frame.assign(metric="accuracy")).metric == "accuracy"


def test_times_are_offered_if_nothing_else_could_be_the_scores():
    clocks = ["cpu_time", "wall_time"]
    runs = [beside_metrics([clock], fit_time=0.1, predict_time=0.2) for clock in clocks]
    expected = [{"columns": {"value": name}} for name in ("fit_time", "predict_time")]
    assert offers(import_frame, pd.concat(runs)) == expected
