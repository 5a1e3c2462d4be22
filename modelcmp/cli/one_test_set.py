"""The commands for one test set: its predictions, or its scores on each item."""

import runpy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import modelcmp
from modelcmp.analysis.data.dependence import subgroup_columns
from modelcmp.choices import Keywords, some_names, trying_offers
from modelcmp.cli import flags
from modelcmp.cli.arguments import Args, keywords, numbers_by_name
from modelcmp.cli.output import finish, verdict_keywords
from modelcmp.cli.reading import open_tables
from modelcmp.errors import InputError
from modelcmp.files import expanded
from modelcmp.metrics.catalogue import find_formula
from modelcmp.readers.names import as_spelled
from modelcmp.readers.options import Options
from modelcmp.readers.predictions import Predictions, find_predictions


def items(args: Args) -> str:
    options = keywords(args, *flags.ITEMS, *flags.TEST_ROWS, *flags.FILES, *flags.COLUMNS, "models")
    options |= verdict_keywords(args)
    if args.statistic is not None:
        options["statistic"] = _statistic(args.statistic)
    return finish(modelcmp.compare_items(args.files, **options), args)


def _statistic(text: str) -> Callable[[dict[str, float]], Any]:
    file, is_own, name = text.rpartition(".py:")
    if is_own:
        try:
            defined = runpy.run_path(str(expanded(file + ".py")))
        except Exception as error:
            raise InputError(f"`statistic=`: {file}.py failed: {error}. Fix that.") from error
        if not callable(function := defined.get(name)):
            raise InputError(f"`statistic=`: {file}.py has no function {name!r}. Check the name.")
        return function
    columns = [column.strip() for column in text.split("/")]
    if len(columns) != 2:
        raise InputError(
            f"`statistic=` takes two columns, as in edits/words, or FILE.py:NAME; got {text!r}."
        )
    return lambda sums: sums[columns[0]] / sums[columns[1]]


def predictions(args: Args) -> str:
    options = keywords(args, "scoring", "ordered", "horizon") | verdict_keywords(args)
    tables = open_tables(args.files, args)
    stated = keywords(args, *flags.COLUMNS, "drop", "models")
    if args.runs is not None:
        stated["columns"] = stated.get("columns", {}) | {"run": args.runs or []}
    formulas = filter(None, map(find_formula, args.scoring or ()))
    reading = Options(
        about=keywords(args, "groups", "sample_weight") | subgroup_columns(args.by),
        wants_scores=any(formula.response != "predict" for formula in formulas),
    )

    def attempt(given: Keywords) -> tuple[Predictions, Any]:
        found = find_predictions(tables, args.truth, replace(reading, **given))
        return found, _compare(found, args, options)

    found, result = trying_offers(attempt, stated, lambda outcome: _outline(outcome[0]))
    return finish(result, args, found.notes)


def _outline(found: Predictions) -> str:
    return f"{some_names(list(found.outputs), 'model')} on {len(found.truth):,} rows"


def _compare(found: Predictions, args: Args, options: dict[str, Any]) -> Any:
    options = {**options, **found.about, "pos_label": found.named_class}
    if args.threshold is not None:
        options["threshold"] = _thresholds(args.threshold, list(found.outputs))
    if args.pos_label is not None:
        options["pos_label"] = as_spelled(args.pos_label, map(str, found.truth.unique()))
    options["by"] = [options.pop(key) for key in subgroup_columns(args.by)] or None
    options["runs"] = any(run for runs in found.outputs.values() for run in runs)
    outputs = {name: runs if options["runs"] else runs[""] for name, runs in found.outputs.items()}
    try:
        return modelcmp.compare_predictions(found.truth, outputs, **options)
    except InputError as error:  # How the file was read may be the cause.
        raise InputError(f"{error} {found.notes[0]} `models=` chooses the models.") from error


def _thresholds(entries: list[str], models: list[str]) -> float | dict[str, float]:
    given = numbers_by_name("threshold", entries)
    thresholds = {as_spelled(name, models): number for name, number in given.items()}
    if len(thresholds) < len(given) or ("" in given and len(given) > 1):
        raise InputError(
            f"`threshold=` takes one number, or MODEL=NUMBER for each model; got {entries}."
        )
    return thresholds.get("", thresholds)
