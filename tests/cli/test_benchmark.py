"""`modelcmp benchmark`, and the data flags that it shares with `compare`."""

import json
import shlex
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.metrics import accuracy_score, recall_score
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

import modelcmp as mc
from modelcmp.cli import fitting, results
from modelcmp.cli.fitting import dataset_names
from modelcmp.cli.main import build_parser, main
from modelcmp.models.named import named_pipelines

QUICK = "--target y --models knn tree --repeats 1 --folds 3"
DAYS = pd.date_range("2023-12-01", periods=60)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    rng = np.random.default_rng(0)
    x, colour = rng.normal(size=60).round(3), rng.choice(["red", "blue"], 60)
    kind = np.where(x + rng.normal(size=60) > 0, "ill", "well")
    pd.DataFrame({"x": x, "w": rng.integers(1, 9, 60), "y": kind}).to_csv("a.csv", index=False)
    pd.DataFrame({"colour": colour, "x": x, "y": colour == "red"}).to_csv("b.csv.gz", index=False)
    pd.DataFrame({"x": x, "y": x.cumsum().round(3)}).to_csv("amounts.csv", index=False)
    pd.DataFrame({"x": x, "y": (100 * x).astype(int)}).to_csv("counts.csv", index=False)
    Path("other.csv").write_text("x,class\n1,a\n2,b\n3,a\n4,b\n")
    Path("short.csv").write_text("x,y\n1,a\n2,b\n")


@pytest.fixture
def run(capsys):
    def succeed(command):
        status = main(shlex.split(command))
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed

    return succeed


def values(path, dataset=None, model="knn"):
    frame = mc.read_scores(path).to_frame()
    frame = frame if dataset is None else frame[frame["dataset"] == dataset]
    return frame[frame["model"] == model]["value"].tolist()


def test_each_file_scores_as_it_does_alone(run):
    out = run(f"benchmark a.csv b.csv.gz {QUICK} --save all.jsonl").out
    assert "b: Taken as categories, for holding text: column 'colour'." in out
    for file, name in (("a.csv", "a"), ("b.csv.gz", "b")):
        run(f"compare {file} {QUICK} --save {name}.jsonl")
        for model in ("knn", "tree"):
            assert values("all.jsonl", name, model) == values(f"{name}.jsonl", model=model)


@pytest.mark.parametrize("data", ["a.csv", "a.csv b.csv.gz"])
def test_the_next_steps_work(run, data):
    steps = run(f"benchmark {data} {QUICK} --checkpoint '~/my run.jsonl'").out.split("Next steps:")[
        1
    ]
    lines = steps.strip().splitlines()
    assert len(lines) == 3
    for line in lines:
        run(line.strip().removeprefix("modelcmp"))


def test_a_test_that_reads_predictions_can_follow_a_benchmark(run):
    run("benchmark a.csv --target y --models knn tree --cv 5x2 --save s.jsonl")
    result = json.loads(run("compare --scores s.jsonl --test balanced-z --json").out)
    assert result["test"] == "balanced-z"


def test_a_checkpoint_takes_one_more_file(run):
    run(f"benchmark a.csv {QUICK} --checkpoint c.jsonl")
    before = Path("c.jsonl").read_bytes()
    run(f"benchmark a.csv b.csv.gz {QUICK} --checkpoint c.jsonl")
    assert Path("c.jsonl").read_bytes().startswith(before)
    assert len(mc.read_scores("c.jsonl").to_frame()) == 2 * 2 * 3


@pytest.mark.parametrize("name", ["amounts", "counts"])
def test_tasks_may_differ(run, name):
    run(f"benchmark a.csv {name}.csv {QUICK} --save all.jsonl")
    run(f"compare {name}.csv {QUICK} --save one.jsonl")
    assert values("all.jsonl", name) == values("one.jsonl")
    assert set(mc.read_scores("all.jsonl").to_frame()["metric"]) == {"accuracy", "rmse"}


def test_one_model_still_shows_its_scores(run):
    assert "bayes" in run("benchmark a.csv b.csv.gz --target y --models bayes --repeats 1").out


def test_one_model_has_json_too(run):
    flags = "--target y --models knn --repeats 1 --json --save s.jsonl"
    rows = json.loads(run(f"benchmark a.csv b.csv.gz {flags}").out)["summary"]
    means = {name: np.mean(values("s.jsonl", name)) for name in "ab"}
    assert {row["dataset"]: row["mean"] for row in rows} == pytest.approx(means)


def test_a_column_that_cannot_be_read_can_be_dropped(run):
    table = pd.read_csv("a.csv")
    table.assign(price=[*range(59), "ask"]).to_csv("priced.csv", index=False)
    run(f"benchmark a.csv priced.csv {QUICK} --drop price --save s.jsonl")
    assert values("s.jsonl", "priced") == values("s.jsonl", "a")


@pytest.mark.parametrize(("kind", "label"), [("tradeoff", "seconds"), ("profile", "Threshold")])
def test_kinds_of_plot(run, kind, label):
    run(f"compare a.csv {QUICK} --plot f.svg --kind {kind}")
    assert label in Path("f.svg").read_text("utf-8")


def test_a_failed_write_loses_neither_the_verdict_nor_the_earlier_file(capsys, monkeypatch):
    Path("f.svg").write_text("earlier")
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError("No space left on device")))
    assert main(f"compare a.csv {QUICK} --plot f.svg".split()) == 2
    out, err = capsys.readouterr()
    assert "corrected t-test" in out and "No space left" in err
    assert Path("f.svg").read_text() == "earlier"


def test_confirm_and_no_confirm(run):
    def confirmed(flags):
        command = f"compare a.csv --target y --models bayes dummy --jobs 1 --json {flags}"
        return json.loads(run(command).out)["test"]

    assert confirmed("--repeats 1 --no-confirm") == "corrected-t"
    assert confirmed("--repeats 1 --folds 3 --confirm") == "half-sample-t"


def test_json(run):
    result = json.loads(run(f"benchmark a.csv b.csv.gz {QUICK} --drop W --json").out)
    assert any(note.startswith("a: Predicting 'y' from 1 column,") for note in result["notes"])


def test_datasets_are_named_after_their_files():
    paths = ["x/iris.csv.gz", "x/train.csv", "y/train.csv", "v1.2.csv", "z.csv", "z.tsv"]
    assert list(dataset_names(paths)) == ["iris", "x/train", "y/train", "v1.2", "z.csv", "z.tsv"]


@pytest.mark.parametrize("command", ["compare", "benchmark"])
def test_weights_and_the_positive_class_reach_the_scores(run, command):
    run(f"{command} a.csv {QUICK} --sample-weight w --save w.jsonl")
    run(f"{command} a.csv {QUICK} --drop w --pos-label ill --scoring recall --save p.jsonl")
    table = pd.read_csv("a.csv")
    X, y, model = table[["x"]], table["y"], named_pipelines(["knn"], regression=False)["knn"]
    weighted, recalls = [], []
    for train, test in mc.splits.KFold(3).split(X, y):
        predicted = model.fit(X.iloc[train], y[train]).predict(X.iloc[test])
        weighted.append(accuracy_score(y[test], predicted, sample_weight=table["w"][test]))
        recalls.append(recall_score(y[test], predicted, pos_label="ill"))
    assert values("w.jsonl") == pytest.approx(weighted)
    assert values("p.jsonl") == pytest.approx(recalls)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y-%m-%d %H:%M"])
@pytest.mark.parametrize("step", [1, -1])
def test_sorted_dates_are_not_shuffled_by_default(run, capsys, form, step):
    table = pd.read_csv("amounts.csv")
    table.assign(day=DAYS.strftime(form))[::step].to_csv("days.csv", index=False)
    assert main(f"compare days.csv {QUICK}".split()) == 2
    assert "--cv time-series" in capsys.readouterr().err
    flags = "--target y --models knn tree --drop day --cv time-series --folds 4 --save s.jsonl"
    assert "--cv time-series" not in run(f"compare days.csv {flags}").err
    model = named_pipelines(["knn"], regression=True)["knn"]
    expected = cross_val_score(
        model,
        table[["x"]],
        table["y"],
        cv=TimeSeriesSplit(4),
        scoring="neg_root_mean_squared_error",
    )
    assert values("s.jsonl") == pytest.approx(-expected)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"benchmark a.csv other.csv {QUICK}", "other.csv: Unknown value 'y' for --target"),
        (f"benchmark a.csv nowhere.csv {QUICK}", "nowhere.csv"),
        (f"benchmark a.csv short.csv {QUICK}", "short.csv: Cannot make 3 folds"),
        (f"benchmark a.csv amounts.csv {QUICK} --scoring f1_macro", "amounts.csv: "),
        (f"benchmark a.csv b.csv.gz {QUICK} --pos-label ill", "b.csv.gz: --pos-label"),
        (f"benchmark a.csv ./a.csv {QUICK}", "twice"),
        (f"benchmark a.csv b.csv.gz {QUICK} --drop z", "'z', which --drop"),
        ("benchmark a.csv amounts.csv --target y --models lda knn", "must do both"),
        ("benchmark a.csv", "--target"),
        (f"benchmark a.csv {QUICK} --save nowhere/s.jsonl", "does not exist"),
        (f"benchmark a.csv {QUICK} --save .", "folder"),
        (f"benchmark a.csv {QUICK} --repeats 1000000000", "limit is 100,000"),
        (f"benchmark a.csv {QUICK} --sample-weight x", "none negative"),
        (f"compare a.csv {QUICK} --plot ~/nowhere/f.png", "nowhere"),
        (f"compare a.csv {QUICK} --drop z", "'z', which --drop"),
        ("compare --cv time-series --folds 1", "--folds"),
        ("compare --cv time-series --repeats 2", "--repeats does not apply"),
        ("compare --cv bootstrap --repeats 99999999999999999999", "limit"),
    ],
)
def test_bad_input_is_found_before_any_fit(capsys, monkeypatch, command, cause):
    monkeypatch.setattr("sklearn.pipeline.Pipeline.fit", Mock(side_effect=SystemExit("fitted")))
    assert main(command.split()) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and cause in err and "`" not in err


def test_a_tilde_works_in_every_path(run):
    run(f"compare ~/a.csv {QUICK} --save ~/s.jsonl --checkpoint ~/c.jsonl --plot ~/f.svg")
    run(f"compare ~/a.csv {QUICK} --reuse ~/s.jsonl")
    assert all(Path(name).is_file() for name in ("s.jsonl", "c.jsonl", "f.svg"))


def test_running_out_of_memory_is_one_line(capsys, monkeypatch):
    monkeypatch.setattr(results, "compare", Mock(side_effect=MemoryError))
    assert main(["compare"]) == 2
    err = capsys.readouterr().err
    assert err.count("\n") == 1 and "Out of memory" in err and "--jobs" in err


@pytest.mark.parametrize(
    ("flags", "shape", "n_jobs"),
    [
        ("", datasets.load_breast_cancer().data.shape, 8),
        ("--models bayes tree --no-confirm", (500, 30), 1),
        ("--models svm tree", (20_000, 2), 8),
        ("--folds 3 --repeats 1", (500, 30), 1),
        ("--jobs 3", (500, 30), 3),
    ],
)
def test_workers_are_started_where_they_pay(monkeypatch, flags, shape, n_jobs):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    args = build_parser().parse_args(["compare", *flags.split()])
    assert fitting.fitting_keywords(args, shapes=[shape])["n_jobs"] == n_jobs


def test_a_time_series_is_sorted_by_its_dates(run):
    table = pd.read_csv("amounts.csv").assign(day=DAYS.strftime("%Y-%m-%d"))
    table.to_csv("sorted.csv", index=False)
    table.sample(frac=1, random_state=0).to_csv("mixed.csv", index=False)
    for name in ("sorted", "mixed"):
        run(f"compare {name}.csv --target y --models knn --cv time-series --save {name}.jsonl")
    assert values("mixed.jsonl") == values("sorted.jsonl")
    run(f"compare mixed.csv {QUICK} --cv kfold")


def test_a_dropped_date_is_not_both_trained_on_and_tested(run):
    table = pd.read_csv("amounts.csv")
    table.assign(day=DAYS[table.index // 7]).to_csv("panel.csv", index=False)
    flags = "--target y --models knn --drop day --cv time-series --folds 4 --save s.jsonl"
    run(f"compare panel.csv {flags}")
    assert not (mc.read_scores("s.jsonl").to_frame()["n_train"] % 7).any()


def test_a_recurring_id_is_the_groups_unless_the_rows_are_independent(run):
    table = pd.read_csv("a.csv")
    table.assign(patient_id=table.index // 3, No=table.index).to_csv("ids.csv", index=False)
    run(f"compare ids.csv {QUICK} --save found.jsonl")
    run(f"benchmark ids.csv {QUICK} --groups patient_id --drop No --save stated.jsonl")
    assert values("found.jsonl") == values("stated.jsonl", "ids")
    assert "grouped" not in run(f"compare ids.csv {QUICK} --no-groups").out


def test_too_few_inferred_groups_are_explained(capsys):
    table = pd.read_csv("a.csv")
    table.assign(site_id=table.index % 2).to_csv("sites.csv", index=False)
    assert main(f"compare sites.csv {QUICK}".split()) == 2
    assert "--no-groups" in capsys.readouterr().err


def test_scores_that_cannot_replace_a_file_are_saved_beside_it(run):
    run(f"compare a.csv {QUICK} --save s.jsonl")
    before = values("s.jsonl")
    assert main(f"compare b.csv.gz {QUICK} --save s.jsonl".split()) == 2
    assert values("s.jsonl") == before and len(values("s-2.jsonl")) == 3


@pytest.mark.parametrize("command", ["compare", "benchmark"])
def test_a_function_is_trained_several_times_on_the_stated_test_rows(run, tmp_path, command):
    table = pd.read_csv("a.csv")
    table.assign(part=np.where(table.index < 20, "test", "train")).to_csv("p.csv", index=False)
    (tmp_path / "mine.py").write_text(
        "def guess(X_train, y_train, X_test, random_state):\n"
        "    assert 'part' not in X_train\n"
        "    return y_train.sample(len(X_test), random_state=random_state)\n"
    )
    flags = "--cv fixed --repeats 3 --test-rows part=test --jobs 1 --save s.jsonl"
    run(f"{command} p.csv --target y --models mine.py:guess tree {flags}")
    kept = mc.read_scores("s.jsonl").predictions("guess")
    runs = kept.pivot(index="repeat", columns="row", values="y_pred").drop_duplicates()
    assert len(runs) == 3 and runs.columns.tolist() == list(range(20))
