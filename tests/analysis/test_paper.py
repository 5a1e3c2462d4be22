"""What goes into a paper: tables and figures that compile and fit, methods and references."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import modelcmp as mc
from modelcmp.analysis.methods.choice import PAIR_TESTS
from modelcmp.analysis.methods.references import sources
from modelcmp.tables.html import Section, render_page

MODELS = ["Ours", "Logistic Regression", "LightGBM", "k-NN", "Naive Bayes", "CART", "RF", "SVM"]


def scores_of(models, n_datasets=10, metrics=("accuracy",)):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"dataset": f"breast_cancer{dataset}", "model": model, "fold": fold}
        | {metric: rng.normal(0.95 - 0.02 * place, 0.01) for metric in metrics}
        for dataset in range(n_datasets)
        for place, model in enumerate(models)
        for fold in range(5)
    )
    return mc.Scores.from_frame(frame, design="kfold")


@pytest.fixture(scope="module")
def six():
    return scores_of(MODELS[:6], metrics=("accuracy", "f1"))


@pytest.fixture(scope="module")
def results(six):
    comparison = mc.compare_scores(six, dataset="breast_cancer0", control="Ours", margin=0.05)
    return mc.significance_table(six), mc.rank(six), comparison, mc.aggregate(six)


@pytest.fixture
def compile_paper(tmp_path):
    """Compile a document with its bibliography, and return the log."""
    if not (shutil.which("pdflatex") and shutil.which("bibtex")):
        pytest.skip("pdflatex or bibtex is not installed")

    def run(options, text_width, body, bibtex):
        (tmp_path / "refs.bib").write_text(bibtex)
        (tmp_path / "paper.tex").write_text(
            rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}"
            rf"\textwidth={text_width}in\textheight=9in\columnsep=0.25in\begin{{document}}"
            f"\n{body}\n"
            r"\clearpage\sloppy\bibliographystyle{plain}\bibliography{refs}\end{document}"
        )
        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
        for command in (latex, ["bibtex", "paper"], latex, latex):
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
            assert done.returncode == 0, done.stdout[-2000:]
        assert "Warning" not in (tmp_path / "paper.blg").read_text()
        return (tmp_path / "paper.log").read_text(errors="replace")

    return run


@pytest.mark.parametrize(
    ("options", "page", "column"), [("11pt", 5.5, 5.5), ("twocolumn", 6.75, 3.25)]
)
def test_a_paper_compiles_and_nothing_sticks_out(
    six, results, compile_paper, tmp_path, options, page, column
):
    ablation = mc.significance_table(six, control="Ours")
    both = mc.significance_table(six, metric=["accuracy", "f1"])
    body = [result.to_latex(caption="A", width=column) for result in (*results, ablation)]
    body.append(both.to_latex(caption="B", width=page, percent=True, transpose=True))
    body += [rf"{{\sloppy {result.methods(latex=True)}\par}}" for result in results]
    results[1].plot(width=column).figure.savefig(tmp_path / "cd.pdf")
    body.append(r"\noindent\includegraphics{cd}")
    entries = {entry.strip() for result in results for entry in result.bibtex().split("\n\n")}
    log = compile_paper(options, page, "\n".join(body), "\n\n".join(entries))
    assert not re.findall(r"Overfull.*|Citation .* undefined|Float too large", log)


def test_no_table_of_the_report_scrolls_at_1100_pixels(six, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    wide = scores_of([f"{name}(depth={depth})" for name in MODELS for depth in (1, 20)], 3)
    tables = [
        mc.significance_table(six, metric=["accuracy", "f1"], control="Ours"),
        mc.significance_table(wide),
        mc.significance_table(wide, digits=9),
        mc.significance_table(scores_of(MODELS, 3)),
    ]
    page = render_page("Tables", [Section("All", grids=tuple(table.grid for table in tables))])
    probe = (
        "<script>document.title = 'hidden ' + Math.max(...[...document.querySelectorAll('table')]"
        ".map(t => t.parentNode.scrollWidth - t.parentNode.clientWidth))</script>"
    )
    path = tmp_path / "page.html"
    path.write_text(re.sub("<meta http-equiv.*", "", page) + probe, encoding="utf-8")
    flags = (
        "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update --window-size=1100,800"
    )
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path}", "--dump-dom", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    assert re.findall("<title>(.*)</title>", dom) == ["hidden 0"]


def test_every_reference_compiles(compile_paper):
    bibtex = "\n\n".join(source.bibtex for source in sources().values())
    assert "Missing character" not in compile_paper("", 6.5, r"\nocite{*}", bibtex)


@pytest.mark.parametrize(("n_models", "width"), [(8, 6.5), (6, 5.5)])
def test_one_table_with_a_short_footnote(n_models, width):
    latex = mc.significance_table(scores_of(MODELS[:n_models])).to_latex(width=width)
    assert latex.count(r"\begin{tabular}") == 1
    assert latex.count(r"\sd{") == 10 * n_models
    assert len(latex.partition(r"\raggedright")[2].split()) < 45


def test_advice_stays_out_of_the_paper():
    seeds = scores_of("ab", 1).to_frame().rename(columns={"fold": "seed"})
    table = mc.significance_table(
        seeds[["dataset", "model", "seed", "value"]], higher_is_better=True
    )
    assert "design=" in str(table)
    assert "design" not in table.to_latex() + table.methods()
    assert "not tested" in table.to_latex()


def test_a_control_gets_each_difference_with_its_interval(results):
    comparison = results[2]
    pair = comparison.pairs.set_index("first").loc["CART"]
    header, *rows = comparison.to_markdown().splitlines()
    row = next(row for row in rows if row.startswith("| CART"))
    at = header[: header.index("difference from")].count("|")
    difference, interval = row.split("|")[at : at + 2]
    shown = [float(difference), *map(float, interval.split(" to "))]
    assert shown == pytest.approx(pair[["difference", "low", "high"]].tolist(), abs=1e-3)


def test_the_bibtex_holds_what_the_methods_cite(results):
    for result in (*results, results[1].bayes(pair=MODELS[:2])):
        cited = ",".join(re.findall(r"\\cite{(.*?)}", result.methods(latex=True)))
        assert set(re.findall(r"@\w+{(\w+),", result.bibtex())) == set(cited.split(",")) - {""}
    assert "(Nemenyi 1963)" in results[1].methods()
    assert "author = {Nemenyi, P. B.}" in results[1].bibtex()


def test_the_methods_name_our_own_steps_and_what_was_left_out(cancer, two_models, six):
    result = mc.compare(two_models, *cancer, cv=mc.splits.BalancedMx2(3), test="balanced-z")
    assert "modelcmp's own" in result.methods()
    assert "modelcmp's own" not in mc.rank(six).methods()
    gaps = mc.rank(six).means.copy()
    gaps.iloc[0, 0] = np.nan
    ranking = mc.rank(gaps, higher_is_better=True, missing="drop-datasets")
    assert "breast_cancer0" in ranking.methods()


def test_a_test_with_no_source_is_a_textbook_one_or_says_that_it_is_ours():
    unexplained = {test.name for test in PAIR_TESTS if not (test.references or test.own_steps)}
    assert unexplained <= {"paired-t"}
    assert all("modelcmp's own" in test.own_steps for test in PAIR_TESTS if test.own_steps)


def test_a_table_on_one_holdout_says_that_it_is_about_these_fits(cancer, two_models):
    scores = mc.evaluate(two_models, *cancer, cv=mc.splits.Holdout(), keep_predictions=True)
    scope, table = mc.compare_scores(scores).scope, mc.significance_table(scores)
    assert scope and scope in table.to_latex() and scope in table.methods()


def test_a_notebook_shows_the_verdict_and_a_table(results):
    for result in results[1:]:
        html = result._repr_html_()
        assert f"<strong>{str(result).splitlines()[0]}</strong>" in html
        assert "<table>" in html


def test_control_characters_reach_no_output():
    scores = scores_of(["two\nlines", "\x1b[32mgreen", "c\x00"], 4)
    ranking = mc.rank(scores)
    comparison = mc.compare_scores(scores, dataset="breast_cancer0", control="two\nlines")
    texts = [str(scores), str(comparison.bayes(pair=scores.models[:2]))]
    for result in (ranking, comparison, mc.significance_table(scores, control="two\nlines")):
        texts += [str(result), result.to_latex(), result.to_markdown(), result.to_html()]
        texts.append(result.methods())
    assert not re.search(r"two\nlines|[\x00\x1b]|32m", " ".join(texts))


def test_the_hierarchical_test_takes_the_folds_of_a_ranking(six):
    posterior = mc.rank(six).bayes(test="hierarchical", pair=("CART", "Naive Bayes"), rope=0.02)
    frame = six.to_frame().query("metric == 'accuracy'")
    wide = frame.pivot(index="dataset", columns=["model", "fold"], values="value")
    expected = mc.stats.bayes_hierarchical(
        wide["CART"], wide["Naive Bayes"], test_train_ratio=1 / 4, rope=0.02
    )
    assert 0.01 < posterior.p_less == expected.p_less < 0.99
    assert f"Naive Bayes is better by more than 0.02, P = {expected.p_less:.3f}" in str(posterior)
    assert posterior.plot(width=3.25).figure.get_figwidth() == 3.25
    with pytest.raises(mc.InputError, match="signed-rank"):
        mc.rank(mc.rank(six).means, higher_is_better=True).bayes(
            test="hierarchical", pair=MODELS[:2]
        )


def test_a_posterior_names_the_better_model_when_lower_is_better():
    ranking = mc.rank(scores_of(["high", "low"], metrics=["error"]))
    assert ranking.bayes().p_greater > 0.99
    assert ": low is better, P > 0.99" in str(ranking.bayes())


def test_a_plot_without_its_caption_is_the_diagram_alone(results):
    whole, bare = (results[1].plot(width=3.25, caption=caption) for caption in (True, False))
    assert whole.get_legend() and not bare.get_legend()
    assert not any("Nemenyi" in text.get_text() for text in bare.texts)
    assert bare.figure.get_figheight() < whole.figure.get_figheight() - 0.4


def test_a_table_of_several_metrics_says_which_one_was_tested():
    truth, *errors = np.random.default_rng(0).normal(size=(3, 200))
    guesses = {"a": truth + errors[0], "b": truth + errors[1] / 2}
    table = mc.compare_predictions(truth, guesses, scoring=["rmse", "r2"]).to_markdown()
    header = [name.strip() for name in table.splitlines()[0].strip("|").split("|")]
    assert header[-2:] == ["p", "r2"]
    assert "for rmse, for which lower is better" in table
    assert "Lower is better" not in table
