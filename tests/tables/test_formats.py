import csv
import io
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from modelcmp.tables.formats import to_csv, to_markdown, to_text
from modelcmp.tables.grid import Cell, Grid
from modelcmp.tables.html import to_html
from modelcmp.tables.latex import to_latex
from modelcmp.wording import one_line

NAMES = ["a_b & 5%", "<b>", "p|q", "=1+1", "007", "*x*", "1e3", "True", "a\\|b", "$x$", "森林"]


def read_csv(grid):
    return list(csv.reader(io.StringIO(to_csv(grid))))


def test_text(grid):
    assert to_text(grid).splitlines() == [
        "dataset              forest         logistic",
        "---------  ----------------  ---------------",
        "iris        0.950 ± 0.010 *  0.900 ± 0.020 ▼",
        "wine       -0.100 ± 0.300                –",
        "---------  ----------------  ---------------",
        "mean rank            1.00             2.00",
        "",
        "*: best. ±: sd. ▼: significantly worse than forest. α = 0.05.",
        "Set `design=` to test.",
    ]


def test_text_keeps_names(grid_of_names):
    lines = to_text(grid_of_names(*NAMES)).splitlines()[2 : 2 + len(NAMES)]
    assert [line.removesuffix("1 ▼").strip() for line in lines] == NAMES


def test_aligned_text_with_wide_characters_and_control_characters():
    columns = {"a": ["森林", "\x01"], "b": ["x\ny", "z"], "n": ["1.50", "2"]}
    text = to_text(Grid.of(columns.items(), text_columns=2))
    assert text.splitlines()[2:] == ["森林  x y  1.50", "      z       2"]


@pytest.mark.parametrize("typeset", [to_text, to_markdown, to_latex, to_html, to_csv])
def test_a_grid_with_no_rows_keeps_its_header(typeset):
    assert "forest" in typeset(Grid(("dataset", "forest"), ()))


def test_markdown(grid):
    lines = to_markdown(grid).splitlines()
    assert re.fullmatch(r"\|:-+\|-+:\|-+:\|", lines[1])
    assert re.split(r" *\| *", lines[2])[1:-1] == ["iris", "**0.950 ± 0.010**", "0.900 ± 0.020 ▼"]
    assert lines[-2:] == [
        "",
        "Bold: best. ±: sd. ▼: significantly worse than forest. α = 0.05. Set `design=` to test.",
    ]


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("a_b & 5%", r"a\_b \& 5%"),
        ("<b>", r"\<b\>"),
        ("p|q", r"p\|q"),
        ("*x*", r"\*x\*"),
        ("007", "007"),
        ("[a](b)", r"\[a\](b)"),
        ("a\n\\b", r"a \\b"),
    ],
)
def test_markdown_escapes_header_rows_and_footnote(grid_of_names, name, escaped):
    assert to_markdown(grid_of_names(name)).count(f" {escaped}") == 4


@pytest.mark.parametrize("note", ["- a", "+ a", "1. a", "12) a", "---", "5-fold", "0.5 is best"])
def test_a_markdown_footnote_is_one_paragraph(note):
    footnote = to_markdown(Grid(("dataset",), (), summary=(note,))).splitlines()[-1]
    assert MarkdownIt().render(footnote) == f"<p>{note}</p>\n"


def test_csv(grid):
    assert read_csv(grid) == [
        ["dataset", "forest", "logistic"],
        ["iris", "0.950 ± 0.010 *", "0.900 ± 0.020 ▼"],
        ["wine", "-0.100 ± 0.300", ""],
        ["mean rank", "1.00", "2.00"],
        ["*: best.", "", ""],
        ["±: sd.", "", ""],
        ["▼: significantly worse than forest.", "", ""],
        ["α = 0.05.", "", ""],
        ["Set `design=` to test.", "", ""],
    ]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-1+1", "@a", " =a", "007", "1e3", "1.10", "3/1/2"])
def test_csv_guards_what_a_spreadsheet_would_change(grid_of_names, name):
    header, row, _, note = read_csv(grid_of_names(name))
    assert header[1] == row[0] == note[0] == f"'{name}"


@pytest.mark.parametrize("name", ["31", "-0.5", "1NN", 'a, "b"', "<b>"])
def test_csv_leaves_other_names(grid_of_names, name):
    assert read_csv(grid_of_names(name))[1][0] == name


def test_csv_keeps_negative_numbers_and_guards_other_values():
    row = tuple(map(Cell, ["a", "-0.50", "-1e-05", "-1+1"]))
    assert read_csv(Grid(tuple("wxyz"), (row,)))[1] == ["a", "-0.50", "-1e-05", "'-1+1"]


def test_html(grid):
    root = ElementTree.fromstring(to_html(grid))
    assert [bold.text for bold in root.iter("strong")] == ["0.950 ± 0.010"]
    assert root.findtext(".//span[@class='worse']") == "▼"
    assert root.findtext(".//tfoot/tr/th") == "mean rank"
    assert root.findtext(".//code") == "design="


@given(name=st.sampled_from(NAMES) | st.text("<>&\"'/ab\n\t;,=", min_size=1))
def test_any_name_stays_text_in_html_and_in_one_csv_row(grid_of_names, name):
    root = ElementTree.fromstring(to_html(grid_of_names(name)))
    assert [cell.text for cell in root.iter("th")] == ["dataset", one_line(name), one_line(name)]
    assert [len(row) for row in read_csv(grid_of_names(name))] == [2] * 4


def test_titles_in_formats_that_cannot_group_columns(two_metrics):
    assert read_csv(two_metrics)[0][2:4] == ["logistic (accuracy)", "forest (log_loss)"]
    assert r" forest (log\_loss) |" in to_markdown(two_metrics)
    titles, names, *_ = map(str.split, to_text(two_metrics).splitlines())
    assert list(zip(titles, names[1:], strict=True))[2] == ("log_loss", "forest")


def test_titles_span_columns_in_html(two_metrics):
    titles, names = ElementTree.fromstring(to_html(two_metrics)).find(".//thead")
    spans = [(cell.text, cell.get("colspan")) for cell in titles]
    assert spans == [(None, "1"), ("accuracy", "2"), ("log_loss", "2")]
    assert len(names) == 5


@pytest.mark.parametrize("typeset", [to_text, to_markdown, to_latex, to_html, to_csv])
def test_the_key_explains_only_what_is_shown(typeset, grid):
    assert ": best." in typeset(grid)
    assert ": best." not in typeset(grid.with_cells(lambda cell: Cell(cell.text)))


def test_text_columns_are_flush_left(leaderboard):
    assert re.fullmatch(r"(\|:-+){2}(\|-+:){3}\|", to_markdown(leaderboard).splitlines()[1])
    assert to_text(leaderboard).splitlines()[2].startswith("$k$-NN   lazy ")
    assert "{llrrr}" in to_latex(leaderboard)
