"""One HTML file with the verdict, the table, the diagrams and a methods paragraph."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from modelcmp.analysis.comparing import text as comparison_text
from modelcmp.analysis.comparing.comparison import Comparison
from modelcmp.analysis.comparing.verdict import judge
from modelcmp.analysis.methods.corrections import CORRECTIONS
from modelcmp.analysis.methods.ranks import OMNIBUS_TESTS, POSTHOC_TESTS
from modelcmp.analysis.methods.records import Method
from modelcmp.analysis.methods.references import SOURCES
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.ranking import text as ranking_text
from modelcmp.analysis.ranking.procedure import choose_procedure
from modelcmp.analysis.ranking.rank import rank
from modelcmp.analysis.ranking.ranking import Ranking
from modelcmp.analysis.reporting.significance import significance_table
from modelcmp.analysis.reporting.table import Table
from modelcmp.analysis.samples.selection import ScoresLike, as_scores, select
from modelcmp.design import Design
from modelcmp.errors import InputError
from modelcmp.plots.export import svg_of
from modelcmp.scores.storage import FilePath
from modelcmp.tables.page import Section, render_page
from modelcmp.wording import counted, listed

# Past this many, a figure with a mark for every pair cannot be read.
_MOST_DRAWN_PAIRS = 1000


def report(
    scores: ScoresLike,
    path: FilePath,
    *,
    metric: str | None = None,
    alpha: float = 0.05,
    control: str | None = None,
    test: str | None = None,
    omnibus: str = "auto",
    posthoc: str | None = None,
    correction: str | None = None,
    missing: str = "raise",
) -> None:
    """Write a self-contained HTML report: a ranking, or on one dataset a comparison.

    `path` must end in `.html` or `.htm`. `test` is that of `significance_table`; the other options
    are those of `rank`, and apply to the table too where it has them.
    """
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is HTML, so its name must end in .html; got {str(path)!r}.")
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    scores = as_scores(scores)
    rules = Rules(test=test, alpha=alpha, control=control, correction=correction or "holm")
    datasets = list(select(scores, metric).metric_of)
    sources = Bibliography()
    options: dict[str, Any] = {"alpha": alpha, "omnibus": omnibus, "posthoc": posthoc}
    options |= {"correction": correction, "control": control, "missing": missing}
    if len(datasets) == 1:
        choose_procedure(**options, tie_correction=True)  # unused here, but a slip is still one
        comparison = judge(scores, rules, metric=metric, dataset=datasets[0])
        verdict, figures = _comparison_sections(comparison)
        methods = [_comparison_methods(comparison, sources)]
    else:
        ranking = rank(scores, metric=metric, **options)
        verdict, figures = _ranking_sections(ranking)
        methods = list(_ranking_methods(ranking, sources))
    table = significance_table(
        scores, metric=metric, control=control, alpha=alpha, test=test, correction=rules.correction
    )
    if len(datasets) > 1:
        methods += _table_methods(table, scores.design, rules, sources)
    methods.append(f"The analysis used modelcmp {version('modelcmp')}, with α = {alpha:g}.")
    sections = [
        verdict,
        *([Section("Diagrams", figures=figures)] if figures else []),
        Section("Scores", grid=table.grid),
        Section("Methods", paragraphs=(" ".join(methods),)),
        *([Section("References", items=sources.entries())] if sources.entries() else []),
    ]
    title = f"{counted(len(scores.models), 'model')} on {counted(len(datasets), 'dataset')}"
    target.write_text(render_page(title, sections), encoding="utf-8")


Figures = tuple[tuple[str, str], ...]


class Bibliography:
    """Hands out citations, and remembers which were used."""

    def __init__(self) -> None:
        self._used: set[str] = set()

    def cite(self, *methods: Method | None) -> str:
        """The text " (Author year; …)", or nothing for methods that need no source."""
        keys = dict.fromkeys(key for method in methods if method for key in method.references)
        self._used |= keys.keys()
        return f" ({'; '.join(keys)})" if keys else ""

    def entries(self) -> tuple[str, ...]:
        return tuple(SOURCES[key] for key in sorted(self._used))


def _comparison_sections(result: Comparison) -> tuple[Section, Figures]:
    paragraphs = (
        f"{comparison_text.method(result)} {result.direction}",
        *comparison_text.remarks(result),
    )
    verdict = Section("Verdict", lead=comparison_text.verdict(result), paragraphs=paragraphs)
    if len(result.pairs) > _MOST_DRAWN_PAIRS:
        return verdict, ()
    return verdict, ((svg_of(result.plot()), "Differences between the models, with intervals"),)


def _ranking_sections(result: Ranking) -> tuple[Section, Figures]:
    paragraphs = (*ranking_text.method(result), *result.notes)
    verdict = Section("Verdict", lead=ranking_text.verdict(result), paragraphs=paragraphs)
    kinds = {"cd": "Critical difference diagram"}
    if 1 < len(result.pairs) <= _MOST_DRAWN_PAIRS:
        kinds["matrix"] = "The adjusted p-value of each pair"
    elif len(result.pairs) == 1 and len(result.higher_is_better) == 1:
        kinds["scatter"] = "The two models' scores on each dataset"
    return verdict, tuple((svg_of(result.plot(kind)), text) for kind, text in kinds.items())


def _comparison_methods(result: Comparison, sources: Bibliography) -> str:
    text = f"We compared {len(result.means)} models by {result.metric}, using {result.description}."
    if result.test is None:
        return f"{text} This design allows no valid significance test."
    text += f" Differences were tested with the {result.test_title}{sources.cite(result.method)}"
    if len(result.pairs) > 1:
        text += _correction_clause(result.correction, result.control, sources)
    if looks := result.design.looks:
        text += (
            f". The run could stop after {listed(looks, last='or')} repetitions, so p-values were "
            f"multiplied by {len(looks)} and intervals widened to match"
        )
    return f"{text}."


def _ranking_methods(result: Ranking, sources: Bibliography) -> Iterator[str]:
    n_datasets, n_models = result.means.shape
    repeated = (result.scores.summary()["n"] > 1).any()
    averaged = ", averaged over the runs on that dataset" if repeated else ""
    yield (
        f"We ranked {n_models} models on each of {n_datasets} datasets by "
        f"{result.metric}{averaged}, giving ties their mean rank."
    )
    omnibus = ranking_text.omnibus_text(result)
    cited = sources.cite(OMNIBUS_TESTS[result.omnibus.method])
    yield f"We tested for any difference with the {omnibus}{cited}."
    cited = sources.cite(POSTHOC_TESTS[result.posthoc], CORRECTIONS.get(result.correction or ""))
    yield f"Pairs of models were compared by the {result.posthoc_title}{cited}."
    yield from (note for note in result.notes if "missing score" in note)


def _table_methods(table: Table, design: Design, rules: Rules, sources: Bibliography) -> list[str]:
    if not (tests := table.methods):
        return []
    titles = [test.title for test in tests]
    return [
        f"Within a dataset, scores came from {design}, and each model was compared with "
        f"{rules.control or 'the best one'} by the {' or the '.join(titles)}{sources.cite(*tests)}"
        f"{_correction_clause(rules.correction, rules.control, sources)}."
    ]


def _correction_clause(correction: str, control: str | None, sources: Bibliography) -> str:
    family = "all pairs" if control is None else f"the comparisons with {control}"
    method = CORRECTIONS[correction]
    return f", with {method.title}{sources.cite(method)} over {family}"
