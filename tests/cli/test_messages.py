import ast
import json
import re
import shlex
from pathlib import Path

import pytest

import modelcmp
from modelcmp.choices import Offer
from modelcmp.cli.flags import ALL_FLAGS, COMMANDS
from modelcmp.cli.main import build_parser, main
from modelcmp.cli.messages import offered_command, with_flags

PACKAGE = Path(modelcmp.__file__).parent
# No command calls these, or passes them anything that they could refuse.
PYTHON_ONLY_PARTS = ("shift", "stats", "plots", "models/mlknn", "evaluation/decomposition")
PYTHON_ONLY_KEYWORDS = {"params", "shuffle", "cost", "labels", "runs=True", 'test="signed-rank"'}


def keywords_in_messages():
    """Each (keyword, value) in backticks in the source. A value that is filled in is left out."""
    for file in PACKAGE.rglob("*.py"):
        if file.relative_to(PACKAGE).as_posix().startswith(PYTHON_ONLY_PARTS):
            continue
        nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in docstrings:
                yield from re.findall(r"`(\w+)=(?:([^`]*)`)?", str(node.value))


def test_every_keyword_in_a_message_is_a_flag_that_takes_its_value():
    found = set(keywords_in_messages())
    assert len(found) > 80
    for keyword, value in found:
        if {keyword, f"{keyword}={value}"} & PYTHON_ONLY_KEYWORDS:
            continue
        name, *values = shlex.split(with_flags(f"`{keyword}={value}`"))
        flags = [f for f in ALL_FLAGS if {name, name.replace("--no-", "--")} & set(f.names)]
        assert flags, f"{keyword}={value} has no flag"
        if value:
            assert any(set(values) <= set(f.settings.get("choices", values)) for f in flags), value


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("`verify=False` or `confirm=True`", "--no-verify or --confirm"),
        ("`cv=LeaveOneOut()` pools", "--cv loo pools"),
        ('`columns={"value": ["a b", "c"]}`', "--columns 'value=a b' value=c"),
        (
            "`n_jobs=`, `sequential=True`, `error_score=nan`",
            "--jobs, --sequential, --error-score nan",
        ),
        ("`groups=` or `groups=False`", "--groups or --no-groups"),
        ("`higher_is_better=`", "--higher-is-better or --lower-is-better"),
        ('`higher_is_better={"regret": False}`', "--metric regret --lower-is-better"),
        ("`pos_label='-x'` or `pos_label='a b'`", "--pos-label=-x or --pos-label 'a b'"),
        ("The models' `alpha=` isn't 'a'", "The models' --alpha isn't 'a'"),
    ],
)
def test_remedies_are_worded_for_the_shell(python, shell):
    assert with_flags(python) == shell


@pytest.mark.parametrize("text", ["Model alpha=1", "Model 'svm `alpha=1`' failed", "`C=10`", "a`b"])
def test_other_text_stays_as_it_is(text):
    assert with_flags(text) == text


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_models_name_is_never_taken_for_a_keyword(tmp_path, capsys, form):
    name, file = "ridge `alpha=1`", tmp_path / "accuracy.csv"
    rows = [f"d{n},{0.9 - n / 100},{0.5 + n / 100}" for n in range(8)]
    file.write_text("\n".join([f"dataset,{name},tree", *rows]))
    assert main(["rank", str(file), *form]) == 0
    out = capsys.readouterr().out
    assert name in out and "--alpha" not in out
    assert not form or json.loads(out)["winner"] == name


@pytest.mark.parametrize(
    "line",
    [
        "rank a.csv 'b c.csv' --columns model= value=x value=y --no-tie-correction --alpha 0.1",
        "compare d.csv --target y --no-groups --jobs -1 --margin f1=0.1 0.2 --no-note",
        "predictions p.csv --truth y --pos-label=-x --no-runs --by a b --json",
        "report r.csv -o r.html --lower-is-better --metric a b",
    ],
)
def test_an_offered_command_keeps_every_flag(line):
    parser = build_parser()
    args = parser.parse_args(shlex.split(line))
    offered = offered_command(Offer({"drop": ["z"]}), args)
    assert vars(parser.parse_args(shlex.split(offered)[1:])) == vars(args) | {"drop": ["z"]}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_describes_every_flag(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    out = capsys.readouterr().out
    assert all(flag.names[0] in out for flag in COMMANDS[command].flags[1:])
