"""Fitting models: on one file for `compare`, on several for `benchmark`, and `rank`'s demo."""

import json
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.datasets import load_breast_cancer

import modelcmp
from modelcmp.cli import flags
from modelcmp.cli.arguments import Args, keywords, refuse_flags
from modelcmp.cli.designs import named_splitter
from modelcmp.cli.examples import Examples, check_splits, demo_datasets, read_examples
from modelcmp.cli.messages import with_flags
from modelcmp.cli.output import (
    as_json,
    finish,
    printed_on_failure,
    save_scores,
    shown,
    verdict_keywords,
)
from modelcmp.cli.workers import n_workers, workers
from modelcmp.errors import InputError, check_choice
from modelcmp.files import expanded
from modelcmp.metrics.scoring import default_metric, resolve_scoring
from modelcmp.metrics.target import describe_target
from modelcmp.models.either_task import EitherTask
from modelcmp.models.named import named_pipelines, task_of_own_models
from modelcmp.scores.scores import Scores, record_of
from modelcmp.splits.designs import as_design
from modelcmp.wording import listed

DEMO_NOTE = "Data: small tasks that scikit-learn ships or makes."
_DEMO_MODELS = ("svm", "logistic", "knn", "tree", "bayes")
_FOR_BOTH_TASKS = ("forest", "knn")
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")


def fit_and_compare(args: Args) -> str:
    options = verdict_keywords(args) | keywords(args, "sequential")
    if args.data is None:
        reason = "without DATA, which goes before --models and --scoring"
        refuse_flags(args, [*flags.DATA, *flags.FILES], reason)
        X, y = load_breast_cancer(return_X_y=True)
        data = Examples(X, y, ["Data: scikit-learn's breast cancer set."], X.shape)
    else:
        named_splitter(args)  # A bad flag is found before the file is read.
        data = read_examples(args.data, args, args.task or task_of_own_models(args.models))
    _check_dropped(args, [data])
    if data.regression and args.stratify == "yes":
        refuse_flags(args, ["stratify"], "to regression")
    check_splits(data, args)
    options |= fitting_keywords(args, [data.shape], {data.regression})
    if args.metric is not None:
        options["scoring"] = list(dict.fromkeys([args.metric, *(args.scoring or [])]))
    options |= {"groups": data.groups, "sample_weight": data.weights}
    options["cv"] = named_splitter(args, data.test_rows)
    models = named_pipelines(args.models, regression=data.regression, text_columns=data.text)
    if args.gate is not None:
        check_choice("gate", args.gate, models)
    with workers(args.scheduler):
        result = modelcmp.compare(models, data.X, data.y, **options)
    return finish(result, args, data.notes)


def fit_demo(args: Args) -> Scores:
    if args.cv in (None, "kfold") and args.repeats is None:
        args.repeats = 1
    args.confirm = bool(args.confirm)  # ranks need no half-sample fits
    models = named_pipelines(args.models or _DEMO_MODELS, regression=False)
    datasets = demo_datasets()
    options = fitting_keywords(args, [X.shape for X, _ in datasets.values()], {False})
    with workers(args.scheduler):
        return modelcmp.benchmark(models, datasets, cv=named_splitter(args), **options)


def benchmark(args: Args) -> str:
    cv = named_splitter(args)
    paths, task = dataset_names(args.data), args.task or task_of_own_models(args.models)
    # Each file is read twice, so that all are checked before any fit but few are in memory.
    outlines = {name: _outline(path, args, task) for name, path in paths.items()}
    files = outlines.values()
    _check_dropped(args, files)
    options = fitting_keywords(args, [f.shape for f in files], {f.regression for f in files})
    # The tests of these designs read the predictions.
    design = as_design(cv)
    options["keep_predictions"] = design.is_holdout or design.is_twofold or design.keeps_time_order
    if args.test_rows is not None:
        cv = {name: named_splitter(args, file.test_rows) for name, file in outlines.items()}
    models = _models(args.models, outlines)
    datasets = {name: partial(_dataset, path, args, task) for name, path in paths.items()}
    with workers(args.scheduler):
        scores = modelcmp.benchmark(models, datasets, cv=cv, **options)
    _check_tasks(scores, outlines)
    text = _table(scores, args, _notes(outlines))
    if args.save is not None:
        with printed_on_failure(text):
            save_scores(scores, args.save)
    return text


def fitting_keywords(
    args: Args, shapes: Sequence[tuple[int, int]], are_regressions: Collection[bool] = ()
) -> dict[str, Any]:
    """The evaluator's keywords, for datasets of these shapes and tasks."""
    options = keywords(args, *flags.EVALUATION, flags.SEED)
    if args.scheduler is None:
        options.setdefault("n_jobs", n_workers(args, shapes))
    if len(are_regressions) == 1:  # The metric tells the task, even if no model declares it.
        kind = "regression" if True in are_regressions else "multiclass"
        options.setdefault("scoring", default_metric(kind))
    return options


def _check_dropped(args: Args, files: Collection[Examples]) -> None:
    for name in args.drop or ():
        if not any(name in file.dropped for file in files):
            raise InputError(
                f"DATA has no column or row {name!r}, which `drop=` names. Check its spelling."
            )


def dataset_names(paths: list[str]) -> dict[str, str]:
    """Each file by its name without the extension, or by as much of its path as makes it unique."""
    files = [expanded(path).absolute() for path in paths]
    for file, count in Counter(file.resolve() for file in files).items():
        if count > 1:
            raise InputError(f"DATA names {file} twice. Give each file once.")
    options = [_names_of(file) for file in files]
    taken = Counter(name for names in options for name in set(names))
    return {
        next(name for name in names if taken[name] == 1): path
        for names, path in zip(options, paths, strict=True)
    }


def _names_of(file: Path) -> list[str]:
    stem = Path(file.stem).stem if file.suffix.lower() in _PACKED else file.stem
    return [stem, file.name, f"{file.parent.name}/{stem}", file.as_posix()]


def _outline(path: str, args: Args, task: str | None) -> Examples:
    """All about a file but its rows, once they are known to suit the design and the metrics."""
    try:
        data = read_examples(path, args, task)
        target = describe_target(data.y, regression=data.regression, pos_label=args.pos_label)
        resolve_scoring(args.scoring, target)
        check_splits(data, args)
    except InputError as error:
        if path in str(error):
            raise
        raise InputError(f"{path}: {error}") from error
    return replace(data, X=None, y=None, groups=None, weights=None)


def _dataset(path: str, args: Args, task: str | None) -> tuple[Any, ...]:
    data = read_examples(path, args, task)
    y = data.y
    if y.dtype.kind in "if" and (y % 1 == 0).all():  # EitherTask infers the task from the type
        y = y.astype(float if data.regression else int)
    return data.X, y, data.groups, data.weights


def _models(names: list[str] | None, outlines: dict[str, Examples]) -> dict[str, Any]:
    # Any file may hold text, also one that is added to the run later.
    make = partial(named_pipelines, text_columns=None)
    regressions = [name for name, outline in outlines.items() if outline.regression]
    if len(regressions) in (0, len(outlines)):
        return make(names, regression=bool(regressions))
    try:
        classifiers = make(names or _FOR_BOTH_TASKS, regression=False)
        regressors = make(names or _FOR_BOTH_TASKS, regression=True)
    except InputError as error:
        raise InputError(
            f"Taken as regression: {listed(regressions)}; the other files as classification. "
            f"Each model must do both. {error}"
        ) from error
    return {
        name: EitherTask(model, regressors[name]) if hasattr(model, "fit") else model
        for name, model in classifiers.items()
    }


def _check_tasks(scores: Scores, outlines: dict[str, Examples]) -> None:
    """Where no model declares a task, the evaluator reads it from the predictions."""
    for name, info in record_of(scores).datasets.items():
        if outlines[name].regression and not info.regression:
            raise InputError(
                f"The dataset {name!r} was scored as classification, because every model predicts "
                "only values of its target. Add the model dummy to `models=`, and start again."
            )


def _notes(outlines: dict[str, Examples]) -> list[str]:
    """What was assumed about the files, each note once."""
    about: dict[str, list[str]] = {}
    for name, outline in outlines.items():
        for note in outline.notes:
            about.setdefault(note, []).append(name)
    return [f"{', '.join(names)}: {with_flags(note)}" for note, names in about.items()]


def _table(scores: Scores, args: Args, notes: list[str]) -> str:
    try:
        text = shown(modelcmp.significance_table(scores), args, notes if args.json else ())
    except InputError as error:  # as with one model; the fits are not to be lost for that
        reason = with_flags(f"Nothing was tested. {error}")
        rows = json.loads(scores.summary().to_json(orient="records", double_precision=15))
        data = {"summary": rows, "notes": [reason, *notes]}
        text = as_json(data) if args.json else f"{scores}\n\n{reason}"
    return text if args.json else "\n\n".join([text, "\n".join(notes), _next_steps(args)])


def _next_steps(args: Args) -> str:
    if (path := args.save or args.checkpoint) is None:
        return "The scores were not kept. To rank the models or write a report, add --save."
    file = shlex.quote(str(expanded(path)))
    test = f"rank {file}" if len(args.data) > 1 else f"compare --scores {file}"
    steps = (test, f"table {file} --format latex", f"report {file} -o report.html")
    return "Next steps:" + "".join(f"\n  modelcmp {step}" for step in steps)
