"""Files of results on the command line: they read correctly, or the error's advice does it."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from modelcmp.cli.main import main

TABLES = json.loads(Path(__file__).with_name("result_tables.json").read_text())
RNG = np.random.default_rng(0)
WIDE = pd.DataFrame(
    (RNG.uniform(0.6, 0.8, (8, 1)) + RNG.uniform(0, 0.04, (8, 3)) + [0.1, 0.05, 0]).round(3),
    pd.Index(["iris", "wine", "car", "spam", "vote", "glass", "yeast", "heart"], name="dataset"),
    ["A", "B", "C"],
)
LONG = WIDE.reset_index().melt("dataset", var_name="model", value_name="f1")
OTHER = [6.1, 36.1, 18.9, 8.5, 27.9, 10.5, 36.4, 11.2]
RIGHT = {"A": 1, "B": 2, "C": 3}


@pytest.fixture
def rank(tmp_path, capsys):
    """The result of ranking a table, or else the error."""

    def rank(text, *flags):
        (tmp_path / "results").write_text(text)
        status = main(["rank", str(tmp_path / "results"), "--json", *flags])
        output = capsys.readouterr()
        return output.err if status else json.loads(output.out)

    return rank


def advice(message, start):
    """The flag in a message that starts so, with its values."""
    value = r"'[^']*'|\w*=\w*|(?<=drop )\w+|(?<=rows )\w+|--rows"
    found = re.search(rf"{start}(?: ?(?:{value}))*", message)
    return shlex.split(found[0])


def with_row(label, values):
    return pd.concat([WIDE, pd.DataFrame([values], [label], WIDE.columns)]).rename_axis("dataset")


@pytest.mark.parametrize("kind", TABLES)
def test_tables_as_people_keep_them(rank, kind):
    result = rank(TABLES[kind]["text"])
    assert result["mean_ranks"] == pytest.approx(TABLES[kind]["mean_ranks"])
    assert sum(note.startswith("Read with a row per") for note in result["notes"]) == 1


@pytest.mark.parametrize(
    ("table", "keeping"),
    [
        (WIDE.assign(skew=OTHER), "--columns"),
        (WIDE.assign(D=100 * WIDE["C"]), "--columns"),
        (WIDE.assign(**{"All of them": WIDE.mean(axis=1).round(3)}), "--columns"),
        (WIDE.assign(edge=WIDE["A"] - WIDE["C"]), "--columns"),
        (with_row("Watts", [120, 300, 9.5]), "--rows"),
        (with_row("All", WIDE.mean().round(3).tolist()), "--rows"),
        (with_row("Watts", [120, 300, 9.5]).T.rename_axis("model"), "--columns"),
        (WIDE.assign(skew=OTHER).T.rename_axis("model"), "--rows"),
    ],
)
def test_a_stray_stops_the_reading_and_either_advice_settles_it(rank, table, keeping):
    message = rank(text := table.to_csv())
    dropped = rank(text, *advice(message, "--drop"))
    assert (dropped["mean_ranks"], dropped["n_datasets"]) == (RIGHT, 8)
    kept = rank(text, *advice(message, keeping))
    assert len(kept["mean_ranks"]) * kept["n_datasets"] == table.size


def test_a_bad_model_among_errors_is_settled_by_the_direction(rank):
    text = (1 - WIDE).assign(D=OTHER).to_csv()
    assert rank(text, *advice(rank(text), "--lower-is-better"))["mean_ranks"] == RIGHT | {"D": 4}


@pytest.mark.parametrize(
    ("table", "start"),
    [
        (LONG.rename(columns={"dataset": "site"}), "--columns dataset"),
        (LONG.rename(columns={"model": "kind"}).assign(host=[*"pq"] * 12), "--columns model"),
        (
            WIDE.rename(columns={"A": "accuracy", "B": "recall", "C": "f1"}).reset_index(),
            "--columns model",
        ),
    ],
)
def test_advice_on_columns(rank, table, start):
    text = table.to_csv(index=False)
    assert list(rank(text, *advice(rank(text), start))["mean_ranks"].values()) == [1, 2, 3]


def test_a_key_that_is_new_in_every_row(rank):
    text = LONG.assign(fold=range(24)).to_csv(index=False)
    assert rank(text, *advice(rank(text), "--drop"))["mean_ranks"] == RIGHT


BY_MODEL = WIDE.T.rename_axis("model")
SMALL = LONG.rename(columns={"f1": "score"}).assign(is_loss=LONG["dataset"] < "i")
SMALL["score"] = SMALL["score"].mask(SMALL["is_loss"], 1 - SMALL["score"] + 1e-4)
COPIES = SMALL.assign(
    auc=SMALL["score"].mask(SMALL["is_loss"]).round(2),
    rmse=SMALL["score"].where(SMALL["is_loss"]).round(2),
).drop(columns="is_loss")
BLOCKS = LONG.sort_values("dataset", kind="stable")
ALIKE = {
    "sizes in whole numbers": (100 * WIDE).assign(N=range(900, 908), d=7, Horizon=[96, 192] * 4),
    "a time among datasets": BY_MODEL.assign(**{"Inference s": [0.1, 0.2, 0.3]}),
    "columns that call themselves tasks": WIDE.T.add_suffix("Task").rename_axis("layer"),
    "rounded copies": COPIES.set_index("dataset"),
    "one metric and what is made of it": BY_MODEL.add_suffix(" F1").assign(
        **{"Worst target F1": [0.1, 0.2, 0.3], "Relative drop": [1.5, 2.5, 3.5]}
    ),
    "an unknown second metric by dataset": (1 - BY_MODEL)
    .add_suffix(" WER")
    .join(BY_MODEL.add_suffix(" GC")),
    "an unknown second metric by model": WIDE.add_prefix("f1 ").join(1 - WIDE.add_prefix("gc ")),
    "a key that heads its block": BLOCKS.assign(
        dataset=BLOCKS["dataset"].mask(BLOCKS["dataset"].duplicated())
    ).set_index("dataset"),
    "a loss of another field": (1 - WIDE).stack().rename("HD95").rename_axis(["task", "net"]),
}


@pytest.mark.parametrize("kind", ALIKE)
def test_the_same_scores_in_other_layouts(rank, kind):
    result = rank(ALIKE[kind].to_csv())
    assert (result["mean_ranks"], result["n_datasets"]) == (RIGHT, 8)


def test_a_papers_own_commands_and_a_row_of_units(rank):
    result = rank(
        r"""\begin{table}\begin{tabular}{lrr}
        \hline Model & news & talks \\
         & BLEU & BLEU \\ \hline
        \textbf{\ours} & 31.5\best & 52.0 \\
        \base-XL & 30.1 & 51.2 \\
        \old-XL & 29.0 & 50.3 \\ \hline
        \end{tabular}\caption{Our systems.
        Latency: see the appendix.}\end{table}"""
    )
    assert result["mean_ranks"] == {"ours": 1, "base-XL": 2, "old-XL": 3}


def test_blocks_that_differ_are_not_filled_in(rank):
    assert "dataset is missing" in rank("dataset,model,f1\nx,a,1\n,b,2\ny,b,1\n,c,2\n")


def test_a_setting_among_the_scores_tells_duplicates_apart(rank):
    text = pd.concat([LONG.assign(pruned=0), LONG.assign(pruned=0.5)]).to_csv(index=False)
    assert len(rank(text, *advice(rank(text), "--columns model"))["mean_ranks"]) == 6


def test_columns_taken_as_metrics_are_turned_as_the_error_says(rank):
    text = BY_MODEL.rename(columns={"iris": "accuracy"}).to_csv()
    assert rank(text, *advice(rank(text), "--rows"))["mean_ranks"] == RIGHT


def test_mostly_metrics_are_no_models(rank):
    assert "one model" in rank(WIDE.set_axis(["AUC", "F1", "Gini"], axis=1).to_csv())


@pytest.mark.parametrize(
    ("table", "start"),
    [
        (WIDE.assign(majority_share=[0.9, 0.5, 0.6, 0.7] * 2), "--drop"),
        (WIDE.T.rename(index={"A": "Ours"}).rename_axis("Dataset"), "--rows"),
    ],
)
def test_a_doubt_gets_a_note_that_settles_it(rank, table, start):
    flags = advice(" ".join(rank(text := table.to_csv())["notes"]), start)
    assert list(rank(text, *flags)["mean_ranks"].values()) == [1, 2, 3]


def test_a_table_is_turned_as_its_note_says(rank):
    text = WIDE.T.rename_axis("Entrant").to_csv()
    assert rank(text, *advice(" ".join(rank(text)["notes"]), "--rows"))["mean_ranks"] == RIGHT


def test_long_predictions_give_what_wide_ones_do(tmp_path, capsys):
    wide = pd.DataFrame(RNG.normal(size=(30, 3)), columns=["y", "a", "b"]).assign(id=range(30))
    long = wide.melt(["id", "y"], var_name="model").sample(frac=1, random_state=0)
    pairs = []
    for table in (wide, long.sort_values("model", kind="stable")):
        table.to_csv(tmp_path / "rows.csv", index=False)
        assert (
            main(
                [
                    "predictions",
                    str(tmp_path / "rows.csv"),
                    "--truth",
                    "y",
                    "--scoring",
                    "mae",
                    "--json",
                ]
            )
            == 0
        )
        pairs.append(json.loads(capsys.readouterr().out)["pairs"][0]["difference"])
    assert pairs[0] == pytest.approx(pairs[1])


def test_ranking_a_file_loads_neither_scikit_learn_nor_matplotlib(tmp_path):
    WIDE.to_csv(tmp_path / "results.csv")
    code = (
        "import sys; from modelcmp.cli.main import main; assert not main(['rank', sys.argv[1]]);"
        "assert not {'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "results.csv"], check=True)


def test_markdown_with_old_line_ends(rank):
    assert rank(WIDE.to_markdown().replace("\n", "\r"))["mean_ranks"] == RIGHT


@pytest.mark.parametrize("start", ["// by hand\n", "```json\n"])
def test_json_after_other_text_is_named_as_json(rank, start):
    assert "not valid JSON" in rank(start + LONG.to_json(orient="records", lines=True))


def test_compare_sends_scores_per_question_to_items(tmp_path, capsys):
    (tmp_path / "marks.csv").write_text("question_id,A,B\n1,1,0\n2,1,1\n3,0,0\n")
    assert main(["compare", "--scores", str(tmp_path / "marks.csv")]) == 2
    assert "'modelcmp items'" in capsys.readouterr().err
