"""What would let a model know its test rows: ids, row numbers, duplicate rows, and dates."""

import re
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from modelcmp.columns import (
    as_times,
    holds_dates,
    is_id,
    is_item,
    is_task,
    is_time,
    is_time_name,
    time_order,
)
from modelcmp.direction import words_of
from modelcmp.errors import InputError, Note
from modelcmp.metrics.task import is_amount
from modelcmp.splits.plan import lists_its_rows, plan_splits
from modelcmp.splits.rows import cell_codes, holds_containers, is_indexed, row_codes
from modelcmp.splits.splitter import Split
from modelcmp.splits.units import Indices
from modelcmp.wording import counted, listed, named_list

# An id with fewer values may as well be a category.
_MANY_IDS = 10
# Fewer distinct values than this may be a sequence, or all differ, by chance.
_MANY_VALUES = 20
# Repeats of fewer rows than this are put down to chance, and at most this many are examined.
_FEWEST_REPEATED, _MOST_EXAMINED = 3, 100
# Groups are not joined into one that holds more than this share of the rows.
_LARGEST_JOINED = 0.1
_SAMPLED_ROWS = 1000
_IF_INDEPENDENT = "If the rows are independent, pass `groups=False`."
_IF_MEASURED = "To keep a measurement, rescale it so that its values are not whole numbers."

# Text under one of these names is what the model reads, though it also groups the rows.
_CONTENT = "question|item|example|sample|prompt|query|sentence|doc|instance|case|utterance|image"
_INDIVIDUAL = (
    "patient|subject|participant|respondent|person|individual|speaker|writer|author|annotator"
    "|rater|user|customer|client|visitor|member|account|household|student|employee|player|driver"
    "|donor|mouse|rat"
)
# Besides the names of times, those of quantities that a table may list in steps of one.
_VARIABLES = {"t", "trend", "period", "quarter", "hour", "age", "dose", "size", "depth", "rank"}
# Before "id", these name a category, as in payment_type_id.
_CATEGORIES = {"type", "kind", "category", "status", "gender", "sex"}
_NUMBER = "(no|nr|nbr|num|number|code)"
# Headings of row numbers, as words: "#", "Sl. No", "pupil_nr", and what R and pandas write.
_COUNTER = re.compile(
    rf"(.* )?(no|nr|nbr)|(s|sl|sr|serial|seq|record|obs|observation|line|row)? ?{_NUMBER}?"
    r"|s n|row ?names?|(index )?level 0|1"
)
# What is observed repeatedly, or any word with "id" attached: user, customer_no, movieid.
_UNIT = re.compile(rf"({_CONTENT}|{_INDIVIDUAL})({_NUMBER}|name|key|hash|index|row)?|\w+id")
_ENDS_IN_ID_BY_CHANCE = re.compile(
    r"\w*(paid|caid|acid|valid|lipid|fluid|liquid|solid|humid|rapid|grid|brid|covid|roid|wid)"
    r"|(min|max|open)?bid|mid|kid|aid"
)


@dataclass
class Identifiers:
    """The columns that identify rows, and the groups that a repeated id makes."""

    # Labels of a DataFrame's columns, or positions of an array's.
    columns: list[Any]
    groups: pd.Series | None
    notes: list[Note]
    # Each row's time, if the splits are listed and test only the future.
    times: pd.Index | None

    def removed_from(self, X: Any) -> Any:
        if not self.columns:
            return X
        if isinstance(X, np.ndarray):
            return np.delete(X, self.columns, axis=1)
        return X.drop(self.columns) if _is_foreign_frame(X) else X.drop(columns=self.columns)

    def constant_in(self, X: Any) -> Any:
        """X with these columns made constant, for a model that picks columns by name or place."""
        if isinstance(X, np.ndarray):
            return np.where(np.isin(np.arange(X.shape[1]), self.columns), 0, X)
        if _is_foreign_frame(X):
            frame = nw.from_native(X, eager_only=True)
            return frame.with_columns(
                *frame[[0] * len(frame), self.columns].iter_columns()
            ).to_native()
        X = X.copy()
        for name in self.columns:
            X[name] = X[name].iloc[0]
        return X


def _is_foreign_frame(X: Any) -> bool:
    if nw.dependencies.is_pyarrow_table(X):
        return len(set(X.column_names)) == X.num_columns
    return nw.dependencies.is_polars_dataframe(X)


def _inspected(X: Any) -> Any:
    """X, with a frame of polars or pyarrow copied into pandas. The models get the original."""
    if not _is_foreign_frame(X):
        return X
    columns = nw.from_native(X, eager_only=True).iter_columns()
    return pd.DataFrame({column.name: _cells(column) for column in columns})


def _cells(column: Any) -> Any:
    is_plain = not column.dtype.is_nested() and column.dtype not in (nw.Int128, nw.UInt128)
    return column.to_numpy() if is_plain else pd.Series(column.to_list(), dtype=object)


def find_identifiers(X: Any, y: Any, groups: Any, cv: Any = None) -> Identifiers:
    """`groups` are the user's: labels, None to find them, or False if there are none.

    If `cv` lists its rows and tests only the future, an id on both sides of a split names the
    series that are being forecast, and stays a feature.
    """
    X = _inspected(X)
    named = [ids for ids in _columns(X) if _is_id_column(ids) and _is_repeated(ids, y)]
    unnamed = _subject_labels(X, y)
    # Beside a named id, numbers are rather an attribute of the subject, such as a weight.
    codes = [ids for ids in unnamed if _is_code(ids) and not (named and _is_whole(ids))]
    repeated = [*named, *codes]
    forecast, found, notes = _find_forecast(cv, X, y), None, []
    if groups is None:
        levels = [ids for ids in _index_levels(X, y) if _is_id_level(ids) and _is_repeated(ids, y)]
        candidates = [*levels, *named] or repeated[:1] or _repeated_index(X, y) or unnamed[:1]
        if not lists_its_rows(cv):  # Listed splits have already chosen the level.
            candidates += _coarser_labels(unnamed, candidates)[:1]
        for split in forecast.splits if forecast else ():
            candidates = [ids for ids in candidates if not _is_on_both_sides(ids, split)]
        groups = found = _coarsest(candidates)
    if found is not None:
        statement = (
            f"The values of {_place(found)} repeat, so they are used as groups "
            f"({counted(found.nunique(), 'group')})."
        )
        notes.append(Note(statement, _IF_INDEPENDENT))
    columns = _row_numbers(X, y)
    _refuse_possible_measurements(X, y, columns)
    remedy = "" if all(map(_names_an_id, columns)) else _IF_MEASURED
    if groups is not None and groups is not False:
        ids = [each.name for each in repeated if _lies_within(each, groups) and not _is_text(each)]
        columns += [name for name in ids if name not in columns]
    if columns:
        names = named_list("column", map(repr, columns))
        if len(columns) == X.shape[1]:
            raise InputError(f"X holds nothing but ids: {names}. Add features. {_IF_INDEPENDENT}")
        statement = f"Left out of the features, as an id or row number: {names}."
        notes.append(Note(statement, remedy))
    return Identifiers(columns, found, notes, forecast.times if forecast else None)


def _columns(X: Any) -> list[pd.Series]:
    """Those of a DataFrame that could hold ids or dates."""
    X = _inspected(X)
    columns = X.items() if isinstance(X, pd.DataFrame) else []
    return [column for _, column in columns if not holds_containers(column)]


def _index_levels(X: Any, y: Any) -> list[pd.Series]:
    index = next((data.index for data in (X, y) if is_indexed(data)), None)
    if index is None:
        return []
    return [pd.Series(index.get_level_values(level)) for level in range(index.nlevels)]


def _place(column: pd.Series) -> str:
    return "the index" if column.name is None else repr(column.name)


def _is_whole(column: pd.Series) -> bool:
    with np.errstate(invalid="ignore"):  # for infinite values
        return column.dtype.kind in "iuf" and not (column.dropna().to_numpy(float) % 1).any()


def _lies_within(finer: Any, coarser: Any) -> bool:
    """Whether the rows that share a label of the first also share one of the second."""
    codes = [row_codes(labels) for labels in (finer, coarser)]
    return bool(row_codes(np.column_stack(codes)).max() == codes[0].max())


def _is_on_both_sides(ids: pd.Series, split: Split) -> bool:
    return bool(ids.iloc[split.test].isin(ids.iloc[split.train]).any())


def _names_an_id(name: object) -> bool:
    """patient_id and "Unnamed: 0", as pandas calls a saved index, do; uv_index does not."""
    words = words_of(str(name))
    if words[-1:] in (["index"], ["row"]) and len(words) > 1:
        return words[-2] == "row" or is_item(" ".join(words[:-1]))
    return is_id(name) or words == ["unnamed", "0"]


def _names_a_unit(column: pd.Series) -> bool:
    """Numbers under a longer name, such as num_images, are counts. Text with gaps is no id."""
    words = words_of(str(column.name))
    if not words or _ENDS_IN_ID_BY_CHANCE.fullmatch(words[-1]):
        return False
    if words[0] == "id" and words[-1].isalpha():  # id_student, but not id_01
        return True
    if column.dtype.kind in "iuf" or words[-1].endswith("id"):
        return bool(_UNIT.fullmatch("".join(words)))
    return not column.hasnans and any(_UNIT.fullmatch("".join(words[-n:])) for n in (1, 2))


def _is_id_level(ids: pd.Series) -> bool:
    return is_item(ids.name) or _names_a_unit(ids)


def _is_id_column(ids: pd.Series) -> bool:
    """Stricter than for an index: uv_index, new_cases and a customer's segment are features."""
    return _names_an_id(ids.name) or (_names_a_unit(ids) and ids.nunique() >= _MANY_IDS)


def _is_repeated(ids: pd.Series, y: Any) -> bool:
    """Whether the values repeat, and are not tasks, categories, measurements or the classes."""
    is_category = not _CATEGORIES.isdisjoint(words_of(str(ids.name))[-2:])
    if is_task(ids.name) or is_category or (ids.dtype.kind == "f" and not _is_whole(ids)):
        return False
    is_few = np.ndim(y) == 1 and ids.nunique() <= _MANY_IDS
    is_target = is_few and _lies_within(ids, y) and _lies_within(y, ids)
    return 1 < ids.nunique() < ids.count() and not is_target


def _subject_labels(X: Any, y: Any) -> list[pd.Series]:
    """The columns that only their values show to label subjects, such as cow or device."""
    found = [ids for ids in _columns(X) if not _is_id_column(ids) and _is_laid_out_as_subjects(ids)]
    found = [ids for ids in found if not is_time(ids) and _is_repeated(ids, y)]
    if not found:
        return []
    features = X.select_dtypes(["number", "bool"]).iloc[:, :_MOST_EXAMINED].astype(float)
    return [ids for ids in found if _labels_subjects(ids, features)]


def _labels_subjects(ids: pd.Series, features: pd.DataFrame) -> bool:
    """Whether the rows of each label resemble each other, and the label says nothing about them.

    With a dose or an age, on the contrary, the rows of neighbouring values are alike too.
    """
    codes, labels = pd.factorize(ids)
    numbers = _serial_numbers(labels)
    ranks = np.argsort(np.argsort(list(map(str, labels)) if numbers is None else numbers))
    is_examined = (codes >= 0) & (codes < _SAMPLED_ROWS)
    others = features[is_examined].drop(columns=ids.name, errors="ignore")
    by_subject = others.groupby(ranks[codes[is_examined]])
    means = by_subject.mean()
    is_alike_within = by_subject.var().mean() < others.var() / 2
    # Successive differences of independent values have twice their variance.
    is_unordered = (means.diff() ** 2).mean() > means.var()
    return bool((is_alike_within & is_unordered).mean() >= 0.25)


def _is_laid_out_as_subjects(ids: pd.Series) -> bool:
    """Whether there are many labels, which are hashes or have adjacent or equally many rows."""
    is_noun = re.fullmatch(rf"\w+( ({_NUMBER}|tag|key))?", " ".join(words_of(str(ids.name))))
    # Numbers under a longer name, such as num_rooms, are counts.
    if ids.dtype.kind not in "OU" and not (is_noun and _is_whole(ids)):
        return False
    codes, labels = pd.factorize(ids)
    counts = np.bincount(codes[codes >= 0])
    if len(counts) < _MANY_VALUES or counts.mean() < 2:
        return False
    is_adjacent = np.count_nonzero(np.diff(codes)) == len(counts) - 1
    if ids.hasnans or not (is_adjacent or np.ptp(counts) == 0):
        return _are_hashes(labels)
    # A category has more rows for each label than it has labels.
    return len(counts) >= counts.mean() or _is_code(ids)


def _is_code(ids: pd.Series) -> bool:
    """Whether the labels are hashes or serial numbers, and so, unlike a country, no feature."""
    labels = pd.factorize(ids)[1]
    if (numbers := _serial_numbers(labels)) is None:
        return _are_hashes(labels)
    return bool(np.ptp(numbers) < 2 * len(labels))


def _are_hashes(labels: pd.Index) -> bool:
    some = labels[:_SAMPLED_ROWS]
    return all(isinstance(text, str) and re.fullmatch("[0-9a-fA-F-]{8,}", text) for text in some)


def _serial_numbers(labels: pd.Index) -> NDArray[np.float64] | None:
    """Numbers as they are, or those in codes such as "cow7" and "cow12"."""
    if labels.dtype.kind in "iuf":
        return labels.to_numpy(float)
    matches = [re.fullmatch(r"(\D*)([0-9]{1,15})", str(label)) for label in labels]
    codes = list(filter(None, matches))
    if len(codes) < len(labels) or len({code[1] for code in codes}) > 1:
        return None
    return np.array([code[2] for code in codes], dtype=float)


def _is_text(ids: pd.Series) -> bool:
    """Whether it is the model's input: a question, an image's path, or an email's subject."""
    name = "".join(words_of(str(ids.name)))
    if ids.dtype.kind in "iuf" or name.endswith("id") or _names_an_id(ids.name):
        return False
    if re.search(_CONTENT, name):
        return True
    return fmean(str(text).count(" ") for text in ids.iloc[:_SAMPLED_ROWS]) >= 2


def _repeated_index(X: Any, y: Any) -> list[pd.Series]:
    """An index of any name, unless it holds times, the classes, or row numbers that restart."""
    levels = _index_levels(X, y)
    if len(levels) != 1 or not _MANY_IDS <= (ids := levels[0]).nunique() < len(ids) or ids.hasnans:
        return []
    is_plain = ids.dtype.kind in "iuf" and (ids.name is None or not _is_whole(ids))
    is_target = np.array_equal(ids.to_numpy(), np.asarray(y))
    return [] if is_plain or is_target or is_time(ids) or is_task(ids.name) else levels


def _coarser_labels(labels: list[pd.Series], ids: list[pd.Series]) -> list[pd.Series]:
    """The labels within which all of the ids are nested, the coarsest first."""
    coarser = [own for own in labels if all(_lies_within(finer, own) for finer in ids)]
    return sorted(coarser, key=pd.Series.nunique)


def _coarsest(candidates: list[pd.Series]) -> pd.Series | None:
    """The id whose groups keep those of the others whole too."""
    candidates = [ids for ids in candidates if ids.nunique() >= _MANY_IDS] or candidates
    if not candidates:
        return None
    coarsest = min(candidates, key=pd.Series.nunique)
    if not all(_lies_within(ids, coarsest) for ids in candidates):
        raise InputError(
            f"The ids {listed(repr(ids.name) for ids in candidates)} are repeated and not nested. "
            f"Pass as `groups=` the one that the models should generalize over. {_IF_INDEPENDENT}"
        )
    if coarsest.hasnans:
        raise InputError(
            f"The id {coarsest.name!r} has repeated values, but some rows have none. Fill it in, "
            f"or give `groups=`. {_IF_INDEPENDENT}"
        )
    return coarsest


def _row_numbers(X: Any, y: Any) -> list[Any]:
    found = _counters_in_sorted_rows(X, y)
    if isinstance(X, pd.DataFrame):
        found = [each.name for each in _columns(X) if _numbers_rows(each) or each.name in found]
        found = [name for name in found if _names_an_id(name) or not _names_a_variable(name)]
    if found and len(found) == X.shape[1]:  # with nothing else to learn from, it is the variable x
        return list(filter(_names_an_id, found))
    return found


def _refuse_possible_measurements(X: Any, y: Any, names: list[Any]) -> None:
    """A row number that predicts an amount leaks it, and a measurement that does must be kept."""
    amounts = np.asarray(y)
    if not names or not is_indexed(X) or amounts.ndim != 1 or not is_amount(amounts):
        return
    ranks = pd.Series(amounts).rank()
    for column in (column for column in _columns(X) if column.name in names):
        is_counter = _COUNTER.fullmatch(" ".join(words_of(str(name := column.name))))
        if is_counter or _names_an_id(name) or _names_a_unit(column) or not _is_whole(column):
            continue
        in_order = ranks.iloc[np.argsort(column.to_numpy(float))]
        if in_order.autocorr() > max(0.1, 3 / np.sqrt(len(ranks))):
            raise InputError(
                f"Column {name!r} holds distinct whole numbers, as row numbers do, and they "
                f"predict the target. If it numbers the rows, leave it out. {_IF_MEASURED}"
            )


def _names_a_variable(name: object) -> bool:
    """A year, a day_of_year or an age may count up row by row, and is a feature all the same."""
    return any(is_time_name(word) or word in _VARIABLES for word in words_of(str(name)))


def _numbers_rows(column: pd.Series) -> bool:
    """A unique id, or unique whole numbers that leave few gaps, as 1 to n do in any order."""
    if (is_named := _names_an_id(column.name)) and column.dtype.kind != "f":
        return bool(column.is_unique)
    if len(column) < _MANY_VALUES or not _is_whole(column) or column.hasnans:
        return False
    is_dense = float(column.max()) - float(column.min()) < 2 * len(column)
    return bool(column.is_unique) and (is_dense or is_named)


def _counters_in_sorted_rows(X: Any, y: Any) -> list[Any]:
    """In rows sorted by class, the columns that count them, even with gaps, restarts or copies."""
    is_table = isinstance(X, pd.DataFrame) or (type(X) is np.ndarray and X.dtype.kind in "iuf")
    if not is_table or X.ndim != 2 or np.ndim(y) != 1 or len(X) < _MANY_VALUES or not X.size:
        return []
    table = pd.DataFrame(X, copy=False)
    distinct = np.unique(row_codes(table.iloc[:, :_MANY_IDS]), return_index=True)[1]
    labels = row_codes(np.asarray(y))[distinct]
    by_chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    is_enough = len(distinct) >= max(_MANY_VALUES, len(table) / 4)
    if not is_enough or np.mean(labels[1:] != labels[:-1]) >= by_chance / 8:
        return []
    return [name for name, column in table.iloc[distinct].items() if _counts_steadily(column)]


def _counts_steadily(column: pd.Series) -> bool:
    if column.hasnans or not _is_whole(column):
        return False
    directions = np.sign(np.diff(column.to_numpy(float)))
    return bool(directions.all() and abs(directions.mean()) > 0.9)


def find_copies(X: Any, y: NDArray[Any], groups: Any = None) -> Indices | None:
    """A number for each distinct row, if rows were duplicated, as oversampling does.

    Given `groups`, only the duplicates that lie in different ones count. A duplicate may have
    been given a new date, id or group, so the rows are first compared without those.
    """
    X = _inspected(X)
    features, targets = cell_codes(X), cell_codes(y)
    is_label = _label_columns(X, features, groups)
    if is_label.any() and not is_label.all():
        content = features[:, ~is_label]
        # Otherwise these are a subject's constant attributes, beside a target that varies.
        if _have_one_target(content, targets):
            copies = _equal_rows(content, targets, groups)
            if copies is not None:
                return copies
    return _equal_rows(features, targets, groups)


def _label_columns(X: Any, features: NDArray[Any], groups: Any) -> NDArray[np.bool_]:
    """Which columns are dates or ids, are sorted, or are constant within each group."""
    is_label = np.zeros(features.shape[1], dtype=bool)
    if getattr(X, "shape", None) != features.shape:
        return is_label
    if isinstance(X, pd.DataFrame):
        is_label[:] = [not holds_containers(each) and _is_label(each) for _, each in X.items()]
    elif isinstance(X, np.ndarray) and X.dtype.kind in "iuf":
        spread = np.asarray(X[:: len(X) // _SAMPLED_ROWS + 1])
        is_label[:] = (spread[1:] >= spread[:-1]).all(axis=0) & (spread[-1] > spread[0])
    if groups is not None:
        codes = row_codes(groups)
        rows = np.argsort(codes, kind="stable")[:_SAMPLED_ROWS]
        first_of_group = rows[np.searchsorted(codes[rows], codes[rows])]
        is_label |= (features[rows] == features[first_of_group]).all(axis=0)
    return is_label


def _is_label(column: pd.Series) -> bool:
    return column.is_monotonic_increasing or is_time(column) or _is_id_column(column)


def _have_one_target(features: NDArray[Any], targets: NDArray[Any]) -> bool:
    """Whether rows with equal features differ in their targets far less often than by chance."""
    rows, labels = row_codes(features), row_codes(targets)
    shuffled = np.random.RandomState(0).permutation(labels)
    n_conflicts, by_chance = (
        row_codes(np.column_stack([rows, each])).max() - rows.max() for each in (labels, shuffled)
    )
    return bool(n_conflicts < by_chance / 10)


def _equal_rows(features: NDArray[Any], targets: NDArray[Any], groups: Any) -> Indices | None:
    by_features = row_codes(features)
    copies = row_codes(np.column_stack([by_features, row_codes(targets)]))
    _, first, counts = np.unique(copies, return_index=True, return_counts=True)
    places = np.arange(len(copies)) if groups is None else row_codes(groups)
    repeated = np.unique(copies[places != places[first[copies]]])
    if len(first) < _MANY_VALUES or len(repeated) < _FEWEST_REPEATED:
        return None
    is_all_repeated = np.gcd.reduce(counts) > 1 and len(repeated) == len(first)
    if not is_all_repeated and _repeat_by_chance(features[first], targets[first], repeated):
        return None
    # To train on a test row's features under the other class alone would bias the scores down.
    return by_features if 2 * (by_features.max() + 1) >= len(first) else copies


def _repeat_by_chance(features: NDArray[Any], targets: NDArray[Any], repeated: Indices) -> bool:
    """Where chance makes rows equal, it also makes rows that differ from them in a few cells."""
    distinct = np.column_stack([features, targets])
    few_cells = np.clip(distinct.shape[1] // 4, 1, 3)
    n_values = np.array([len(pd.unique(column)) for column in distinct.T])
    # A feature whose values coincide less often than whole rows do cannot explain those.
    is_fine = n_values > max(50, 0.75 * len(distinct), len(distinct) - len(repeated))
    is_fine[features.shape[1] :] = False
    # A category changes two indicator columns at once.
    weights = np.select([n_values == 2, is_fine], [0.5, few_cells + 1], 1).astype(np.float32)
    examined = np.random.RandomState(0).permutation(repeated)[:_MOST_EXAMINED]
    n_isolated = sum(
        np.count_nonzero((distinct != distinct[row]) @ weights <= few_cells) == 1
        for row in examined
    )
    return n_isolated < min(_MOST_EXAMINED / 5, len(examined) / 2)


def groups_around_copies(copies: Indices, groups: Any) -> tuple[Indices, NDArray[np.bool_] | None]:
    """Groups that keep each row with its duplicates, and a mask of the rows to leave out.

    Groups that share a row are joined. Where that would chain many of them into one, the row is
    given to one of its groups. Its duplicates from the others are left out, since they would show
    a model the groups that they came from.
    """
    if groups is None:
        return copies, None
    own = row_codes(groups)
    # The first occurrence is taken for the original, unless that gives most rows to one group.
    originals = np.unique(copies, return_index=True)[1]
    if np.bincount(own[originals]).max() > len(originals) / 2:
        shuffled = np.random.RandomState(0).permutation(len(own))
        originals = shuffled[np.unique(copies[shuffled], return_index=True)[1]]
    home = own[originals][copies]
    links = sparse.coo_array((np.ones(len(own)), (own, home)), shape=(own.max() + 1,) * 2)
    joined = connected_components(links, directed=False)[1][own]
    is_small = np.bincount(joined)[joined] <= _LARGEST_JOINED * len(own)
    return row_codes(np.where(is_small, len(own) + joined, home)), ~is_small & (home != own)


def note_on_copies(copies: Indices, *, across_groups: bool) -> Note:
    count = counted(len(copies) - copies.max() - 1, "row")
    if not across_groups:
        statement = f"{count} are duplicates. No model is trained on a duplicate of a test row."
        return Note(statement, _IF_INDEPENDENT)
    return Note(
        f"{count} are duplicates, some of them in different groups. Groups are joined, or "
        "duplicates left out, so that no model trains on a duplicate of a test row.",
        "To keep the groups as they are, drop the duplicates.",
    )


def find_dates(X: Any, y: Any = None, *, to_sort_by: bool = False) -> pd.Series | None:
    """When each row was made: an index of dates, or a column of them that is sorted or named so.

    Many tables log a timestamp, so that counts unsorted only if something is needed `to_sort_by`.
    """
    for level in _index_levels(X, y):
        if holds_dates(level) or (_is_timeline(level) and time_order(level)):
            return level
    timelines = list(filter(_is_timeline, _columns(X)))
    numeric_names = ("date", "timestamp") if to_sort_by else ("date",)

    def is_the_time(column: pd.Series) -> bool:
        if holds_dates(column):
            return is_time(pd.Index([0], name=column.name)) or _rises_within_series(column)
        return str(column.name).lower() in numeric_names

    found = [*filter(time_order, timelines), *filter(is_the_time, timelines)]
    if to_sort_by:
        found += filter(_holds_years, _index_levels(X, y))
        years = filter(_holds_years, _columns(X))
        found += [column for column in years if time_order(column) or _rises_within_series(column)]
    return next(iter(found), None)


def times_of(X: Any, y: Any) -> pd.Index | None:
    """Each row's date in a form that sorts by time, if every row has one."""
    dates = find_dates(X, y)
    return None if dates is None else as_times(dates)


class Forecast(NamedTuple):
    """Splits that the user listed, and each row's time, by which they test only the future."""

    splits: list[Split]
    times: pd.Index


def _find_forecast(cv: Any, X: Any, y: Any) -> Forecast | None:
    """Any column of times serves, sorted or not, since the splits themselves confirm it."""
    if not lists_its_rows(cv):
        return None
    found = map(as_times, filter(is_time, [*_index_levels(X, y), *_columns(X)]))
    timelines = [times for times in found if times is not None and times.nunique() > 1]
    if not timelines:
        return None
    splits = plan_splits(cv, X, y, None, regression=True, random_state=0).splits
    for times in sorted(timelines, key=pd.Index.nunique, reverse=True):
        if all(_tests_the_future(split, times) for split in splits):
            return Forecast(splits, times)
    return None


def _tests_the_future(split: Split, times: pd.Index) -> bool:
    """The cut may fall within one date, but a random part of the last year is no forecast."""
    tested, last = times[split.test], times[split.train].max()
    return bool(tested.min() >= last and np.mean(tested == last) < 0.5)


def _holds_years(column: pd.Series) -> bool:
    return str(column.name).lower() == "year" and _is_whole(column) and column.nunique() > 2


def _rises_within_series(column: pd.Series) -> bool:
    """As the dates do in a table that is sorted by shop or patient first."""
    if (times := as_times(column)) is None:
        return False
    n_rises, n_falls = np.sum(times[1:] > times[:-1]), np.sum(times[1:] < times[:-1])
    return bool(n_rises >= max(_MANY_VALUES, 9 * n_falls))


def _is_timeline(column: pd.Series) -> bool:
    return holds_dates(column) or (is_time(column) and column.nunique() >= _MANY_VALUES)


def refuse_dated_rows(X: Any, y: Any = None) -> None:
    """For the default splits, which shuffle."""
    if (dates := find_dates(X, y)) is not None:
        raise InputError(
            f"The rows have dates ({_place(dates)}), and shuffled splits would train the models on "
            'the future of their test rows. To evaluate forecasts, pass `cv="time-series"`. If '
            'time does not matter, pass `cv="kfold"`.'
        )


def order_in_time(X: Any, y: Any = None) -> tuple[Indices | None, list[Note]]:
    """The rows' positions, oldest first, if they are not in that order already, and a note."""
    dates = find_dates(X, y, to_sort_by=True)
    if dates is None:
        if unsorted := [repr(column.name) for column in _columns(X) if holds_dates(column)]:
            raise InputError(
                f"Time-series splits need rows in time order, but they are not sorted by "
                f"{listed(unsorted, last='or')}. Sort them oldest first or, if they are in order, "
                "leave that column out."
            )
        return None, []
    if (times := as_times(dates)) is None:
        raise InputError(
            f"The rows cannot be put in time order, as some dates ({_place(dates)}) are missing or "
            "could be read in two ways. Give every row a date such as 2024-01-31."
        )
    if times.is_monotonic_increasing:
        return None, []
    is_reversed = times.is_monotonic_decreasing
    order = np.arange(len(times))[::-1] if is_reversed else np.argsort(times, kind="stable")
    return order, [Note(f"The rows are split in the order of their dates ({_place(dates)}).")]
