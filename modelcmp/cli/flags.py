"""Every command and its flags. Nothing here is slow to import, so that --help is quick."""

from collections.abc import Iterator
from typing import NamedTuple

from modelcmp.cli.arguments import Flag, Pairs, choice, several, switch, toggle
from modelcmp.cli.designs import SPLITTERS


class _MethodNames:
    """The methods that a keyword takes, which are imported only when they are needed."""

    def __init__(self, keyword: str) -> None:
        self._keyword = keyword

    def __iter__(self) -> Iterator[str]:
        from modelcmp.analysis.methods.choice import NAMES_BY_KEYWORD

        return iter(NAMES_BY_KEYWORD[self._keyword])


def _method(keyword: str, help: str) -> Flag:
    return Flag(f"--{keyword}", "NAME", help + ": %(choices)s", choices=_MethodNames(keyword))


# The analysis

METRIC = Flag("--metric", "NAME", "the metric to analyse (default: the first)")
METRICS = several("--metric", "NAME", "the metrics to show (default: the first)")
SCORING = several("--scoring", "METRIC", "the metrics to compute; the first is tested")
POS_LABEL = Flag("--pos-label", "LABEL", "the positive class (default: 1, true or yes)")
SEED = Flag(
    "--seed --random-state", "N", "the random seed (default: 0)", type=int, dest="random_state"
)
TEST = _method("test", "the test (default: chosen by the design). Each fits some designs only")
LEVEL = [
    Flag("--alpha", "X", "the significance level (default: 0.05)", type=float),
    Flag("--control", "MODEL", "test each model against this one (default: test all pairs)"),
    _method("correction", "the correction for multiple comparisons"),
]
VERDICT = [
    TEST,
    *LEVEL,
    choice(
        "--alternative",
        ["two-sided", "greater", "less"],
        "the alternative hypothesis for the first model's score minus the second's",
    ),
    several("--margin", "[METRIC=]X", "a difference too small to matter, which adds a second test"),
    choice(
        "--margin-test",
        ["equivalence", "non-inferiority"],
        "what the test with --margin is to show (default: equivalence)",
    ),
    Flag("--n-resamples", "N", "the draws of a bootstrap or a permutation test", type=int),
]
GATE = Flag(
    "--gate",
    "CANDIDATE",
    "check that this model is not worse than the other by --margin, on each metric and subgroup; "
    "the exit status is 0 for pass, 1 for fail and 3 for inconclusive",
)
MISSING = choice(
    "--missing",
    ["raise", "drop-datasets", "drop-models", "worst", "keep"],
    "what to do about missing scores (default: raise, which stops)",
)
RANK_TESTS = [
    _method("omnibus", "the omnibus test"),
    _method("posthoc", "the post-hoc test"),
    MISSING,
]
RANKING = [
    METRIC,
    *LEVEL,
    *RANK_TESTS,
    toggle("--tie-correction", "correct Friedman's statistic for ties (default: yes)"),
]
TABLE = [METRICS, TEST, *LEVEL, Flag("--digits", "N", "the decimal places", type=int)]
REPORT = [METRICS, TEST, *LEVEL, *RANK_TESTS]
LEADERBOARD = [
    choice(
        "--statistic",
        ["win_rate", "mean", "median", "iqm", "skill"],
        "the summary of each model's scores (default: win_rate; over runs, iqm)",
    ),
    choice("--over", ["datasets", "runs"], "what to generalize over (default: datasets)"),
    Flag("--baseline", "MODEL", "the model that skill is measured against"),
    METRIC,
    MISSING,
    SEED,
]

# Files

MODELS = several("--models", "NAME", "keep only these models")
FILE_FORMAT = [
    Flag("--sheet", "NAME", "the sheet of a workbook"),
    Flag("--encoding", "NAME", "the encoding of a text file (default: utf-8)"),
]
FILES = [*FILE_FORMAT, several("--drop", "NAME", "rows or columns to leave out")]
COLUMNS = [
    several(
        "--columns",
        "ROLE=COLUMN",
        "give columns their roles, as in model=algo value=acc, or model=@file, @folder or "
        "@header; repeat a role for several columns, and write model= for none",
        Pairs,
    ),
    several("--where", "COL=VALUE", "keep only the rows with these values", Pairs),
]
DIRECTION = [
    switch("--higher-is-better", "higher scores are better (default: by the metric's name)"),
    switch("--lower-is-better", "lower scores are better", False, dest="higher_is_better"),
]
RESULTS = [
    *COLUMNS,
    choice("--rows", ["datasets", "models", "folds"], "what each row of a wide table is"),
    *DIRECTION,
    choice(
        "--design",
        [*(name for name in SPLITTERS if name != "fixed"), "runs"],
        "the splits that gave the scores, or runs for training runs on one split",
    ),
]
SHAPE = [
    Flag("--repeats", "N", "the repetitions; for m×2 designs, m; for fixed, the runs", type=int),
    Flag("--folds", "K", "the folds of kfold or time-series (default: 10)", type=int),
    Flag("--test-size", "SHARE", "the test share of holdout or fixed (default: 1/3)", type=float),
]

# One test set

GROUPS = Flag("--groups", "COL", "a column of groups, such as patients")
WEIGHTS = Flag("--sample-weight", "COL", "a column of weights for the rows in each score")
TEST_ROWS = [
    GROUPS,
    WEIGHTS,
    several("--by", "COL", "also compare within each subgroup that these columns define"),
    Flag("--runs", "COL", "the column of training runs (default: one named seed or run)"),
    switch("--no-runs", "no column holds training runs", False, dest="runs"),
    toggle("--ordered", "the rows are a time series (default: by their dates and autocorrelation)"),
    Flag("--horizon", "N", "the steps ahead, for --test diebold-mariano (default: 1)", type=int),
]
ITEMS = [
    several("--item", "COL", "the ids by which scores are paired (default: found by name)"),
    Flag("--metric", "NAME", "the column of scores, a log's scorer or filter, or pass@K"),
    choice(
        "--missing",
        ["raise", "drop-items", "drop-models", "worst"],
        "what to do about items that a model lacks (default: raise, which stops)",
    ),
    Flag(
        "--statistic",
        "COL/COL|FILE.py:NAME",
        "a corpus metric: the ratio of two columns' sums, or your function of the sums",
    ),
    Flag("--macro", "COL", "a column of tasks, each of which gets the same weight"),
    switch("--sequential", "use a test that stays valid however often you look as items are added"),
    choice("--rows", ["items", "models"], "what each row of a wide table is"),
    *DIRECTION,
]
PREDICTIONS = [
    Flag("--truth", "COL", "the column of true values", required=True),
    SCORING,
    POS_LABEL,
    several("--threshold", "[MODEL=]NUMBER", "a score at or above it predicts the positive class"),
]

# Fitting

DATA = [
    Flag("--target", "COL", "the column to predict"),
    choice("--task", ["classification", "regression"], "the task (default: by the target)"),
    GROUPS,
    switch("--no-groups", "ignore repeated ids and duplicate rows", False, dest="groups"),
    WEIGHTS,
    Flag("--test-rows", "COL=VALUE", "the test set of --cv fixed, such as split=test"),
]
MODELS_TO_FIT = several(
    "--models",
    "NAME",
    "forest, boosting, svm, knn, tree or dummy; for classes also logistic, bayes or lda; for "
    "regression also ridge or linear. Or your own, as file.py:NAME or package.module:NAME, where "
    "NAME is an estimator, a function f(X_train, y_train, X_test) or a mapping of them; this runs "
    "the file's code (default: forest, and logistic or ridge). With a file of results, "
    "these are the models to keep",
)
EVALUATION = [
    SCORING,
    POS_LABEL,
    Flag("--jobs --n-jobs", "N", "workers (default: up to one per core)", type=int, dest="n_jobs"),
    Flag("--checkpoint", "FILE", "keep each finished fit in this file, and resume from it"),
    Flag("--reuse", "FILE", "fit only what these saved scores lack"),
    choice("--error-score", ["raise", "nan"], "if a fit fails, stop (default) or record no score"),
    toggle("--confirm", "make the extra fits of the half-sample t-test (default: if it is used)"),
    toggle("--verify", "repeat a few fits of your own models before reusing them (default: yes)"),
    toggle("--progress", "show a progress bar (default: in a terminal)"),
]
FITTING = [
    choice("--cv", SPLITTERS, "the splits (default: 10×10 kfold); fixed repeats one split"),
    choice("--stratify", ["auto", "yes", "no"], "keep class shares (default: if a class is rare)"),
    *EVALUATION,
    Flag("--save", "FILE", "save the scores"),
    Flag("--scheduler", "ADDRESS", "run the fits on this Dask cluster"),
]

# Output

JSON = switch("--json", "print the result as JSON")
LATEX = [
    Flag("--caption", "TEXT", "set the table in a float with this caption"),
    Flag("--label", "KEY", "the float's label, such as tab:results"),
    toggle("--sd", "show the standard deviations (default: yes)"),
    toggle("--percent", "multiply the scores by 100 (default: no)"),
    toggle("--transpose", "swap rows and columns (default: no)"),
    toggle("--escape", "escape names and captions (default: yes)"),
    Flag("--note", "TEXT", "your own footnote"),
    switch("--no-note", "leave out the footnote", False, dest="note"),
    Flag("--split", "N", "cut the table into parts of at most N columns", type=int),
    switch("--no-split", "never cut the table", False, dest="split"),
]
FOR_PAIR = [
    Flag("--pair", "MODEL", "the two models of a scatter or a simplex", nargs=2),
    Flag("--rope", "X", "for a simplex: a difference too small to matter", type=float),
]


def _output(*figure: Flag, more_formats: tuple[str, ...] = ()) -> dict[str, list[Flag]]:
    formats = choice(
        "--format",
        ["text", "markdown", "latex", "html", *more_formats, "methods", "bibtex"],
        "what to print (default: text); methods is a paragraph for a paper, bibtex its references",
    )
    width = Flag("--width", "INCHES", "the width of a LaTeX table or a figure", type=float)
    return {"output": [JSON, formats, width, *figure], "with --format latex": LATEX}


def _figure(kinds: str, default: str = "the one that suits the result") -> list[Flag]:
    return [
        Flag("--plot", "FILE", "save a figure as PDF, SVG or PNG"),
        choice("--kind", kinds.split(), f"the figure to save (default: {default})"),
        switch("--no-caption", "leave the caption out of the figure"),
    ]


class Command(NamedTuple):
    """A command runs the function of its name in `module`. `sections` are those of its help."""

    module: str
    summary: str
    sections: dict[str, list[Flag]]

    @property
    def flags(self) -> list[Flag]:
        return [flag for section in self.sections.values() for flag in section]


_RESULT_FILES = Flag("scores", "FILE", "results or saved scores, read as one table", nargs="+")
_READING_RESULTS = {"reading results": [MODELS, *FILES, *RESULTS, *SHAPE]}
_FITTING_OR_READING = {
    "fitting models": [MODELS_TO_FIT, *FITTING, SEED],
    "the shape of --cv or --design": SHAPE,
    "reading files": FILES,
    "reading results": RESULTS,
}
_ON_ONE_TEST_SET = {
    "the rows": TEST_ROWS,
    "the test": [*VERDICT, GATE, SEED],
    "reading files": [MODELS, *FILES, *COLUMNS],
    **_output(*_figure("differences leaderboard subgroups")),
}
_SUMMARIES = "differences leaderboard profile tradeoff"

COMMANDS = {
    "compare": Command(
        "results",
        "Say whether one model is really better than another, on one dataset.",
        {
            "input": [
                Flag("data", "DATA", "a table of examples (default: breast cancer)", nargs="?"),
                several("--scores", "FILE", "test these results or saved scores; fit nothing"),
                Flag("--dataset", "NAME", "the dataset to analyse, if the scores cover several"),
            ],
            "the columns of DATA": DATA,
            "the test": [
                METRIC,
                *VERDICT,
                GATE,
                switch("--sequential", "stop fitting as soon as the verdict is clear"),
            ],
            **_FITTING_OR_READING,
            **_output(*_figure(_SUMMARIES)),
        },
    ),
    "benchmark": Command(
        "fitting",
        "Fit models on several data files, and print the significance table.",
        {
            "input": [several("data", "DATA", "tables of examples, one per dataset"), *FILES],
            "the columns of DATA": DATA,
            "fitting models": [MODELS_TO_FIT, *FITTING, *SHAPE, SEED],
            "output": [JSON],
        },
    ),
    "rank": Command(
        "results",
        "Rank models over many datasets, and draw the critical difference diagram.",
        {
            "input": [Flag("scores", "FILE", "results (default: fit a demo first)", nargs="*")],
            "the tests": RANKING,
            **_output(*_figure("cd intervals matrix scatter simplex", "cd"), *FOR_PAIR),
            **_FITTING_OR_READING,
        },
    ),
    "leaderboard": Command(
        "results",
        "Make a leaderboard over many datasets, with intervals and the models that may be best.",
        {
            "input": [_RESULT_FILES],
            "the test": [*LEADERBOARD, *VERDICT],
            **_READING_RESULTS,
            **_output(*_figure(_SUMMARIES, "leaderboard")),
        },
    ),
    "table": Command(
        "results",
        "Print a table of datasets by models, with significant differences marked.",
        {
            "input": [_RESULT_FILES],
            "the table": TABLE,
            **_READING_RESULTS,
            **_output(more_formats=("csv",)),
        },
    ),
    "predictions": Command(
        "one_test_set",
        "Compare models by their predictions on one test set.",
        {
            "input": [
                several(
                    "files",
                    "FILE",
                    "a row per example and a column per model (MODEL:CLASS for one class's "
                    "scores), a row per example and model, or a file per model",
                ),
                *PREDICTIONS,
            ],
            **_ON_ONE_TEST_SET,
        },
    ),
    "items": Command(
        "one_test_set",
        "Compare models by their scores on each question, hour or sentence.",
        {
            "input": [
                several(
                    "files",
                    "FILE",
                    "a row per item and a column per model, a row per item and model, a file per "
                    "model, or logs of lm-evaluation-harness or Inspect",
                ),
                *ITEMS,
            ],
            **_ON_ONE_TEST_SET,
        },
    ),
    "report": Command(
        "results",
        "Write one HTML file with the verdict, table, diagrams and a methods paragraph.",
        {
            "input": [_RESULT_FILES],
            "output": [Flag("--output -o", "FILE", "the HTML file to write", required=True)],
            "the tests": REPORT,
            **_READING_RESULTS,
        },
    ),
}
ALL_FLAGS = [flag for command in COMMANDS.values() for flag in command.flags]
