import json
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import modelcmp as mc
from modelcmp.cli import results
from modelcmp.cli.main import build_parser, main
from modelcmp.models.named import CLASSIFIERS, REGRESSORS

QUICK = "--models bayes tree --repeats 1 --folds 3"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    colour, size = rng.choice(["red", "blue", "NA"], 90), rng.normal(size=90)
    data = pd.DataFrame({"colour": colour, "size": size, "patient": np.arange(90) // 3})
    data["kind"] = np.where(colour == "red", "warm", "cold")
    data["price"] = 3 * size + rng.normal(size=90)
    data.loc[[3, 50], ["colour", "size"]] = np.nan
    data.to_csv("data.csv", index=False)
    folds = [(d, f, *rng.normal([0.9, 0.8, 0.8], 0.01)) for d in "uvwxyz" for f in range(4)]
    pd.DataFrame(folds, columns=["dataset", "fold", "a", "b", "c"]).to_csv("folds.csv", index=False)
    Path("gaps.csv").write_text("dataset,a,b\nx,1,\ny,2,1\nz,3,1\n")
    Path("latin.csv").write_bytes("dataset,a,b\né,1,2\ny,2,1\n".encode("latin-1"))
    guesses = {"id": range(90), "truth": data["kind"], "good": data["kind"], "lazy": "cold"}
    pd.DataFrame(guesses).to_csv("guesses.csv", index=False)
    pd.DataFrame(guesses | {"remark": "checked"}).to_csv("remarks.csv", index=False)


@pytest.fixture
def run(capsys):
    def succeed(command):
        status = main(command.split())
        out, err = capsys.readouterr()
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in command else out

    return succeed


@pytest.mark.parametrize(
    ("cv", "words"),
    [
        ("", "10x10 cross-validation, training on 512 of 569 rows; half-sample t-test"),
        (
            "--cv balanced",
            "Balanced 15x2 cross-validation, training on 284 of 569 rows; half-sample",
        ),
        ("--cv 5x2", "5x2cv t-test"),
        ("--cv holdout --test-size 0.5", "McNemar"),
        ("--cv bootstrap --repeats 5", "5 bootstrap resamples"),
        ("--sequential", "Balanced 3x2"),
    ],
)
def test_compare_needs_no_data(run, cv, words):
    verdict, method, *_ = run(f"compare --models bayes dummy {cv}").splitlines()
    assert verdict.startswith("bayes is better than dummy") and words in method


def test_the_default_models(run):
    assert set(run("compare --folds 2 --repeats 1 --json")["means"]) == {"forest", "logistic"}


@pytest.mark.parametrize(
    ("target", "names", "metric"),
    [("kind", CLASSIFIERS, "accuracy"), ("price", REGRESSORS, "rmse")],
)
def test_every_named_model_takes_text_and_empty_cells(run, target, names, metric):
    options = f"--groups patient --folds 2 --repeats 1 --json --models {' '.join(names)}"
    result = run(f"compare data.csv --target {target} {options}")
    assert result["metric"] == metric and result["design"]["grouped"]
    assert list(result["means"]).index("dummy") > 4 and result["means"].keys() == names.keys()
    assert all(
        name in build_parser()._subparsers._group_actions[0].choices["compare"].format_help()
        for name in names
    )


def test_saved_scores_and_checkpoints_give_the_same_verdict(run):
    fitted = run(f"compare {QUICK} --save s.jsonl --checkpoint c.jsonl --json")
    before = Path("c.jsonl").read_bytes()
    assert run(f"compare {QUICK} --checkpoint c.jsonl --jobs 2 --json") == fitted
    assert Path("c.jsonl").read_bytes() == before
    assert main(["compare", "s.jsonl"]) == 2
    for file in ("s.jsonl", "c.jsonl"):
        assert run(f"compare --scores {file} --json")["pairs"] == fitted["pairs"]


def test_rank_equals_the_library_and_saves_its_plot(run):
    result = run("rank folds.csv --lower-is-better --posthoc wilcoxon --plot cd.pdf --json")
    expected = mc.rank("folds.csv", higher_is_better=False, posthoc="wilcoxon").to_dict()
    assert result | {"notes": []} == expected | {"notes": []}
    assert Path("cd.pdf").read_bytes().startswith(b"%PDF")


def test_rank_without_a_file_fits_a_benchmark(run):
    result = run("rank --models bayes dummy --folds 2 --json")
    assert (result["n_datasets"], result["winner"]) == (10, "bayes")


@pytest.mark.parametrize("name", ["markdown", "latex", "html", "csv"])
def test_table_formats(run, name):
    scores = mc.read_scores("folds.csv", higher_is_better=True, design=mc.splits.KFold(4))
    expected = getattr(mc.significance_table(scores, control="b"), f"to_{name}")()
    expected = expected.replace("confirm=True", "-{}-confirm" if name == "latex" else "--confirm")
    found = run(f"table folds.csv --higher-is-better --design kfold --control b --format {name}")
    assert found.strip() == expected.strip()


def test_a_files_holdout_share_reaches_the_test(run):
    result = run(
        "compare --scores folds.csv --dataset u --design holdout --test-size 0.2 --metric f1 --json"
    )
    scores = mc.read_scores("folds.csv", design=mc.splits.Holdout(0.2))
    assert result["pairs"][0]["pvalue"] == pytest.approx(
        mc.compare_scores(scores, dataset="u", higher_is_better=True).pairs["pvalue"][0]
    )


def test_predictions_leave_out_an_id_and_say_so(run):
    result = run("predictions guesses.csv --truth truth --json")
    assert (result["test"], result["winner"]) == ("mcnemar", "good")
    assert "'id'" in result["notes"][-1]


def test_an_id_does_not_give_away_a_sorted_target(run):
    rows = (f"{row},{row % 2},{row // 50}" for row in range(100))
    Path("sorted.csv").write_text("\n".join(["PassengerId,noise,class", *rows]))
    result = run(f"compare sorted.csv --target class {QUICK} --json")
    assert max(result["means"].values()) < 0.6 and "'PassengerId'" in " ".join(result["notes"])


def test_filled_numbers_are_counted(run):
    rows = (f"{row % 7 or ''},{row % 3},{row % 2}" for row in range(70))
    Path("holes.csv").write_text("\n".join(["x,z,class", *rows]))
    assert "median: 10 missing numbers." in run(f"compare holes.csv --target class {QUICK}")


def test_text_columns_are_named(run):
    assert "categories, for holding text: column 'colour'." in run(
        f"compare data.csv --target KIND {QUICK}"
    )


def test_a_model_may_predict_only_the_classes_that_look_like_numbers(run):
    Path("p.csv").write_text("y,a,b\n" + "1,1,1\n2,2,2\nx,1,x\nz,2,1\n" * 20)
    assert run("predictions p.csv --truth Y --models A B --json")["means"] == {"a": 0.5, "b": 0.75}


@pytest.mark.parametrize(
    ("text", "pattern", "winner"),
    [
        (
            "dataset,MSE,MAE" + "".join(f"\nd{n},2,1" for n in range(8)),
            "--columns model=@header [^#]*",
            "MAE",
        ),
        (
            "dataset,model,f1,time" + "".join(f"\nd{n},a,.1,1\nd{n},b,.2,2" for n in range(8)),
            "--metric f1 --lower-is-better",
            "a",
        ),
    ],
    ids=["no model column", "one metric's direction"],
)
def test_the_remedy_in_a_message_works(run, capsys, text, pattern, winner):
    Path("r.csv").write_text(text)
    assert main(["rank", "r.csv", "--lower-is-better"]) == 2
    remedy = re.search(pattern, capsys.readouterr().err)[0]
    assert run(f"rank r.csv {remedy} --lower-is-better --json")["winner"] == winner


@pytest.mark.parametrize(
    ("command", "words"),
    [("compare", "no fit was kept"), ("compare --checkpoint c.jsonl", "are in c.jsonl")],
)
def test_an_interrupt_says_what_was_kept(capsys, monkeypatch, command, words):
    monkeypatch.setattr(results, "compare", Mock(side_effect=KeyboardInterrupt))
    assert main(command.split()) == 130
    assert words in capsys.readouterr().err


def test_predictions_with_a_column_per_class(run):
    Path("p.csv").write_text(
        "y,a:z,a:x,a:y,b:x,b:y,b:z\n"
        + "x,.1,.8,.1,.4,.3,.3\ny,.2,.2,.6,.3,.4,.3\nz,.7,.2,.1,.3,.3,.4\n" * 20
    )
    means = run("predictions p.csv --truth y --scoring log_loss --json")["means"]
    assert means == pytest.approx({"a": -np.log([0.8, 0.6, 0.7]).mean(), "b": -np.log(0.4)})


def test_report(run):
    run("report folds.csv -o out.html --metric f1")
    assert "Nemenyi" in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "COMMAND"),
        ("compare --cv often", "--cv"),
        ("compare --models forest frost", "'frost' for --models"),
        ("compare --models forest ridge", "not for classification"),
        ("compare --metric acc_", "'acc_'"),
        ("compare --cv balanced --repeats 600", "largest m"),
        ("compare --cv 5x2 --folds 3", "--folds does not apply"),
        ("compare --folds 1", "--folds"),
        ("compare --test 5x2cv-t", "--test 5x2cv-t does not fit"),
        ("compare nowhere.csv --target y", "nowhere.csv"),
        ("compare data.csv", "--target"),
        ("compare data.csv --target size", "Row 5, column 'size' is empty"),
        ("compare data.csv --target kind --save data.csv", "not a modelcmp scores file"),
        ("compare --checkpoint nowhere/c.jsonl", "does not exist"),
        ("compare --checkpoint c.jsonl --plot figure.doc", ".pdf"),
        ("compare --scores folds.csv --metric f1", "--dataset"),
        ("compare --scores folds.csv --cv 5x2", "--cv does not apply"),
        ("compare folds.csv", "give it as --scores"),
        ("compare --models bayes tree data.csv --target kind", "goes before --models"),
        ("compare data.csv --target price --stratify yes", "--stratify does not apply"),
        ("compare --margin-test equivalence", "without --margin"),
        ("compare --save f.png --plot ./f.png", "overwrite the file of --save"),
        ("rank folds.csv --plot f.png --rope 1", "--kind simplex"),
        ("rank ~$book.xlsx", "not found"),
        ("predictions remarks.csv --truth truth", "--models chooses the models"),
        ("rank gaps.csv", "--missing drop-datasets"),
        ("rank latin.csv", "--encoding"),
        ("rank folds.csv --columns model", "ROLE=COLUMN"),
        ("rank folds.csv --metric f1 --alpha 2", "--alpha"),
        ("table folds.csv --design holdout", "--test-size"),
        ("predictions guesses.csv --truth y", "'y', which --truth names"),
        ("predictions guesses.csv --truth truth --scoring roc_auc", "needs scores"),
        ("report folds.csv -o nowhere/r.html", "does not exist"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(capsys, command, cause):
    assert main(command.split()) == 2
    out, err = capsys.readouterr()
    assert (
        out == ""
        and err.count("\n") == 1 + err.count("\n  modelcmp ")
        and cause in err
        and "`" not in err
    )
    assert not Path("c.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        ("--help", {"numpy", "pandas"}),
        ("rank folds.csv --design kfold --metric f1", {"sklearn", "matplotlib", "statsmodels"}),
    ],
)
def test_heavy_libraries_are_imported_only_when_needed(arguments, absent):
    command = [sys.executable, "-X", "importtime", "-m", "modelcmp", *arguments.split()]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "argparse" in imported and not absent & imported
