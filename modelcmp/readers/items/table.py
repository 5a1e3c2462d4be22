"""Lays out a table of scores per item, be it wide, long or one model's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from modelcmp.errors import InputError
from modelcmp.readers.dependence import is_time, runs_one_way
from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.values import holds_text
from modelcmp.readers.items import columns, keys
from modelcmp.readers.items.found import Found, ModelItems, Request, spelled_choice
from modelcmp.readers.layouts.dropping import without_named
from modelcmp.readers.layouts.names import is_id, is_plain_value
from modelcmp.readers.layouts.spellings import spelling_notes
from modelcmp.readers.layouts.summaries import without_summary_data
from modelcmp.readers.tidy import UNNAMED_METRIC
from modelcmp.wording import counted, listed


@dataclass(frozen=True)
class _Scores:
    """The metric, and the columns of each model; under "" if the header does not name it."""

    metric: str
    columns: Mapping[str, Sequence[int]]
    phrase: str


def table_items(table: Cells, request: Request, name: str, *, is_one_model: bool) -> Found:
    """The models in a table. `name` is for a model that the table does not name."""
    table = without_summary_data(without_named(table, request.drop))
    metrics = keys.column_with_role(table, "metric", range(len(table.names)))
    metric = None
    if metrics is not None and not request.wants_counts:
        texts = table.texts(metrics)
        offered = list(pd.unique(texts))
        metric = columns.choose_metric(offered, request.metric, table.source)
        if others := [repr(other) for other in offered if other != metric]:
            table = table.keeping(texts == metric, f"the rows of {listed(others, 4)}")
        table = table.without([metrics])
    layout = _Layout(table, request, is_one_model, metric)
    return Found(list(layout.models(name)), tuple(layout.notes()), tuple(layout.cautions()))


@dataclass(frozen=True)
class _Layout:
    table: Cells
    request: Request
    is_one_model: bool
    # The metric, if a column of the table named it.
    metric: str | None

    def column(self, keyword: str, name: str) -> int:
        header = [name for name in self.table.names if name]
        return list(self.table.names).index(spelled_choice(keyword, name, header))

    @cached_property
    def about(self) -> dict[str, int]:
        return {key: self.column(key, name) for key, name in self.request.named_columns.items()}

    @cached_property
    def stated_ids(self) -> list[int]:
        return [self.column("item", name) for name in self.request.item]

    @cached_property
    def free(self) -> list[int]:
        """The columns to which no keyword gave a part."""
        taken = {*self.about.values(), *self.stated_ids}
        scores = {name.casefold() for name in (*self.request.models, self.request.metric) if name}
        every = enumerate(self.table.names)
        return [c for c, name in every if c not in taken and name.casefold() not in scores]

    @cached_property
    def model(self) -> int | None:
        return keys.column_with_role(self.table, "model", self.free)

    @cached_property
    def ids(self) -> list[int]:
        table, models = self.table, [] if self.model is None else [self.model]
        labels = [column for key, column in self.about.items() if key != "sample_weight"]
        ids = self.stated_ids or keys.find_ids(
            table, [column for column in self.free if column != self.model], self.model
        )
        if not ids and (models or self.is_one_model):
            ids = [column for column in labels if keys.is_key(table, column)][:1]
        elif not ids:
            times = {column: keys.times_in(table, column) for column in self.free}
            ids = [
                c for c, t in times.items() if t is not None and t.is_unique and runs_one_way(t)
            ][:1]
        for column in labels if ids else ():
            if keys.tells_apart(table, column, [*models, *ids]):
                ids = [column, *ids]
        return ids

    @property
    def numbering(self) -> list[int]:
        """Stands in for ids: another model's table may have the same numbers in another order."""
        return keys.row_numbers(self.table) if self.is_one_model and self.model is None else []

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that may hold scores."""
        table, taken = self.table, {*self.about.values(), *self.ids, self.model}
        found = [
            column
            for column in range(table.n_index, len(table.names))
            if column not in taken
            and table.names[column]
            and columns.holds_values(table, column)
            and not (column in self.free and keys.is_key(table, column))
        ]
        if not found:
            raise InputError(
                f"{table.source} has no column of scores. Give a number, or true or false, for "
                "each item. For predictions and a truth, use compare_predictions, or 'modelcmp "
                "predictions'."
            )
        return found

    @cached_property
    def scores(self) -> _Scores:
        table, request, numeric = self.table, self.request, self.numeric
        if request.wants_counts:
            return _Scores(UNNAMED_METRIC, {"": numeric}, f"counts in {self.titles(numeric)}")
        header = [table.names[column] for column in numeric]
        wanted = None if self.metric else request.metric
        may_be_wide = self.model is None and not self.is_one_model and wanted not in header
        if may_be_wide and (wide := self._wide(wanted)):
            return wide
        if len(self.samples) > 1 and wanted not in header:
            name = request.metric or self.metric or UNNAMED_METRIC
            phrase = f"one model's samples in {self.titles(self.samples, 3)}"
            return _Scores(name, {"": self.samples}, phrase)
        if self.model is not None and not keys.is_recurring(table, self.model):
            raise InputError(
                f"{table.source} has one row for each model. Give it a row for each item and a "
                "column for each model; for a score per dataset, use rank."
            )
        name = columns.choose_metric(header, wanted, table.source)
        column = numeric[header.index(name)]
        if wanted is None and (is_plain_value(name) or not columns.is_metric_name(name)):
            columns.check_no_truth(table, numeric, [column])
        metric = columns.metric_title(self.metric or name, request.metric)
        return _Scores(metric, {"": [column]}, f"the scores in {name!r}")

    @cached_property
    def samples(self) -> list[int]:
        return [c for c in self.numeric if columns.is_numbered_sample(self.table.names[c])]

    def _wide(self, wanted: str | None) -> _Scores | None:
        """The models in the header, unless it names one model's metrics or samples."""
        table, numeric, metric = self.table, self.numeric, self.metric or UNNAMED_METRIC
        if self.request.models:
            chosen = [self.column("models", name) for name in self.request.models]
        elif wanted and len(named := columns.named_after(table, numeric, wanted)) > 1:
            return self._in_columns(wanted, named)
        elif offered := columns.by_metric(table, numeric):
            name = columns.choose_metric(list(offered), wanted, table.source)
            if name != UNNAMED_METRIC:
                return self._in_columns(name, offered[name])
            chosen = columns.without_strays(table, list(offered[name].values()))
        elif len(self.samples) > 1 or columns.is_one_model(table, numeric):
            return None
        else:
            chosen = columns.without_strays(table, numeric)
        if not self.request.models:
            columns.check_no_truth(table, numeric, chosen)
        return self._in_columns(metric, {table.names[column]: column for column in chosen})

    def _in_columns(self, metric: str, chosen: Mapping[str, int]) -> _Scores:
        return _Scores(
            columns.metric_title(metric, self.request.metric),
            {model: [column] for model, column in chosen.items()},
            f"the models in {self.titles(list(chosen.values()), 4)}",
        )

    @property
    def used(self) -> list[int]:
        return [column for own in self.scores.columns.values() for column in own]

    @cached_property
    def unused(self) -> list[int]:
        taken = {*self.used, *self.ids, *self.about.values(), self.model}
        return [c for c, name in enumerate(self.table.names) if name and c not in taken]

    def titles(self, chosen: Sequence[int], most: int = 8) -> str:
        def title(column: int) -> str:
            if self.table.names[column]:
                return self.table.title(column)
            return "the index" if column < self.table.n_index else f"column {column + 1}"

        return listed(dict.fromkeys(map(title, chosen)), most)

    def models(self, own_name: str) -> Iterator[ModelItems]:
        table, scores = self.table, self.scores
        values = columns.values_in(table, self.used)
        self._check_samples_have_ids()
        if self.request.is_series:
            self._check_time_order()
        levels = [keys.labels_in(table, column) for column in self.ids or self.numbering]
        ids = pd.MultiIndex.from_arrays(levels) if levels[1:] else next(iter(levels), None)
        about = {key: self._described(key, column) for key, column in self.about.items()}
        counts = tuple(table.names[c] for c in self.used) if self.request.wants_counts else ()
        for label, rows in self._rows_by_model():
            for name, own in scores.columns.items():
                yield ModelItems(
                    name=name or label or own_name,
                    ids=ids if ids is None or not label else ids[rows],
                    values=np.column_stack([values[column][rows] for column in own]),
                    metric=scores.metric,
                    counts=counts,
                    about={key: labels[rows] for key, labels in about.items()},
                )

    def _check_samples_have_ids(self) -> None:
        table = self.table
        for column in () if self.ids or "groups" in self.request.about else self.free:
            is_sample = keys.is_sample_name(table.names[column])
            if (
                is_sample
                and keys.is_recurring(table, column)
                and keys.tells_apart(table, column, [])
            ):
                raise InputError(
                    f"{table.source}, column {table.title(column)} numbers repeated samples, but "
                    "no column was found to say of which item. Name it with `item=`; if each row "
                    f'is another item, pass `drop="{table.names[column]}"`.'
                )

    def _check_time_order(self) -> None:
        """Unless the ids are times, the rows' order counts, so it must agree with their dates."""
        table = self.table
        if any(keys.times_in(table, column) is not None for column in self.ids):
            return
        unused = {table.names[column]: pd.Series(table.columns[column]) for column in self.unused}
        dates = {name: cells for name, cells in unused.items() if is_time(cells)}
        parts = [rows for _, rows in self._rows_by_model()]
        if dates and not any(all(runs_one_way(t[at]) for at in parts) for t in dates.values()):
            name = next(iter(dates))
            raise InputError(
                f"{table.source}: the rows are said to be in time order, but column {name!r} is "
                f'not sorted. Sort by it, or keep the order with `drop="{name}"`.'
            )

    def _described(self, keyword: str, column: int) -> np.ndarray:
        labels = keys.labels_in(self.table, column).to_numpy()
        is_weight = keyword == "sample_weight"
        return columns.values_in(self.table, [column])[column] if is_weight else labels

    def _rows_by_model(self) -> Iterator[tuple[str, np.ndarray | slice]]:
        if self.model is None:
            yield "", slice(None)
            return
        codes, names = pd.factorize(keys.labels_in(self.table, self.model))
        rows = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        yield from zip(map(str, names), rows, strict=True)

    def notes(self) -> Iterator[str]:
        table, models = self.table, [] if self.model is None else [self.model]
        pairing = ", paired by row number" if self.numbering else ", paired by their order"
        by_order = pairing * bool(models or self.is_one_model)
        parts = [
            f"the items in {self.titles(self.ids)}"
            if self.ids
            else f"an item in each row{by_order}",
            *(f"the models in {table.title(column)}" for column in models),
            self.scores.phrase,
        ]
        unused = self.unused
        left_out = [f"column {self.titles(unused)}"] * bool(unused) + list(table.left_out)
        note = f"Read with {'; '.join(parts)}."
        if left_out:
            keyword = "metric" if "" in self.scores.columns else "models"
            has_choice = {*unused} & {*self.numeric} and not self.request.wants_counts
            note += f" Left out: {'; '.join(left_out)}"
            note += f"; `{keyword}=` chooses others." if has_choice else "."
        yield note
        yield from table.notes
        for column in models:
            yield from spelling_notes(pd.unique(table.texts(column)), "models")

    def cautions(self) -> Iterator[str]:
        """Ids that a stated `item=` passed over, or labels that recur where there are no ids."""
        table, models = self.table, [] if self.model is None else [self.model]
        for column in () if "groups" in self.request.about else self.unused:
            name = table.names[column]
            if self.ids:
                is_label = bool(self.stated_ids) and is_id(name)
                is_label = is_label and not keys.tells_apart(table, column, self.ids)
                recurs = is_label and any(keys.tells_apart(table, c, [column]) for c in self.ids)
            else:
                is_label = holds_text(table, column) and not columns.holds_values(table, column)
                recurs = is_label and keys.is_recurring(table, column, *models)
            if recurs and (n_values := len(pd.unique(table.columns[column]))) > 1:
                yield (
                    f"Column {name!r} has only {counted(n_values, 'value')}. If rows that share "
                    f'one are alike, p-values are too small: pass `groups="{name}"`'
                    + (
                        "."
                        if self.ids
                        else f', or `item="{name}"` if they are samples of one item.'
                    )
                )
                return
