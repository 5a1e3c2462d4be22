"""Labels that differ only in case: a slip is refused, and a real difference is kept."""

import string

import pandas as pd
import pytest
from reading import import_file

from modelcmp.cli.main import main


@pytest.mark.parametrize(
    "rows",
    [
        "x,svm,1,.1 / x,SVM,2,.2 / x,knn,1,.3 / x,knn,2,.4",
        "x,svm,1,.1 / y,SVM,1,.2 / x,knn,1,.3 / y,knn,1,.4",
        "iris,svm,1,.1 / Iris,knn,1,.2",
    ],
)
def test_two_spellings_of_a_key_are_refused(read, refusal, rows):
    assert "two spellings" in refusal(read, f"dataset,model,fold,f1 / {rows}")


def test_models_with_scores_side_by_side_are_two(read, write, cells):
    expected = {("x", "a"): 0.1, ("x", "A"): 0.2, ("y", "a"): 0.3}
    assert cells(read("dataset,model,f1 / x,a,.1 / x,A,.2 / y,a,.3")) == expected
    files = [write("dataset,a,A / x,.1,.2", "1.csv"), write("dataset,a,A / y,.3,.4", "2.csv")]
    assert cells(import_file(files)) == expected | {("y", "A"): 0.4}


@pytest.mark.parametrize(
    "command",
    ["predictions --truth y", "compare --target y --models dummy bayes --folds 2 --repeats 1"],
)
@pytest.mark.parametrize(
    ("classes", "is_refused"),
    [
        (["dog", "cat"] * 20 + ["DOG"], True),
        ([">50K", ">50K.", "<=50K"] * 20, True),
        (["m", "f"] * 20 + ["M"], True),
        (["a", "A"] * 20, False),
        (["AA", "Aa", "aa"] * 20, False),
        ([*string.ascii_lowercase[:6]] * 44 + [*string.ascii_uppercase[:6]] * 4, False),
    ],
)
def test_a_stray_spelling_of_a_class_is_refused(tmp_path, capsys, command, classes, is_refused):
    path = tmp_path / "rows.csv"
    pd.DataFrame({"y": classes, "p": classes[::-1], "q": classes[0]}).to_csv(path, index=False)
    name, *flags = command.split()
    status = main([name, str(path), *flags])
    assert status == (2 if is_refused else 0)
    assert ("two spellings" in capsys.readouterr().err) == is_refused
