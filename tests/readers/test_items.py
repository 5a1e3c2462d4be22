import io

import numpy as np
import pandas as pd
import pytest
from reading import offers

import modelcmp as mc
from modelcmp.readers.item_sources import find_items, opened
from modelcmp.readers.options import Options


def file(text, name="scores.csv"):
    stream = io.StringIO(text.replace(" / ", "\n"))
    stream.name = name
    return stream


def read(*texts, **options):
    files = [file(text, f"{name}.csv") for name, text in zip("xy", texts, strict=False)]
    return find_items(opened(files), Options(**options))


def scores(found):
    """Each model's values by item."""
    return {
        model.name: pd.DataFrame(model.values, model.ids)
        .stack()
        .groupby(level=0)
        .agg(list)
        .to_dict()
        for model in found.models
    }


PLAIN = {"a": {7: [1], 8: [0], 9: [1]}, "b": {7: [0], 8: [0], 9: [1]}}
SAMPLED = {"a": {"u": [1, 0], "v": [1, 1]}, "b": {"u": [0, 0], "v": [0, 1]}}


@pytest.mark.parametrize(
    "text",
    [
        "question_id,a,b / 7,1,0 / 8,0,0 / 9,1,1",
        ",a,b / 7,True,fail / 8,False,fail / 9,TRUE,pass",
        "id,n_tokens,difficulty,a,b,mean / 7,90,1,1,0,0.5 / 8,15,3,0,0,0 / 9,41,1,1,1,1",
        "id,target,a,b / 7,120,1,0 / 8,18,0,0 / 9,5,1,1 / Average,,0.67,0.33",
        "id,a_f1,a_time,b_f1,b_time / 7,1,0.2,0,0.3 / 8,0,0.4,0,0.1 / 9,1,0.5,1,0.9",
        "model,nr,tokens,score / a,7,30,1 / a,8,2,0 / a,9,5,1 / b,9,6,1 / b,8,7,0 / b,7,9,0",
        "id,llm,item,passed / 1,a,7,1 / 2,a,8,0 / 3,a,9,1 / 4,b,9,1 / 5,b,8,0 / 6,b,7,0",
        "model,item,metric,value / a,7,time,3 / a,7,f1,1 / a,8,f1,0 / a,9,f1,1 / b,7,f1,0 / "
        "b,8,f1,0 / b,9,f1,1",
    ],
)
def test_the_models_are_found(text):
    assert scores(read(text)) == PLAIN


@pytest.mark.parametrize(
    "text",
    [
        "question,a,b / u,1,0 / u,0,0 / v,1,0 / v,1,1",
        "task,run,a,b / u,1,1,0 / v,1,1,0 / u,2,0,0 / v,2,1,1",
        "task_id,seed,a,b / u,5,1,0 / v,5,1,0 / u,6,0,0 / v,6,1,1",
        "doc_id,sample_id,a,b / u,2,1,0 / u,3,0,0 / v,2,1,0 / v,3,1,1",
    ],
)
def test_samples_share_their_items_id(text):
    assert scores(read(text)) == SAMPLED


def test_ids_start_again_in_each_task():
    found = read("task,id,a,b / x,2,1,0 / x,3,0,0 / y,2,1,0 / y,3,1,1")
    assert found.models[0].ids.tolist() == [("x", 2), ("x", 3), ("y", 2), ("y", 3)]


def test_ids_that_are_equal_as_numbers_stay_apart():
    assert read("id,a / 1.1,1 / 1.10,0 / q3,1").models[0].ids.is_unique
    assert read("id,a / 7,1 / 07,0 / 8,1").models[0].ids.is_unique
    assert read("id,a / 1.1,1 / 1.10,0", item=["id"]).models[0].ids.is_unique


def test_a_name_alone_does_not_rule_out_a_model():
    found = read("id,llama_index,step_100,base / 7,1,0,1 / 8,0,0,1 / 9,1,1,0")
    assert list(scores(found)) == ["llama_index", "step_100", "base"]


@pytest.mark.parametrize(
    ("header", "models", "metric"),
    [
        ("big_acc,big_f1,big_time,tokens", ["x"], "big_acc"),
        ("big,small,big_time,small_time", ["big", "small"], "score"),
        ("big,small,big_acc,small_acc", ["big", "small"], "acc"),
        ("base,lora,plain_loss,focal_loss", ["base", "lora", "plain_loss", "focal_loss"], "score"),
        ("answer,correct,tokens,latency", ["x"], "correct"),
    ],
)
def test_metrics_in_the_header_are_not_compared_with_each_other(header, models, metric):
    found = read(f"id,{header} / 7,1,0,1,0 / 8,0,0,1,1 / 9,1,1,0,1").models
    assert ([model.name for model in found], found[0].metric) == (models, metric)


def test_one_line_says_how_a_table_was_read():
    assert read("id,tokens,a,b / 7,90,1,0 / 8,15,0,0").notes == (
        "Read with a row per item ('id'), and the models in columns 'a' and 'b'. Left out: "
        "column 'tokens'.",
    )
    assert "paired by order" in read("model,f1 / a,1 / a,0 / b,0 / b,0").notes[0]


def test_keywords_override_the_guesses():
    text = "id,a_f1,b_f1,a_tokens,b_tokens / 7,1,0,30,40 / 8,0,0,50,60"
    assert scores(read(text, metric="tokens"))["b"] == {7: [40], 8: [60]}
    assert list(scores(read(text, models=["b_tokens", "a_f1"]))) == ["b_tokens", "a_f1"]
    assert scores(read("id,f1,time / 7,1,3 / 8,0,4", metric="time")) == {"x": {7: [3], 8: [4]}}


def test_a_file_per_model_is_paired_by_its_index():
    found = read(",acc / 0,1 / 1,0 / 2,0", ",acc / 2,1 / 1,0 / 0,0")
    assert scores(found) == {"x": {0: [1], 1: [0], 2: [0]}, "y": {0: [0], 1: [0], 2: [1]}}


def test_files_of_one_name_are_called_after_their_folders():
    files = [file("id,acc / 7,1 / 8,0", f"{folder}/scores.csv") for folder in ("old", "new")]
    assert list(scores(find_items(opened(files), Options()))) == ["old", "new"]


def test_files_with_different_metrics_are_refused():
    with pytest.raises(mc.InputError, match=r"different metrics: 'acc' \(x\) and 'loss' \(y\)"):
        mc.compare_items([file("id,acc / 7,1 / 8,0", "x"), file("id,loss / 7,1 / 8,3", "y")])


def test_labels_that_recur_are_a_choice():
    text = "frage,a,b / u,1,0 / u,0,0 / v,1,0 / v,1,1"
    assert offers(read, text)[:2] == [{"groups": "frage"}, {"item": "frage"}]
    assert scores(read(text, item=["frage"])) == SAMPLED
    text = "id,passage_id,a / 2,7,1 / 3,7,0 / 4,8,1"
    assert read(text, item=["id"]).models[0].ids.names == ["id", "passage_id"]


def test_dates_in_a_file_are_dates():
    ids = read("time,a / 2024-01-02 10:00,1.5 / 2024-01-02 11:00,2").models[0].ids
    assert np.diff(ids) == np.timedelta64(1, "h")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label,a,b / 7,1,1,0 / 8,0,0,0", "looks like the truth"),
        ("hour,Real price,a,b / 2,20.5,21.5,19.2 / 3,22.1,22.4,23.0", "looks like the truth"),
        ("id,stufe,a,b / 7,1,1,0 / 8,1,0,0 / 9,3,1,1", "'stufe' is on a different scale"),
        ("id,zeichen,a,b / 7,300,7,5 / 8,450,9,2 / 9,280,4,4", "'zeichen' is on a different scale"),
        ("seed,a,b / 2,1,0 / 2,0,0 / 3,1,1 / 3,1,0", "numbers repeated samples"),
        ("model,q1,q2 / a,1,0 / b,0,0", "one row for each model"),
        ("model,id,u,v / a,7,1,0 / a,8,0,0", "metric='u'"),
        ("id,answer / 7,cat / 8,dog", "no column looks like scores"),
        ("id,a,b / 7,1,0 / 8,timeout,0 / 9,1,1", "row 3, column 'a': 'timeout' is text"),
        ("id,a,b / q7,1,0 / ,0,0 / q9,1,1", "row 3, column 'id': the cell is empty"),
    ],
)
def test_a_table_in_doubt_is_refused(text, message):
    with pytest.raises(mc.InputError, match=message):
        read(text)


RUNS = pd.MultiIndex.from_product([["a", "b"], [3, 4], [7, 8, 9]], names=["model", "seed", "id"])
BY_RUN = pd.DataFrame({"f1": np.arange(12) / 12}, RUNS).reset_index()


def wide_by_run():
    wide = BY_RUN.pivot(index="id", columns=["model", "seed"], values="f1")
    return wide.set_axis([f"{model}_seed{seed}" for model, seed in wide.columns], axis=1)


def files_by_run(pattern):
    return [
        file(rows[["id", "f1"]].to_csv(index=False), pattern.format(*key))
        for key, rows in BY_RUN.groupby(["model", "seed"])
    ]


@pytest.mark.parametrize(
    "given",
    [
        lambda: BY_RUN,
        lambda: BY_RUN.pivot(index=["seed", "id"], columns="model", values="f1"),
        wide_by_run,
        lambda: files_by_run("{}_seed{}.csv"),
        lambda: files_by_run("{}/run-{}.csv"),
        lambda: files_by_run("{}/seed_{}/scores.csv"),
    ],
)
def test_training_runs_are_handed_on(given):
    found = find_items(opened(given()), Options())
    rows = [
        (m.name, int(r), i, v)
        for m in found.models
        for r, i, (v,) in zip(m.runs, m.ids, m.values, strict=True)
    ]
    assert rows == list(BY_RUN.itertuples(index=False, name=None))


def test_a_column_that_could_be_the_model_is_not_averaged_over():
    rows = " / ".join(f"{item},{kind},0.{item}" for kind in "pq" for item in (7, 8, 9))
    assert list(scores(read(f"id,kind,f1 / {rows}"))) == ["p", "q"]
    rows = " / ".join(f"{m},{item},{kind},0.5" for m in "ab" for kind in "pq" for item in (7, 8, 9))
    asked = offers(read, f"model,id,kind,f1 / {rows}")
    assert {"columns": {"model": ["model", "kind"]}} in asked
    assert {"where": {"kind": "p"}} in asked


def test_rows_may_be_models_and_grades_are_marks():
    found = read("model,q1,q2 / a,C,I / b,I,P", rows="models")
    assert scores(found) == {"a": {"q1": [1], "q2": [0]}, "b": {"q1": [0], "q2": [0.5]}}
    assert found.models[0].higher_is_better is True


def test_a_series_and_its_dates_are_both_ids():
    rows = " / ".join(f"{shop},2024-01-0{day},1,2" for shop in "pq" for day in (1, 2, 3))
    assert read(f"shop,ds,a,b / {rows}").models[0].ids.names == ["shop", "ds"]


def test_a_missing_sample_is_a_missing_score():
    marks = {"a": [[1, 0], [1, 1], [0, 0]], "b": [[1, np.nan], [1, 1], [0, 1]]}
    for given in (marks, marks | {"b": [[1], [1, 1], [0, 1]]}):
        with pytest.raises(mc.InputError, match="samples of 1 of 3 items"):
            mc.compare_items(given, metric="accuracy")
        worst, rest = (
            mc.compare_items(given, metric="accuracy", missing=way).means["b"]
            for way in ("worst", "drop-items")
        )
        assert (worst, rest) == pytest.approx((2 / 3, 3 / 4))


def test_rows_that_are_named_like_models_are_a_choice():
    text = "name,q1,q2,q3 / bert,1,0,1 / ours,0,0,1"
    assert offers(read, text) == [{"rows": "models"}, {"rows": "items"}]
    assert list(scores(read(text, rows="models"))) == ["bert", "ours"]
    assert list(scores(read(text, rows="items"))) == ["q1", "q2", "q3"]
    assert list(scores(read("name,svm,knn / forest,1,0 / river,0,0"))) == ["svm", "knn"]


def test_scores_without_a_header_are_refused():
    with pytest.raises(mc.InputError, match="Add a header"):
        read("q1,0.5,0.25 / q2,0.75,0.5 / q3,0.5,0.5")
    for corner in ("", "question_id"):
        assert list(scores(read(f"{corner},0.5,0.25 / q2,1,0 / q3,1,1"))) == ["0.5", "0.25"]
