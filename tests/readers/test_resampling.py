from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from modelcmp.design import Design
from modelcmp.scores.importing import import_frame


def scores(**counts):
    index = pd.MultiIndex.from_product([range(1, n + 1) for n in counts.values()], names=counts)
    values = np.linspace(0.1, 0.9, len(index))
    return pd.DataFrame({"A": values, "B": values / 2}, index=index)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"fold": 5}, Design("kfold", 1, 5, test_train_ratio=1 / 4)),
        ({"run": 3, "fold": 10}, Design("kfold", 3, 10, test_train_ratio=1 / 9)),
        ({"seed": 5}, Design("unknown", 5)),
        ({"seed": 5, "fold": 1}, Design("unknown", 5)),
        ({"split": 5}, Design("unknown", 1, 5)),
        ({"dataset": 5}, Design("unknown")),
    ],
)
def test_the_design_that_columns_imply(counts, expected):
    record = import_frame(scores(**counts))
    assert record.design == expected
    assert any("`design=` overrides" in note for note in record.notes) == (expected.kind == "kfold")


@pytest.mark.parametrize(
    ("counts", "stated", "expected"),
    [
        ({"fold": 5}, "kfold", ("kfold", 1, 5, 0.25)),
        ({"split": 5}, 5, ("kfold", 1, 5, 0.25)),
        ({"seed": 5}, "runs", ("runs", 5, 1, None)),
        ({"fold": 4}, Design("holdout", test_train_ratio=0.5), ("holdout", 4, 1, 0.5)),
        ({"run": 5, "fold": 2}, Design("random-mx2", 5, 2), ("random-mx2", 5, 2, 1)),
        ({"run": 3, "fold": 5}, Design("kfold", 1, 5), ("kfold", 3, 5, 0.25)),
        ({"fold": 15}, Design("kfold", 3, 5), ("kfold", 3, 5, 0.25)),
        (
            {"run": 6},
            SimpleNamespace(design=Design("balanced-mx2", 3, 2)),
            ("balanced-mx2", 3, 2, 1),
        ),
    ],
)
def test_a_stated_design(counts, stated, expected):
    design = import_frame(scores(**counts), design=stated).design
    assert (design.kind, design.n_repeats, design.n_folds, design.test_train_ratio) == expected


def test_one_column_is_laid_out_by_key_as_m_by_2():
    frame = import_frame(scores(fold=6)[::-1], design=Design("random-mx2", 3, 2)).frame
    splits = frame[frame["model"] == "A"].sort_values("value")[["repeat", "fold"]]
    assert splits.to_numpy().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [2, 0], [2, 1]]


@pytest.mark.parametrize(
    ("counts", "stated"),
    [
        ({"fold": 10}, Design("kfold", 1, 5)),
        ({"fold": 9}, Design("random-mx2", 5, 2)),
        ({"run": 3, "fold": 2}, Design("random-mx2", 5, 2)),
        ({"run": 2, "fold": 5}, Design("random-mx2", 5, 2)),
        ({"run": 2, "fold": 5}, Design("holdout")),
        ({"dataset": 5}, Design("kfold", 1, 5)),
        ({"fold": 5}, "5x2"),
    ],
)
def test_a_design_that_does_not_fit(refusal, counts, stated):
    assert "`design=`" in refusal(import_frame, scores(**counts), design=stated)


def test_the_design_has_the_most_folds_of_any_dataset():
    record = import_frame(scores(dataset=2, fold=10)[5:])
    assert record.design == Design("kfold", 1, 10, test_train_ratio=1 / 9)


@pytest.mark.parametrize(
    "text",
    [
        "model,fold1,fold2,mean / a,.1,.3,.2 / b,.2,.4,.3",
        ",a,b / Fold 1,.1,.2 / Fold 2,.3,.4",
        "fold,a,b / 1,.1,.2 / 2,.3,.4 / mean,.2,.3 / std,.1,.1",
    ],
)
def test_folds_in_other_places(read, cells, text):
    record = read(text)
    assert record.design == Design("kfold", 1, 2, test_train_ratio=1)
    found = cells(record, ["model", "fold"])
    assert [found[key] for key in sorted(found)] == [0.1, 0.3, 0.2, 0.4]
