"""Gives a table's axes their roles, for results, items and predictions alike.

The evidence, strongest first: the user's options, an axis's name, its labels, the convention that
a plain wide table has a column per model, and elimination.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from modelcmp.choices import ChoiceError, Keywords
from modelcmp.columns import UNNAMED_METRIC, is_id, is_run, is_sample
from modelcmp.direction import is_cost, is_metric, metrics_in
from modelcmp.errors import InputError, check_choice
from modelcmp.readers import axes, names
from modelcmp.readers.options import Options, as_names, data_parts
from modelcmp.readers.table import Column, Table
from modelcmp.wording import listed, named_list

Stated = dict[str, list[str]]

SIZES = ("n_train", "n_test")
_KEYS = ("dataset", "item", "model", "run", "sample", "repeat", "fold", "metric")
_HEADERS = ("@header", "@header2", "@header3")


@dataclass
class Reading:
    """One way to read a table.

    Attributes:
        unit: What the models are compared on: "dataset" or "item".
        stated: The names that the caller gave for each role; none if it was ruled out.
        roles: The axes of each role.
        keys: The axes along the rows.
        scores: The columns of scores.
        header: The axes along the columns of scores.
    """

    table: Table
    options: Options
    unit: str
    stated: Stated
    roles: dict[str, list[Column]]
    keys: list[Column]
    scores: list[Column]
    header: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def spare(self) -> list[Column]:
        """The axes along the rows that vary and have no role. Named ones come first."""
        taken = [axis for own in self.roles.values() for axis in own]
        free = [axis for axis in self.keys if axis not in taken and axis.n_labels > 1]
        return sorted(free, key=lambda axis: not (axis.name and axis.number))

    def file_axes(self) -> list[Column]:
        """The names of files or folders, if they tell more than a seed's or fold's number.

        Crossed levels of folders count one by one, since one of them may be a dataset or a task.
        """
        levels = axes.crossed_levels(self.table)
        if not self.lacks("dataset") and set(levels).isdisjoint(self.roles["dataset"]):
            levels = []
        whole = [key for key in self.spare if key.name in axes.PATH_AXES]
        files = [key for key in levels if key in self.spare]
        files = axes.distinct_axes([*files, *(k for k in whole if axes.tells_apart(k, levels))])
        numbers = [key for key in self.row_keys() if not key.number]
        return [key for key in files if axes.tells_apart(key, numbers)]

    def down(self, role: str) -> list[Column]:
        """The role's axes along the rows."""
        return [axis for axis in self.roles[role] if not axis.in_header]

    def across(self, role: str) -> list[Column]:
        """The role's axes in the header."""
        return [axis for axis in self.roles[role] if axis.in_header]

    def row_keys(self, but: str = "") -> list[Column]:
        """The axes along the rows that identify a score."""
        return [axis for role in _KEYS if role != but for axis in self.down(role)]

    def are_unique(self, keys: Sequence[Column]) -> bool:
        return axes.n_distinct(keys) == len(self.table.rows)

    def lacks(self, role: str) -> bool:
        """Whether the role is still open. A column with one value is not a key."""
        is_settled = role in self.stated or self.across(role)
        return not is_settled and axes.n_distinct(self.roles[role][:1]) == 1

    def parts(self, role: str) -> list[tuple[str, np.ndarray, np.ndarray]]:
        """Each label of a role, with the positions of its columns of scores and of its rows."""
        return [
            (f"{title} {label}".strip(), columns, rows)
            for label, rows in axes.positions(self.down(role), len(self.table.rows))
            for title, columns in axes.positions(self.across(role), len(self.scores))
        ]

    def keep_scores(self, kept: Sequence[int]) -> None:
        """Keep the columns of scores at these positions, in this order."""
        parts = {axis: replace(axis, cells=axis.cells[list(kept)]) for axis in self.header}
        self.scores, self.header = [self.scores[at] for at in kept], list(parts.values())
        for own in self.roles.values():
            own[:] = [parts.get(axis, axis) for axis in own]

    def offer(self, **added: Sequence[Column]) -> Keywords:
        """The keywords that add axes to roles."""
        columns = {}
        for role, extra in added.items():
            own = [*([] if self.lacks(role) else self.roles[role]), *extra]
            columns[role] = list(map(self.keyword, own)) if own[1:] else self.keyword(own[0])
        return {"columns": columns}

    def keyword(self, axis: Column) -> str:
        return _HEADERS[min(self.header.index(axis), 2)] if axis.in_header else axis.keyword

    def check_filled(self, *roles: str) -> None:
        for role in (role for role in roles if self.roles[role] and not self.across(role)):
            if (is_empty := np.all([axis.is_empty for axis in self.roles[role]], axis=0)).any():
                problem = f"the {role} is missing. Fill it in on every row, or remove the row."
                raise self.table.error(is_empty.argmax(), self.roles[role][0], problem)

    def description(self, unit: str, values: str = "scores") -> str:
        """The line that says how the table was read. `unit` is a row that nothing labels."""
        down = []
        for role, own in ((role, self.down(role)) for role in _KEYS):
            titles = [key.title for key in own if key.name.lower() not in ("", role) or own[1:]]
            if axes.n_distinct(own) > 1 or (role == "model" and own and own[0].number):
                down.append(f"{role} ({', '.join(titles)})" if titles else role)
        if self.unit == "item" and not self.roles["item"]:
            down.insert(0, f"{unit} (paired by order)" if self.row_keys() else unit)
        across = [f"{r}s" for r in _KEYS if self.across(r) and (self.scores[1:] or r == "model")]
        line = f"Read with a row per {listed(down) or unit}, and the {listed(across) or values} in "
        line += f"{column_list(self.scores)}."
        return f"{line} Left out: {'; '.join(self.left_out)}." if self.left_out else line

    @property
    def left_out(self) -> list[str]:
        used = {*self.scores, *(axis for own in self.roles.values() for axis in own)}
        unused = [c for c in self.table.columns if c not in used and c.name and c.number]
        # Text that is not among the keys was cut into parts, and lives on in them.
        unused = [column for column in unused if column in self.keys or not column.is_text]
        return [*self.table.left_out, *([column_list(unused)] if unused else [])]


def column_list(columns: Sequence[Column]) -> str:
    return named_list("column", (column.title for column in columns), 5)


def stated_names(options: Options, roles: Sequence[str], rows: Sequence[str]) -> Stated:
    """The names in `columns=`, by role. `rows` are the choices for `rows=`."""
    if options.rows is not None:
        check_choice("rows", options.rows, rows)
    if not isinstance(options.columns or {}, Mapping):
        raise InputError('`columns=` maps roles to the file\'s columns, as in {"model": "Name"}.')
    stated = {role: as_names(given) for role, given in (options.columns or {}).items()}
    given = [name.casefold() for own in stated.values() for name in own]
    if unknown := [role for role in stated if role not in roles]:
        raise InputError(f"Unknown name {unknown[0]!r} in `columns=`; it takes {listed(roles)}.")
    if twice := [name for name in given if given.count(name) > 1]:
        raise InputError(f"`columns=` names column {twice[0]!r} twice; use it once.")
    return stated


def name_columns(
    table: Table, options: Options, stated: Stated, unit: str, is_key: Callable[[Column], bool]
) -> Reading:
    """Tell keys from scores, and give the keys the roles that options, names and labels imply."""
    wanted = as_names(options.models)
    if wanted and not stated.keys() & {"model", "value"} and all(map(table.find, wanted)):
        stated = {**stated, "model": ["@header"], "value": wanted}
    roles: dict[str, list[Column]] = {role: [] for role in (*_KEYS, *SIZES, "value", "about")}
    for role, own in stated.items():
        roles[role] = [table.column(name, "columns") for name in own if name not in _HEADERS]
    taken = [column for own in roles.values() for column in own]
    asked = table.find(options.metric) if options.metric else None
    keys = [c for c in table.columns if c not in taken and c is not asked and is_key(c)]
    scores = roles.pop("value") or [c for c in table.columns if c not in (*taken, *keys)]
    if not stated.keys() & {"repeat", "fold", "run"}:
        has_model = "model" in stated or any(names.role_of(key.name) == "model" for key in keys)
        keys = _with_split_names(keys, () if unit == "item" or has_model else ("", "name"))
    if unit == "dataset":
        keys = [part for key in keys for part in _split_labels(key)]
    reading = Reading(table, options, unit, dict(stated), roles, keys, scores)
    _name_roles(reading, keys)
    _follow_rows(reading)
    return reading


def find_roles(table: Table, options: Options, stated: Stated, unit: str) -> Reading:
    """The roles of the key columns and of the header, in a table of scores."""
    keys = axes.key_columns(table, unit, counts_too=not options.wants_counts)
    reading = name_columns(table, options, stated, unit, keys.__contains__)
    if "value" not in reading.stated:
        asked = table.find(options.metric) if options.metric else None
        scores = reading.scores
        reading.scores = [c for c in scores if c is asked or not axes.is_spread(c, scores)]
    if not reading.scores:
        named = [column for column in table.columns if column.name and column.number]
        raise ChoiceError(
            f"{table.source}: no column looks like scores, among {column_list(named)}.",
            [{"columns": {"value": c.name}} for c in named if not (c.is_text or is_id(c.name))],
        )
    if not options.wants_counts:
        _read_header(reading)
    return reading


def _with_split_names(keys: list[Column], plain_titles: Sequence[str]) -> list[Column]:
    """The keys, with the seeds and folds in the names of models and datasets as further ones.

    Such names may also stand under one of the `plain_titles`.
    """
    for key in keys:
        is_plain = key.name.lower() in plain_titles
        if key.number and key.is_text and (is_plain or _is_named_key(key)):
            at = keys.index(key)
            keys = [*keys[:at], *axes.with_numbered_splits(key, keys), *keys[at + 1 :]]
    return keys


def _is_named_key(key: Column) -> bool:
    return names.loose_role(key.name) in ("model", "dataset")


def _split_labels(key: Column) -> list[Column]:
    """Labels such as "Fold1.Rep2" as an axis for each number."""
    if _is_named_key(key) or not (key.number and key.is_text) or key.n_labels > 1000:
        return [key]
    parts = axes.with_numbered_parts(key)
    roles = [names.role_of(part.name) for part in parts]
    return parts if all(roles) and roles != [names.role_of(key.name)] else [key]


def _name_roles(reading: Reading, candidates: Sequence[Column]) -> None:
    """Give open roles to some axes by their names, or else by their labels."""
    candidates = [axis for axis in candidates if not _is_fixed_setting(axis)]
    found: dict[str, list[Column]] = {}
    for axis in candidates:
        if role := _named_role(axis, reading):
            found.setdefault(role, []).append(axis)
    unnamed = (axis for axis in candidates if not _named_role(axis, reading))
    if metrics := [axis for axis in unnamed if _has_metric_labels(axis, reading)]:
        found.setdefault("metric", metrics[:1])
    for role, own in found.items():
        if role in reading.stated or reading.roles[role]:
            continue
        own = [axis for axis in own if axis.n_labels > 1] or own[:1]
        # An id that is new in every row, as trackers give each run, pairs nothing.
        pairing = [axis for axis in own if role in ("dataset", "model") or not axis.is_unique]
        own = axes.distinct_axes(sorted(pairing or own, key=lambda axis: is_id(axis.name)))
        if len(own) > 1 and role != "sample":
            raise ChoiceError(
                f"{reading.table.source}: either column {own[0].title} or column {own[1].title} "
                f"could be the {role}.",
                [reading.offer(**{role: each}) for each in (*([axis] for axis in own), own)],
            )
        reading.roles[role] = own


def _is_fixed_setting(axis: Column) -> bool:
    """A forest's "bootstrap" is not a repeat, and the metric of training is not the score's."""
    if not names.is_tracked_setting(axis.name) or sum(map(bool, axis.labels)) != 1:
        return False
    return "" in axis.labels or names.role_of(axis.name) in ("metric", None)


def _named_role(axis: Column, reading: Reading) -> str | None:
    """The role that the name suggests, if the labels fit it."""
    role = names.role_of(axis.name)
    if reading.unit == "item" and role not in ("model", "metric"):
        is_repetition = role in ("repeat", "fold") or is_sample(axis.name)
        role = "run" if is_run(axis.name) else "sample" if is_repetition else None
    if role is None or not any(axis.labels):
        return None
    fits = True
    if role in SIZES:
        fits = not axis.n_words and not (axis.values < 1).any()
    elif role == "metric":  # Beside a column "accuracy", it may be a k-NN's distance.
        is_setting = all(metrics_in(column.name) for column in reading.scores)
        fits = axis.in_header or not is_setting or any(map(metrics_in, axis.labels[:200]))
    elif "split" in axis.name.lower():  # As often "train" and "test" as a number.
        fits = all(any(map(str.isdigit, s)) or names.is_summary(s) for s in axis.labels)
    return role if fits else None


def _has_metric_labels(axis: Column, reading: Reading) -> bool:
    if axis.in_header:
        is_stacked = len(reading.header) > 1
        return is_stacked and names.are_metrics(axis.labels, reading.options.metric, leniently=True)
    if reading.unit == "item" or not axis.is_text or axis.n_labels >= 200:
        return False
    if any(is_metric(column.name) for column in reading.scores):
        return False
    if axis.name in axes.FILE_AXES:
        return axis.n_labels > 1 and all(map(is_metric, axis.labels))
    has_measure = axis.number > 0 and any(map(names.is_measure, axis.labels))
    return has_measure and names.are_metrics(axis.labels)


def _follow_rows(reading: Reading) -> None:
    """Follow `rows=`. Without it, a name such as "agent" may say that the rows are models."""
    roles, rows, unit = reading.roles, reading.options.rows, reading.unit
    if rows == f"{unit}s" and "model" not in reading.stated:
        roles[unit] = roles[unit] or roles["model"]
        roles["model"], reading.stated["model"] = [], []
    elif rows == "models" and not roles["model"]:
        labels = model_candidates(reading) or roles["dataset"] or reading.spare or reading.keys
        roles["model"] = labels[:1] or [reading.scores.pop(0)]
        roles["dataset"] = [key for key in roles["dataset"] if key not in roles["model"]]
    elif not roles["model"] and "model" not in reading.stated:
        loose = {key: names.loose_role(key.name) for key in reading.spare if key.is_text}
        models = [key for key in loose if loose[key] == "model"]
        has_others = any(roles[r] or r in loose.values() for r in ("dataset", "repeat", "fold"))
        if len(models) == 1 and (unit == "item" or not has_others):
            roles["model"] = models
    if unit == "dataset" and roles["model"] and not (roles[unit] or unit in reading.stated):
        add_loose_dataset(reading)


def add_loose_dataset(reading: Reading) -> None:
    """A column such as "game" holds the datasets, if without it rows would recur."""
    keys = reading.row_keys()
    loose = [key for key in reading.spare if names.loose_role(key.name) == "dataset"]
    if loose := [key for key in loose if axes.tells_apart(key, keys)]:
        reading.roles["dataset"] = [max(loose, key=lambda key: axes.n_distinct([*keys, key]))]


def _read_header(reading: Reading) -> None:
    """Find the axes in the header, and give each a role."""
    roles, stated = reading.roles, reading.stated
    if roles["metric"] and "value" not in stated:
        plain = [column for column in reading.scores if names.is_plain_value(column.name)]
        reading.scores = plain or reading.scores
    if roles["metric"] and "metric" not in stated and len(reading.scores) == 1:
        _check_metric_column(reading)
    reading.scores, reading.header = axes.header_axes(reading.table, reading.scores)
    placed = {name: role for role, own in stated.items() for name in own if name in _HEADERS}
    if len(reading.header) == 1 < len(reading.scores) and (not placed or "@header2" in placed):
        _split_header(reading)
    for name, role in placed.items():
        if _HEADERS.index(name) >= len(reading.header):
            raise InputError(f"{reading.table.source} has no {name}, which `columns=` names.")
        roles[role].insert(stated[role].index(name), reading.header[_HEADERS.index(name)])

    def free() -> list[Column]:
        return [axis for axis in reading.header if not any(axis in own for own in roles.values())]

    _name_roles(reading, free())
    if (rest := free()) and (last := _header_role(reading, axes.joined_key(rest)[1].tolist())):
        roles[last] += rest
    if reading.across("metric") and not {"value", "metric"} & stated.keys():
        _order_metrics(reading)


def _check_metric_column(reading: Reading) -> None:
    """A column of metrics may be about other numbers than scores with a name of their own.

    AutoGluon writes "roc_auc" beside "metric_error", which holds one minus the AUC.
    """
    (axis,), (scores,) = reading.roles["metric"], reading.scores
    if not (scores.values > 0).any():  # A negated loss may keep its name.
        return
    wanted = names.as_spelled(reading.options.metric or "", axis.labels)
    others = [c.name for c in reading.table.columns if c is not scores and c.n_numbers]
    has_rival = any(
        names.is_measure(name) and not is_cost(name) and metrics_in(name) != metrics_in(scores.name)
        for name in others
    )
    # A row for each of rouge1 and rouge2 may well have columns for precision and recall.
    strictly = has_rival and not axes.tells_apart(axis, reading.row_keys(but="metric"))
    for label in [wanted] if wanted and wanted in axis.labels else axis.labels[:200]:
        if names.contradicts(scores.name, label, strictly=strictly):
            raise ChoiceError(
                f"{reading.table.source}: column {axis.title} says that the scores are {label!r}, "
                f"but their own column is named {scores.title}. Leave {axis.title} out, or "
                "confirm it.",
                [{"columns": {"metric": []}}, {"columns": {"metric": axis.keyword}}],
            )


def _split_header(reading: Reading) -> None:
    """Make a header of one row an axis for each part of its names."""
    roles, unit, labels = reading.roles, reading.unit, reading.header[0].labels.tolist()
    if reading.options.metric in labels:
        return
    spare = axes.distinct_axes(key for key in reading.spare if key.is_text)
    n_keys = len(spare) + bool(roles["model"]) + bool(roles[unit])
    if n_keys > 1 and labels in ([str(n + s) for n in range(len(labels))] for s in (0, 1)):
        reading.header = [replace(reading.header[0], path=("repeat",))]
        return
    numbered = {at: cut for at, cut in enumerate(map(names.numbered_parts, labels)) if cut[1]}
    if len(numbered) > 1 and not any(rest for rest, _ in numbered.values()):
        # Systems may be called run1 and run2, if nothing else can be the model.
        has_folds = any("fold" in numbers for _, numbers in numbered.values())
        if not (has_folds or unit == "item" or roles["model"] or spare):
            return
        reading.keep_scores(list(numbered))
    name, reading.header = reading.header[0].name, axes.with_numbered_parts(reading.header[0])
    is_long = roles["model"] and (roles[unit] or unit == "item" or _has_splits(reading))
    if reading.header[0].name == name and not is_long and not roles["metric"]:
        _split_metrics(reading)


def _split_metrics(reading: Reading) -> None:
    """Give the metrics in names such as svm_acc an axis of their own."""
    whole, is_stated = reading.header[0], "value" in reading.stated
    if not (grid := names.joined_names(whole.labels.tolist(), reading.options.metric)):
        return
    metrics = {metric for _, metric in grid.values()}
    others = [label for label in whole.labels if label not in grid]
    if len(metrics) == 1 and (reading.unit == "dataset" or is_stated):
        # The names stay whole, so the other columns are checked like any others.
        if all(map(names.is_description, others)):
            reading.header.insert(1, axes.header_axis("metric", [*metrics] * len(whole.cells)))
        return
    if is_stated and others:
        return
    if odd := [s for s in others if not (names.is_description(s) or names.is_setting(s))]:
        role = "dataset" if reading.roles["model"] else "model"
        raise ChoiceError(
            f"{reading.table.source}: the names of the columns end or start with a metric, but "
            f"not {listed(map(repr, odd))}.",
            [{"drop": odd}, {"columns": {role: "@header"}}],
        )
    kept = [at for at, label in enumerate(whole.cells) if label in grid]
    reading.keep_scores(sorted(kept, key=lambda at: grid[whole.cells[at]][1] == UNNAMED_METRIC))
    subjects, own = zip(*map(grid.__getitem__, reading.header[0].cells), strict=True)
    reading.header[:1] = axes.header_axis("", subjects), axes.header_axis("metric", own)


def _has_splits(reading: Reading) -> bool:
    """Whether a row is one fold or run, which has several metrics more often than datasets."""
    return bool(reading.down("fold") or reading.down("repeat")) and reading.options.rows != "models"


def _header_role(reading: Reading, labels: Sequence[str]) -> str | None:
    """The role of the header's axes that no name has settled; None for one column of values."""
    roles, unit = reading.roles, reading.unit
    are_plain = all(map(names.is_plain_value, labels))
    if roles["metric"] and len(labels) == 1 and (roles["model"] or are_plain):
        return None
    if not roles["metric"] and _holds_metrics(reading, labels):
        return "metric"
    if not roles["model"]:
        return "model"
    if not roles[unit] and not are_plain and not any(map(names.is_split_score, labels)):
        return unit
    likely = [column for column in reading.scores if not is_cost(column.name)] or reading.scores
    raise ChoiceError(
        f"{reading.table.source}: any of {column_list(reading.scores)} could hold the scores.",
        [{"columns": {"value": column.name}} for column in likely],
    )


def _holds_metrics(reading: Reading, labels: Sequence[str]) -> bool:
    """Whether the header names metrics: by its labels, or because the rows have the other keys."""
    roles, unit, wanted = reading.roles, reading.unit, reading.options.metric
    if not roles["model"]:
        spare = [key for key in reading.spare if key.is_text]
        # The rows of one item may be those of several models.
        is_repeated = unit == "item" and not all(key.is_unique for key in spare)
        is_long = len(labels) == 1 and (len(spare) + bool(roles[unit]) > 1 or is_repeated)
        return "model" not in reading.stated and (is_long or names.are_metrics(labels, wanted))
    if roles[unit] or len(labels) == 1 or all(s.startswith("metrics.") for s in labels):
        return True
    if reading.options.rows == "models":
        return names.are_metrics(labels, wanted)
    is_per_split = _has_splits(reading) and any(map(metrics_in, labels))
    is_long = is_per_split or unit == "item" or "value" in reading.stated
    return is_long or names.are_metrics(labels, wanted, leniently=True)


def _order_metrics(reading: Reading) -> None:
    """Put the default metric first, and leave out settings and other columns with flaws."""
    codes, metrics = axes.joined_key(reading.roles["metric"])
    labels, scores = metrics[codes.ravel()].tolist(), reading.scores
    wanted = names.as_spelled(reading.options.metric or "", labels)
    order = sorted(range(len(labels)), key=lambda at: names.metric_priority(labels[at]))
    kept = [at for at in order if labels[at] == wanted or not names.is_setting(labels[at])] or order
    main = wanted or labels[kept[0]]
    is_sound = [not c.n_words and c.n_numbers and not np.isinf(c.values).any() for c in scores]
    usable = [at for at in kept if labels[at] and (is_sound[at] or labels[at] == main)]
    reading.keep_scores(usable or kept[:1])


def model_candidates(reading: Reading) -> list[Column]:
    """The spare axes that could name the models: only the likeliest, if some are likelier."""
    spare = axes.distinct_axes(
        key
        for key in (*(k for k in reading.spare if k.is_text and k.number), *reading.file_axes())
        if not names.is_description(key.name, wholly=True) and not data_parts(key)
        if names.loose_role(key.name) != "dataset"
    )
    named = [key for key in spare if names.loose_role(key.name) == "model"]
    if not named and not reading.file_axes():  # In a file for each model, "name" is the dataset's.
        named = [key for key in spare if key.name.lower() == "name"]
    labelled = [key for key in spare if names.share_of_models(key.labels)]
    is_clear = len(labelled) == 1 and names.share_of_models(labelled[0].labels) >= 0.5
    # The folder above bert may be a dataset, or a size that belongs to the model's name.
    is_clear = is_clear and labelled[0].name not in axes.FOLDER_LEVELS
    return named or (labelled if is_clear else spare)


def choose_model(reading: Reading, candidates: Sequence[Column]) -> None:
    """Take the only axis that can be the model, or ask."""
    files = [key for key in reading.keys if key.name in axes.FILE_AXES]
    if len(candidates) > 1:
        if any(key.name in axes.FOLDER_LEVELS for key in candidates):
            whole = [key for key in files if key.name == "@folder" and key not in candidates]
            candidates = [*candidates, *whole]
        raise ChoiceError(
            f"{reading.table.source}: no column has a usual name for the model. It could be "
            f"{listed((key.title for key in candidates), last='or')}.",
            [reading.offer(model=[key]) for key in candidates],
        )
    if files and not candidates and not reading.roles["model"]:
        # Nothing else can be the model, so run1.csv and run2.csv are not the runs of one.
        for own in (reading.keys, *reading.roles.values()):
            own[:] = [key for key in own if key.number or key.in_header or key in files]
        candidates = [max(files, key=lambda key: key.n_labels)]
    reading.roles["model"] = list(candidates) or reading.roles["model"]


def last_stage(key: Column) -> Keywords:
    """The offer to keep the last epoch or step of each run."""
    last = key.labels[-1] if key.is_text else key.texts[np.nanargmax(key.values)]
    return {"where": {key.keyword: last}}


def further_keys(reading: Reading, extra: Sequence[Column], roles: Sequence[str]) -> Iterator[Any]:
    """Offers for axes that tell rows apart and have no role: a role each, or one label only."""
    if key := next(filter(data_parts, extra), None):
        yield from ({"where": {key.keyword: label}} for label in data_parts(key))
        return
    if stages := [key for key in extra if names.is_stage(key.name) and not key.is_text]:
        yield last_stage(stages[0])
        roles = [role for role in roles if role != "dataset"]
    models = reading.down("model")
    # An axis can pair the models only if they share its labels.
    fitting = [[r for r in roles if r == "model" or axes.is_crossed(key, models)] for key in extra]
    for chosen in product(*fitting):
        if len(extra) < 3 or len(set(chosen)) == 1:
            pairs = list(zip(extra, chosen, strict=True))
            yield reading.offer(**{role: [key for key, r in pairs if r == role] for role in chosen})
    if reading.across("model") and len(extra) == 1:
        yield {"columns": {"model": extra[0].keyword}}
    if len(extra) == 1 and extra[0].number and extra[0].n_labels <= 3:
        yield from ({"where": {extra[0].keyword: label}} for label in extra[0].labels)
