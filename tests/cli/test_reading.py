"""Files of results on the command line: they read correctly, or the error's advice does it."""

import json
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

    def rank(text, *flags, name="accuracy"):
        (tmp_path / name).write_text(text)
        status = main(["rank", str(tmp_path / name), "--json", *flags])
        output = capsys.readouterr()
        return output.err if status else json.loads(output.out)

    return rank


def offered(message):
    """The flags that each offered command adds."""
    lines = [line for line in message.splitlines() if line.startswith("  modelcmp rank ")]
    return [shlex.split(line, comments=True)[4:] for line in lines]


def with_row(label, values):
    return pd.concat([WIDE, pd.DataFrame([values], [label], WIDE.columns)]).rename_axis("dataset")


@pytest.mark.parametrize("kind", TABLES)
def test_tables_as_people_keep_them(rank, kind):
    result = rank(TABLES[kind]["text"], *(["--higher-is-better"] if kind == "coverage" else []))
    assert result["mean_ranks"] == pytest.approx(TABLES[kind]["mean_ranks"])
    assert sum(note.startswith("Read with a row per") for note in result["notes"]) == 1


@pytest.mark.parametrize(
    "table",
    [
        WIDE.assign(skew=OTHER),
        WIDE.assign(D=100 * WIDE["C"]),
        WIDE.assign(**{"All of them": WIDE.mean(axis=1).round(3)}),
        WIDE.assign(edge=WIDE["A"] - WIDE["C"]),
        with_row("Watts", [120, 300, 9.5]),
        with_row("Pooled", WIDE.mean().round(3).tolist()),
        with_row("Watts", [120, 300, 9.5]).T.rename_axis("model"),
        WIDE.assign(skew=OTHER).T.rename_axis("model"),
    ],
)
def test_a_stray_stops_the_reading_and_either_offer_settles_it(rank, table):
    dropped, kept = (rank(table.to_csv(), *flags) for flags in offered(rank(table.to_csv())))
    assert (dropped["mean_ranks"], dropped["n_datasets"]) == (RIGHT, 8)
    assert len(kept["mean_ranks"]) * kept["n_datasets"] == table.size


def test_a_bad_model_among_errors_is_settled_by_the_direction(rank):
    text = (1 - WIDE).assign(D=OTHER).to_csv()
    assert rank(text, "--lower-is-better", name="results")["mean_ranks"] == RIGHT | {"D": 4}


@pytest.mark.parametrize(
    "table",
    [
        WIDE.reset_index(),
        LONG.rename(columns={"dataset": "site"}),
        LONG.rename(columns={"model": "kind", "dataset": "site"}),
        WIDE.rename(columns={"A": "accuracy", "B": "recall", "C": "f1"}).reset_index(),
        WIDE.T.add_suffix("Task").rename_axis("layer").reset_index(),
        WIDE.T.rename(index={"A": "Ours"}).rename_axis("Dataset").reset_index(),
        WIDE.T.rename_axis("Entrant").reset_index(),
        pd.concat([LONG.assign(split="train", f1=1), LONG.assign(split="test")]),
        pd.concat([LONG, LONG[:1].assign(dataset="zoo")]),
    ],
)
def test_every_offered_command_runs_and_one_is_right(rank, table):
    text = table.to_csv(index=False)
    results = [rank(text, *flags, name="results") for flags in offered(rank(text, name="results"))]
    assert [1, 2, 3] in [list(result["mean_ranks"].values()) for result in results]


def test_an_offer_repeats_what_was_given(rank):
    text = WIDE.assign(skew=OTHER, D=WIDE["C"]).to_csv()
    assert offered(rank(text, "--drop", "D"))[0] == ["--drop", "D", "skew"]


@pytest.mark.parametrize("command", ["rank", "leaderboard", "compare --scores"])
def test_one_score_per_model_is_sent_to_the_table(tmp_path, capsys, command):
    (tmp_path / "one.csv").write_text("model,f1\na,0.5\nb,0.6\n")
    assert main([*command.split(), str(tmp_path / "one.csv")]) == 2
    _, *arguments = shlex.split(capsys.readouterr().err.splitlines()[1], comments=True)
    assert (arguments[0], main(arguments)) == ("table", 0)


def test_many_folds_get_a_choice_of_designs(tmp_path, capsys):
    folds = pd.DataFrame(RNG.uniform(size=(20, 2)), columns=["a", "b"]).rename_axis("fold")
    folds.to_csv(tmp_path / "f1.csv")
    assert main(["compare", "--json", "--scores", str(tmp_path / "f1.csv")]) == 2
    designs = []
    for line in capsys.readouterr().err.splitlines()[1:]:
        assert main(shlex.split(line, comments=True)[1:]) == 0
        designs.append(json.loads(capsys.readouterr().out)["design"])
    assert (designs[0]["n_repeats"], designs[0]["n_folds"], designs[-1]["kind"]) == (2, 10, "runs")


def test_a_key_that_is_new_in_every_row(rank):
    text = LONG.assign(fold=range(24)).to_csv(index=False)
    assert rank(text, *offered(rank(text))[0])["mean_ranks"] == RIGHT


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
    assert len(rank(text, *offered(rank(text))[1])["mean_ranks"]) == 6


def test_columns_taken_as_metrics_are_turned_as_the_error_says(rank):
    text = BY_MODEL.rename(columns={"iris": "accuracy"}).to_csv()
    assert rank(text, *offered(rank(text))[0])["mean_ranks"] == RIGHT


def test_mostly_metrics_are_no_models(rank):
    assert "one model" in rank(WIDE.set_axis(["AUC", "F1", "Gini"], axis=1).to_csv())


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
    WIDE.to_csv(tmp_path / "f1.csv")
    code = (
        "import sys; from modelcmp.cli.main import main; assert not main(['rank', sys.argv[1]]);"
        "assert not {'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "f1.csv"], check=True)


def test_markdown_with_old_line_ends(rank):
    assert rank(WIDE.to_markdown().replace("\n", "\r"))["mean_ranks"] == RIGHT


@pytest.mark.parametrize("start", ["// by hand\n", "```json\n"])
def test_json_after_other_text_is_named_as_json(rank, start):
    assert "not valid JSON" in rank(start + LONG.to_json(orient="records", lines=True))


def test_compare_sends_scores_per_question_to_items(tmp_path, capsys):
    (tmp_path / "marks.csv").write_text("question_id,A,B\n1,1,0\n2,1,1\n3,0,0\n")
    assert main(["compare", "--scores", str(tmp_path / "marks.csv")]) == 2
    assert "'modelcmp items'" in capsys.readouterr().err
