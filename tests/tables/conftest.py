from dataclasses import replace

import numpy as np
import pytest

from modelcmp.tables.grid import Cell, Grid, listing, side_by_side


@pytest.fixture
def grid():
    return Grid(
        header=("dataset", "forest", "logistic"),
        body=(
            (
                Cell("iris"),
                Cell("0.950", "0.010", bold=np.True_),
                Cell("0.900", "0.020", mark="worse"),
            ),
            (Cell("wine"), Cell("-0.100", "0.300"), Cell("")),
        ),
        footer=((Cell("mean rank"), Cell("1.00"), Cell("2.00")),),
        legend={"worse": "significantly worse than forest"},
        notes=("Mean ± sd; α = 0.05. Set `design=` to test.",),
    )


@pytest.fixture
def two_metrics(grid):
    other = replace(grid, body=grid.body[:1], notes=(*grid.notes, "Lower is better."))
    return side_by_side({"accuracy": grid, "log_loss": other})


@pytest.fixture
def leaderboard():
    rows = [
        ["$k$-NN", "lazy", Cell("0.93", bold=True), "0.91 to 0.95", "1–3"],
        ["tree", "eager", "-0.10", "-0.20 to -0.05", "2–3"],
    ]
    header = ["model", "kind", "score", "95% interval", "rank"]
    return listing(header, rows, text_columns=2, notes=["$k$-NN leads by 5%."])


@pytest.fixture(scope="session")
def grid_of_names():
    """Make a grid with a row for each name; the first is also in the header and the footnote."""

    def make(*names):
        body = tuple((Cell(name), Cell("1", mark="worse")) for name in names)
        return Grid(("dataset", names[0]), body, (), {"worse": names[0]}, (names[0],))

    return make
