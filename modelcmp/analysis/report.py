"""One HTML file with the verdict, the diagrams, the tables and a methods paragraph."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from modelcmp.analysis.compare_scores import compare_scores
from modelcmp.analysis.comparison import Comparison
from modelcmp.analysis.data.selection import ScoresLike, as_scores
from modelcmp.analysis.methods.ranks import choose_procedure
from modelcmp.analysis.output.base import Paragraph
from modelcmp.analysis.rank import rank
from modelcmp.analysis.ranking import Ranking
from modelcmp.analysis.significance import Table, select_metrics, significance_table
from modelcmp.errors import InputError
from modelcmp.files import FilePath, check_output_path, expanded, replacing
from modelcmp.plots.canvas import svg_of
from modelcmp.tables.html import Section, render_page
from modelcmp.wording import counted, listed

Result = Comparison | Ranking | Table

# Past this many, a figure with a mark for every pair cannot be read.
_MOST_DRAWN_PAIRS = 1000


def report(
    scores: ScoresLike | Result,
    path: FilePath,
    *,
    metric: str | Sequence[str] | None = None,
    design: Any = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
    alpha: float = 0.05,
    control: str | None = None,
    test: str | None = None,
    omnibus: str = "auto",
    posthoc: str | None = None,
    correction: str | None = None,
    missing: str = "raise",
) -> None:
    """Write a self-contained HTML report: verdict, diagrams, tables, methods and references.

    Parameters
    ----------
    scores : Comparison, Ranking, Table, Scores, path, DataFrame or mapping
        A result is reported as it is, and takes none of the keywords. Scores on several datasets
        get a ranking and a significance table; on one dataset, a comparison.
    path : str or Path
        It must end in `.html` or `.htm`. If writing fails, an earlier file stays whole.
    metric : str or list of str, optional
        Keeps the datasets that have this metric. By default each dataset's first is used. With
        several, each gets its own verdict.
    design : splitter or str, optional
        What made the scores of a file, frame or mapping, as in `read_scores`.
    higher_is_better : bool or mapping, optional
        Overrides the direction, for all scores or for each metric by name.
    alpha : float
        The significance level.
    control : str, optional
        A model to test each other one against, in place of all pairs.
    test : str, optional
        The test within a dataset; by default the design's own.
    omnibus : str
        The ranking's test over all models, as in `rank`.
    posthoc : str, optional
        The ranking's test of each pair, as in `rank`.
    correction : str, optional
        The correction for testing several pairs. By default Holm's, wherever one is needed.
    missing : str
        What the ranking does about a cell without a score, as in `rank`.

    See Also
    --------
    significance_table : The table alone, for LaTeX and other formats.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from modelcmp import compare_predictions
    >>> truth = ["cat", "dog"] * 20
    >>> result = compare_predictions(truth, {"sharp": truth, "lazy": ["cat"] * 40})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report(result, path := pathlib.Path(folder, "report.html"))
    ...     "sharp is better than lazy" in path.read_text(encoding="utf-8")
    True
    """
    check_report_path(path)
    options: dict[str, Any] = {"alpha": alpha, "control": control}
    for_ranking = {"omnibus": omnibus, "posthoc": posthoc, "missing": missing, **options}
    for_ranking["correction"] = correction
    reading: dict[str, Any] = {"metric": metric, "higher_is_better": higher_is_better}
    if isinstance(scores, Result):
        _refuse_keywords({"design": design, "test": test, **reading, **for_ranking})
        results = [scores]
    else:
        for_tests = {"test": test, "correction": correction or "holm", **options}
        results = list(_results(as_scores(scores, design=design), reading, for_tests, for_ranking))
    page = render_page(_title(results[0]), list(_sections(results)))
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def check_report_path(path: FilePath) -> None:
    if expanded(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is HTML, so its name must end in .html; got {str(path)!r}.")
    check_output_path(path)


def _refuse_keywords(options: Mapping[str, Any]) -> None:
    defaults = report.__kwdefaults__ or {}
    if given := [f"`{name}=`" for name, value in options.items() if value != defaults[name]]:
        raise InputError(
            f"A result is reported as it was made, so {listed(given)} cannot change it. "
            "Make it again with what you want, or report its scores."
        )


def _results(
    scores: Any, reading: dict[str, Any], for_tests: dict[str, Any], for_ranking: dict[str, Any]
) -> Iterator[Result]:
    """A verdict for each metric, and then the table if there are several datasets."""
    choose_procedure(**for_ranking, tie_correction=True)  # checked even with no ranking
    selections = select_metrics(scores, reading["metric"], reading["higher_is_better"])
    for selection in selections:
        own = reading
        if len(selections) > 1 or not isinstance(reading["metric"], str | None):
            name = selection.metric_name
            own = {"metric": name, "higher_is_better": selection.directions[name]}
        dataset, *others = selection.metric_of
        if others:
            yield rank(scores, **own, **for_ranking)
        elif selection.unfinished and selection.means().isna().to_numpy().any():
            raise InputError(f"Some scores are missing. {selection.unfinished}")
        else:
            yield compare_scores(scores, dataset=dataset, **own, **for_tests)
    if any(len(selection.metric_of) > 1 for selection in selections):
        yield significance_table(scores, **reading, **for_tests)


def _title(result: Result) -> str:
    if isinstance(result, Comparison):
        return f"{counted(len(result.means), 'model')} compared"
    if isinstance(result, Ranking):
        n_datasets, n_models = result.means.shape
    else:
        n_datasets, n_models = result.cells[["dataset", "model"]].nunique()
    return f"{counted(n_models, 'model')} on {counted(n_datasets, 'dataset')}"


def _sections(results: Sequence[Result]) -> Iterator[Section]:
    n_verdicts = sum(not isinstance(result, Table) for result in results)
    for result in results:
        suffix = ""
        if not isinstance(result, Table):
            suffix = f": {result.metric}" if n_verdicts > 1 else ""
            lead, *paragraphs = result._sentences()
            yield Section(f"Verdict{suffix}", lead, tuple(paragraphs))
            figures = [(svg_of(result.plot(kind)), text) for kind, text in _plots(result)]
            yield Section(f"Diagrams{suffix}", figures=tuple(figures))
        for heading, grid in result._grids_below_verdict().items():
            yield Section(heading + suffix, grids=(grid,))
    methods = Paragraph(*results)
    yield Section("Methods", paragraphs=(methods.text,))
    if methods.sources:
        yield Section("References", items=tuple(source.text for source in methods.sources))


def _plots(result: Comparison | Ranking) -> Iterator[tuple[str, str]]:
    """The kinds of plot that suit the result, each with a description for screen readers."""
    if isinstance(result, Ranking):
        yield "cd", "Critical difference diagram"
        if 1 < len(result.pairs) <= _MOST_DRAWN_PAIRS:
            yield "matrix", "The adjusted p-value of each pair"
        elif len(result.pairs) == 1 and len(result.higher_is_better) == 1:
            yield "scatter", "The two models' scores on each dataset"
        return
    if len(result.means) != 2:
        yield "leaderboard", "Each model's score, with its interval"
    if len(result.pairs) and not result._is_crowded:
        yield "differences", "Differences between the models, with intervals"
    if result.subgroups is not None and len(result.subgroups) <= _MOST_DRAWN_PAIRS:
        yield "subgroups", "The difference within each subgroup, with intervals"
    if result._spans_datasets:
        with suppress(InputError):  # Datasets with different metrics have no profile.
            result._data.profile(result.higher_is_better)
            yield "profile", "The share of each model's scores that pass each threshold"
