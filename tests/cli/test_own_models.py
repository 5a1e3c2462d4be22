"""`--models file.py:NAME` and `--models package.module:NAME`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from joblib.externals.loky import get_reusable_executor

import modelcmp as mc
from modelcmp.cli import main as cli

QUICK = "--repeats 1 --folds 3"
MINE = """\
from sklearn.dummy import DummyRegressor
from sklearn.naive_bayes import GaussianNB

from helper import columns

print("loading")


class Few(GaussianNB):
    def fit(self, X, y):
        print("fitting")
        return super().fit(columns(X), y)

    def predict(self, X):
        return super().predict(columns(X))


MODELS = {"few": Few(), "all": GaussianNB()}
MEAN, NONE, WORDS = DummyRegressor(), {}, {"a": "forest"}
"""


def write_helper(expression):
    Path("my code/helper.py").write_text(f"def columns(X):\n    return {expression}\n")


def main(argv):
    """A command is a process of its own, so it never meets the workers of an earlier one."""
    get_reusable_executor(reuse=True).shutdown()
    try:
        return cli.main(argv)
    finally:
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("my code").mkdir()
    Path("my code/mine.py").write_text(MINE)
    write_helper("X[:, :2]")


@pytest.fixture
def means(capfd):
    def compare(flags="", spec="my code/mine.py:MODELS"):
        status = main(["compare", "--models", spec, *f"{QUICK} --json {flags}".split()])
        out, err = capfd.readouterr()
        assert status == 0, err
        return json.loads(out)["means"]

    return compare


def test_workers_run_the_code_as_it_is_today(means):
    first = means("--jobs 1")
    assert first["few"] < first["all"] and means("--jobs 2") == first
    write_helper("X")
    assert means("--jobs 2")["few"] == first["all"]
    assert "helper" not in sys.modules


def test_a_warning_from_the_workers_is_one_line(capfd):
    write_helper("__import__('warnings').warn('not\\nconverged') or X")
    assert (
        main(["compare", "--models", "my code/mine.py:MODELS", *QUICK.split(), "--jobs", "2"]) == 0
    )
    lines = [line for line in capfd.readouterr().err.splitlines() if "converged" in line]
    assert lines == ["modelcmp: warning: not converged"]


def test_a_cluster_that_lacks_the_files_runs_the_code(means):
    distributed = pytest.importorskip("distributed")
    Path("my code/mine.py").write_text(MINE.replace('print("fitting")', ""))
    with distributed.LocalCluster(
        1, 1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        flag = f"--scheduler {cluster.scheduler_address}"
        first = means(f"{flag} --checkpoint c.jsonl")
        before = Path("c.jsonl").read_bytes()
        assert first == means("--jobs 1") == means("--jobs 1 --checkpoint c.jsonl")
        assert Path("c.jsonl").read_bytes() == before
        write_helper("X")
        assert means(flag)["few"] == first["all"]


def test_a_checkpoint_resumes_in_another_process_until_the_code_changes(means, capfd):
    flags = [*QUICK.split(), "--jobs", "1", "--checkpoint", "c.jsonl"]
    command = ["compare", "--models", "my code/mine.py:MODELS", *flags]
    subprocess.run(
        [sys.executable, "-B", "-m", "modelcmp", *command], check=True, capture_output=True
    )
    before = Path("c.jsonl").read_bytes()
    means("--jobs 1 --checkpoint c.jsonl", spec=f"{Path.cwd()}/my code/mine.py:MODELS")
    assert Path("c.jsonl").read_bytes() == before
    write_helper("X[:, 5:6]")
    assert main(command) == 2 and "'few'" in capfd.readouterr().err


def test_a_module_of_a_package_in_the_current_folder(means):
    expected = means("--jobs 1")
    Path("my code/mine.py").write_text(MINE.replace("from helper", "from .helper"))
    Path("my code").rename("lab")
    assert means("--jobs 1", spec="lab.mine:MODELS") == expected


@pytest.mark.parametrize(("name", "jobs"), [("time.py", 1), ("my-models.v2.py", 2)])
def test_a_file_may_have_any_name(means, name, jobs):
    expected = means("--jobs 1")
    Path("my code/mine.py").rename(f"my code/{name}")
    assert means(f"--jobs {jobs}", spec=f"my code/{name}:MODELS") == expected


def test_own_models_tell_the_task_and_mix_with_named_ones(capsys):
    Path("d.csv").write_text("x,y\n" + "1,1\n2,2\n3,4\n" * 9)
    flags = f"d.csv --target y {QUICK} --jobs 1 --save s.jsonl".split()
    assert main(["benchmark", *flags, "--models", "ridge", "my code/mine.py:MEAN"]) == 0
    frame = mc.read_scores("s.jsonl").to_frame()
    assert set(frame["model"]) == {"ridge", "MEAN"} and set(frame["metric"]) == {"rmse"}
    assert "as regression, like your models" in capsys.readouterr().out


def test_the_ranking_example_takes_them(capsys):
    assert main(["rank", "--models", "my code/mine.py:MODELS", "--folds", "2", "--jobs", "1"]) == 0
    assert "few" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("spec", "helper", "cause"),
    [
        ("my code/mine.py:MODELS", "X +", "helper.py, line 2: SyntaxError"),
        ("my code/mine.py:MODELS", "X\nimport nowhere", "helper.py, line 3: ModuleNotFoundError"),
        ("my code/mine.py:MODELS", "X\nraise SystemExit(3)", "__main__"),
        ("my code/mine.py:MODELS", "X[:, 99]", "helper.py, line 2: The fit of model 'few'"),
        ("my code/mine.py:MODEL", "X", "my code/mine.py:MODELS"),
        ("my code/mine.py", "X", "my code/mine.py:MODELS"),
        ("my code/mine.py:Few", "X", "is a class"),
        ("my code/mine.py:NONE", "X", "is empty"),
        ("my code/mine.py:WORDS", "X", "['a'] is a str"),
        ("my code/mine.py:MEAN", "X", "not for classification"),
        ("nowhere.py:MODELS", "X", "not found"),
        ("no.where:MODELS", "X", "No module named 'no'"),
        ("my code/mine:MODELS", "X", "file.py:NAME"),
    ],
)
def test_a_fault_is_one_line_with_its_place(capfd, spec, helper, cause):
    write_helper(helper)
    assert main(["compare", "--models", spec, "tree", *QUICK.split(), "--jobs", "2"]) == 2
    out, err = capfd.readouterr()
    lines = [
        line for line in err.splitlines() if line.replace("loading", "").replace("fitting", "")
    ]
    assert out == "" and len(lines) == 1 and cause in lines[0]
