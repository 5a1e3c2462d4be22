import shutil
import string
import subprocess
from dataclasses import replace

import pytest

from modelcmp.errors import InputError, ModelcmpWarning
from modelcmp.tables.grid import Cell, Grid, side_by_side
from modelcmp.tables.latex import to_latex
from modelcmp.tables.latex_text import beyond_pdflatex, latex_text

NAMES = ["a_b & 5%", "<b>", "p|q", r"\input{x}", "[1]", "*x*", "a--b", "a\n\nb", "\"q\" ''r'' !`"]


@pytest.fixture
def pdflatex(tmp_path):
    """Compile with booktabs alone, and return the log."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")

    def run(body):
        document = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
        (tmp_path / "table.tex").write_text(document % f"\n{body}\n", encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "table"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        log = (tmp_path / "table.log").read_text(errors="replace")
        assert done.returncode == 0, log[-2000:]
        assert "Missing character" not in log
        return log

    return run


def large_grid(n_rows, n_models):
    cells = [Cell("0.950", "0.010", mark="worse")] * n_models
    return Grid(
        header=("dataset", *(f"model{number}." for number in range(n_models))),
        body=tuple((Cell(f"data{number}."), *cells) for number in range(n_rows)),
        footer=((Cell("mean rank"), *[Cell("1.00")] * n_models),),
    )


def test_rows(grid):
    lines = to_latex(grid).splitlines()
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r"dataset & forest & logistic \\",
        r"\midrule",
        r"iris & \textbf{0.950\,$\pm$\,0.010} & 0.900\,$\pm$\,0.020"
        r"\rlap{\textsuperscript{$\bigtriangledown$}} \\",
        r"wine & $-$0.100\,$\pm$\,0.300 & -- \\",
        r"\midrule",
        r"mean rank & 1.00 & 2.00 \\",
    ]
    assert r"Mean $\pm$ sd; $\alpha$ = 0.05. Set \texttt{design=} to test." in lines


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("<b>|", r"\textless{}b\textgreater{}\textbar{}"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1] *", "{[}1] {*}"),
        ("a---b", "a-{}-{}-b"),
        ("Demšar, Garci\u0301a", r"Dem\v{s}ar, Garc\'{\i}a"),
        ("F₁ 5×2", r"F\textsubscript{1} 5$\times$2"),
    ],
)
def test_spelling(text, spelled):
    assert latex_text(text) == spelled


def test_it_compiles_whatever_the_names_hold(pdflatex, grid, grid_of_names):
    known = [chr(code) for code in range(0x10000) if not beyond_pdflatex(chr(code))]
    assert set("αβΩ±×χ²éüñçøßłšőąț–≤") <= set(known)
    tables = [to_latex(grid_of_names(name, name)) for name in [*NAMES, *string.punctuation]]
    floating = rf"\begin{{table}}\caption{{Scores}}{to_latex(grid)}\end{{table}}"
    pdflatex("\n".join([*tables, floating, to_latex(grid_of_names(*known))]))


def test_other_scripts_warn_once_and_compile_as_code_points(pdflatex, grid_of_names):
    with pytest.warns(ModelcmpWarning, match="森林.*XeLaTeX") as caught:
        table = to_latex(grid_of_names("森林", "лес", "🙂"))
    assert len(caught) == 1
    assert r"森林\else[U+68EE U+6797]" in table
    pdflatex(table)


def test_a_table_that_a_page_holds_is_one_tabular():
    assert to_latex(large_grid(54, 5)).count(r"\begin{tabular}") == 1


def test_a_table_that_no_page_holds_is_cut_and_loses_nothing(pdflatex):
    table = to_latex(large_grid(112, 40))
    assert table.count("0.950") == 112 * 40
    assert table.count("1.00") == 40
    assert table.count("model39.") == 3
    # The printed area of a paper with margins of one inch.
    assert "Overfull" not in pdflatex(rf"\setlength{{\hsize}}{{6.5in}}{table}")


def test_a_caption_and_a_label_make_a_float(pdflatex, grid, tmp_path):
    table = to_latex(grid, caption="5% of $x", label="tab:my_scores")
    assert r"\caption{5\% of \$x}" in table
    pdflatex(rf"\setcounter{{table}}{{6}}{table}{to_latex(grid, label='bare')}")
    labels = (tmp_path / "table.aux").read_text()
    assert r"\newlabel{tab:my_scores}{{7}" in labels
    assert r"\newlabel{bare}{{8}" in labels


def test_the_parts_of_a_cut_table_are_floats_under_one_number(pdflatex):
    table = to_latex(large_grid(40, 60), caption="All", label="all", split=1)
    assert table.count(r"\begin{table}") == 60
    assert table.count(r"\caption") == table.count(r"\label") == 1
    pdflatex(table)


@pytest.mark.parametrize(
    "options",
    [{"label": label} for label in ("", "a}b", "a%", r"\x", "a,b", "é", "a\n", 1)]
    + [{"caption": 1}, {"split": 0}, {"split": -1}, {"split": "no"}],
)
def test_bad_options_are_refused(grid, options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}=`"):
        to_latex(grid, **options)


def test_without_spreads_the_footnote_does_not_speak_of_them(grid):
    grid = replace(grid, notes_without_spreads=("Means.",))
    for table in (grid, side_by_side({"a": grid, "b": grid})):
        text = to_latex(table, sd=False)
        assert r"\pm" not in text
        assert r"\textbf{0.950} & 0.900\rlap" in text
        assert "Means." in text


@pytest.mark.parametrize(("split", "count"), [(False, 1), (20, 6), (40, 3)])
def test_split(split, count):
    assert to_latex(large_grid(112, 40), split=split).count(r"\begin{tabular}") == count


def test_spans_stay_whole_where_they_can(pdflatex, two_metrics):
    assert r"\cmidrule(lr){2-3}\cmidrule(lr){4-5}" in to_latex(two_metrics, split=False)
    assert to_latex(two_metrics, split=3).count(r"\multicolumn{2}") == 2
    assert to_latex(two_metrics, split=1).count(r"\multicolumn{1}{c}{log\_loss}") == 2
    pdflatex("".join(to_latex(two_metrics, split=split) for split in (False, 3, 1)))


def test_without_escaping_only_the_users_text_is_latex(pdflatex, leaderboard):
    table = to_latex(leaderboard, caption=r"\emph{All}", escape=False)
    assert r"\caption{\emph{All}}" in table
    assert r"{$k$-NN} & lazy & \textbf{0.93}" in table
    assert r"{$k$-NN} leads by 5\%." in table
    assert r"95\% interval" in table
    assert "$-$0.20 to $-$0.05" in table
    pdflatex(table)


def test_a_further_table_floats_after_the_first(grid, leaderboard, pdflatex):
    text = to_latex(grid, leaderboard, caption="Both")
    first, second, rest = text.split(r"\end{table}")
    assert "iris" in first and "(continued)" in second and "eager" in second and not rest.strip()
    pdflatex(text + to_latex(grid, leaderboard))
