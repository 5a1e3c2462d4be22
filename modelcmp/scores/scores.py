"""`Scores`: what the evaluator and the readers return, and what every analysis takes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modelcmp.design import Design
from modelcmp.errors import InputError, Note, check_choice
from modelcmp.scores import editing, storage
from modelcmp.scores.importing import import_frame, import_search
from modelcmp.scores.record import (
    ALL_ROWS,
    DETAIL_COLUMNS,
    FRAME_COLUMNS,
    KEY_COLUMNS,
    DatasetInfo,
    Fit,
    FitKey,
    Record,
)
from modelcmp.wording import Printable, counted, direction_text, listed, one_line


class Scores(Printable):
    """An immutable table of scores that records how they were made.

    It comes from `evaluate`, `benchmark`, `read_scores`, `Scores.from_frame` or
    `Scores.from_search`; the constructor is not public.

    Examples
    --------
    >>> wide = pd.DataFrame({"svm": [0.9, 0.7], "knn": [0.8, 0.6]}, index=["iris", "wine"])
    >>> scores = Scores.from_frame(wide)
    >>> scores.models, scores.datasets
    (('svm', 'knn'), ('iris', 'wine'))
    """

    def __init__(self, record: Record) -> None:
        frame = record.frame
        self._record = replace(
            record,
            models=record.models or dict.fromkeys(frame["model"].unique()),
            datasets=record.datasets or dict.fromkeys(frame["dataset"].unique(), DatasetInfo()),
        )

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        columns: Mapping[str, Any] | None = None,
        higher_is_better: bool | Mapping[str, bool] | None = None,
        design: Any = None,
        rows: str | None = None,
        drop: str | Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> "Scores":
        """Read the scores in a wide or long DataFrame, whose index may hold keys.

        Parameters
        ----------
        frame : DataFrame
            The scores, in any layout that `read_scores` takes.
        columns, higher_is_better, design, rows, drop, where
            As for `read_scores`.

        Returns
        -------
        Scores

        Examples
        --------
        >>> wide = pd.DataFrame({"svm": [0.9, 0.7], "knn": [0.8, 0.6]}, index=["iris", "wine"])
        >>> Scores.from_frame(wide).models
        ('svm', 'knn')
        """
        options = {"higher_is_better": higher_is_better, "design": design, "where": where}
        return cls(import_frame(frame, columns=columns, rows=rows, drop=drop, **options))

    @classmethod
    def from_search(cls, fitted_search: Any, *, design: Any = None) -> "Scores":
        """Read the scores of a search's candidates, split by split.

        Parameters
        ----------
        fitted_search : GridSearchCV, RandomizedSearchCV or the like
            A search after `fit`. The default metric is the one that it refits on.
        design : splitter or str, optional
            What made the splits. By default, the search's `cv`.

        Returns
        -------
        Scores
            A model for each candidate. Losses have no minus sign. `design.searched` is true, so
            that `compare_scores` also prints the best score without the bias of having picked it.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.model_selection import GridSearchCV
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]})
        >>> Scores.from_search(search.fit(*load_iris(return_X_y=True))).models
        ('n_neighbors=1', 'n_neighbors=9')
        """
        record = import_search(fitted_search, design=design)
        return cls(replace(record, design=replace(record.design, searched=True)))

    @property
    def design(self) -> Design:
        """The resampling that made the scores."""
        return self._record.design

    @property
    def models(self) -> tuple[str, ...]:
        """The models' names, in the order given."""
        return tuple(self._record.models)

    @property
    def datasets(self) -> tuple[str, ...]:
        """The datasets' names, in the order given."""
        return tuple(self._record.datasets)

    @property
    def metrics(self) -> tuple[str, ...]:
        """The metrics' names. An analysis takes the first unless told otherwise."""
        return tuple(self._record.metrics)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed, left out or left unfinished."""
        record = self._record
        return (
            *record.notes,
            *_dataset_notes(record),
            *_positive_classes(record),
            *_weights(record),
            *unfinished_notes(record),
        )

    def select(self, *, models: Any = None, datasets: Any = None, metrics: Any = None) -> "Scores":
        """Keep some models, datasets or metrics, with all that is known about them.

        Parameters
        ----------
        models, datasets, metrics : str or list of str, optional
            The names to keep, in the order wanted. By default, all.

        Returns
        -------
        Scores
            With the same design, predictions, half-sample fits and fingerprints, so that they
            are tested, and reused, as if they had been run alone.

        Examples
        --------
        >>> wide = pd.DataFrame({"svm": [0.9, 0.7], "knn": [0.8, 0.6]}, index=["iris", "wine"])
        >>> Scores.from_frame(wide).select(models="knn").models
        ('knn',)
        """
        return Scores(editing.selected(self._record, models, datasets, metrics))

    def rename(
        self, *, models: Mapping[Any, Any] | None = None, datasets: Mapping[Any, Any] | None = None
    ) -> "Scores":
        """Give models or datasets new names, and change nothing else.

        Parameters
        ----------
        models, datasets : mapping, optional
            From old names to new ones. Names that are left out stay.

        Returns
        -------
        Scores

        Examples
        --------
        >>> wide = pd.DataFrame({"svm": [0.9, 0.7], "knn": [0.8, 0.6]}, index=["iris", "wine"])
        >>> Scores.from_frame(wide).rename(models={"knn": "k-NN"}).models
        ('svm', 'k-NN')
        """
        return Scores(editing.renamed(self._record, models, datasets))

    def merge(self, other: "Scores") -> "Scores":
        """Join scores of further models, datasets or metrics to these.

        What both have by one name must be the same. For scores that were made elsewhere nothing
        can prove that of the data and splits, and a note says that it is assumed.

        Parameters
        ----------
        other : Scores
            From the same design.

        Returns
        -------
        Scores

        Raises
        ------
        InputError
            If the data, the splits, a model, a metric or a score differ. It says which.

        Examples
        --------
        >>> import modelcmp as mc
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> plain = mc.evaluate({"plain": GaussianNB()}, X, y, cv=5)
        >>> smooth = mc.evaluate({"smooth": GaussianNB(var_smoothing=1)}, X, y, cv=5)
        >>> plain.merge(smooth).models
        ('plain', 'smooth')
        """
        if not isinstance(other, Scores):
            raise InputError(
                f"merge takes Scores; got a {type(other).__name__}. Read a file with read_scores; "
                "a comparison has them as .scores."
            )
        return Scores(editing.merged(self._record, other._record))

    def to_frame(self, *, predict_time: bool = False) -> pd.DataFrame:
        """Give a row for each score.

        Parameters
        ----------
        predict_time : bool, default False
            Whether to add a column of the seconds that predicting the test rows took.

        Returns
        -------
        DataFrame
            The columns `dataset`, `model`, `repeat`, `fold`, `metric`, `value`, `n_train`,
            `n_test` and `fit_time`, in seconds.

        Examples
        --------
        >>> wide = pd.DataFrame({"svm": [0.9, 0.7], "knn": [0.8, 0.6]}, index=["iris", "wine"])
        >>> Scores.from_frame(wide).to_frame()["value"].tolist()
        [0.9, 0.8, 0.7, 0.6]
        """
        frame = self._record.frame.reindex(columns=FRAME_COLUMNS)
        names = {"dataset": self.datasets, "model": self.models, "metric": self.metrics}
        keys = [
            pd.Index(names[key]).get_indexer(frame[key]) if key in names else frame[key]
            for key in reversed(KEY_COLUMNS)
        ]
        types = dict.fromkeys(names, str) | dict.fromkeys(DETAIL_COLUMNS, float)
        frame = frame.iloc[np.lexsort(keys)].astype(types).reset_index(drop=True)
        return frame if predict_time else frame.drop(columns="predict_time")

    def summary(self) -> pd.DataFrame:
        """Give the count, mean and standard deviation of the scores over the splits.

        Returns
        -------
        DataFrame
            `n`, `mean` and `sd` by `dataset`, `model` and `metric`; NaN where a fit failed. For
            the bootstrap, `mean` is the out-of-bag estimate, and `.632` and `.632+` follow it.

        References
        ----------
        Efron and Tibshirani 1997. Improvements on cross-validation: the .632+ bootstrap method.

        Examples
        --------
        >>> folds = pd.DataFrame({"fold": [0, 1], "svm": [1.0, 0.5], "knn": [0.5, 0.5]})
        >>> Scores.from_frame(folds).summary()["mean"].tolist()
        [0.75, 0.5]
        """
        return summarize(self._record, self.to_frame())

    def failures(self) -> pd.DataFrame:
        """List the fits that failed under `error_score=nan`.

        Returns
        -------
        DataFrame
            The columns `dataset`, `model`, `repeat`, `fold` and `error`.

        Examples
        --------
        >>> import modelcmp as mc
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> mc.evaluate([GaussianNB()], X, y, cv=2, error_score="nan").failures().empty
        True
        """
        rows = [(*key, fit.error) for key, fit in self._record.fits.items() if fit.error]
        return pd.DataFrame(rows, columns=[*FitKey._fields, "error"])

    def best_params(self) -> pd.DataFrame:
        """List what each nested search chose on each split.

        A search is anything with `best_params_`: the model itself, a step of a pipeline, a member
        of a vote or a stack, or the one estimator that a model wraps. A search that is fitted
        several times on a split, as in bagging, has no one choice and is left out.

        Returns
        -------
        DataFrame
            A row for each fit that made a search: `dataset`, `model`, `repeat`, `fold`, and a
            column for each parameter, prefixed `param_` if it has one of those four names.
            Values other than numbers, words and None are given as their `repr`.

        Examples
        --------
        >>> import modelcmp as mc
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> from sklearn.model_selection import GridSearchCV
        >>> search = GridSearchCV(GaussianNB(), {"var_smoothing": [0.001, 1000.0]})
        >>> mc.evaluate([search], X, y, cv=2).best_params()["var_smoothing"].tolist()
        [0.001, 0.001]
        """
        rows = [
            fit.key._asdict()
            | {f"param_{k}" if k in FitKey._fields else k: v for k, v in fit.best_params.items()}
            for cell in product(self.datasets, self.models)
            for fit in self._record.fits_by_cell.get(cell, ())
            if fit.best_params
        ]
        frame = pd.DataFrame(rows, columns=None if rows else FitKey._fields, dtype=object)
        # Typed by column, unless that would turn a chosen None into NaN, which means "not asked".
        return frame.apply(lambda c: c if c.isna().any() else c.infer_objects()) if rows else frame

    def predictions(self, model: str, *, dataset: str | None = None) -> pd.DataFrame:
        """Give a model's kept predictions, a row for each test row of each split.

        Parameters
        ----------
        model : str
            The model's name.
        dataset : str, optional
            The dataset's name, if there are several.

        Returns
        -------
        DataFrame
            The columns `repeat`, `fold`, `row` (the position in X), `y_true`, and what the metrics
            needed of `y_pred`, `y_proba` and `y_score`. An output with a column per class or label
            is numbered in sorted order: `y_proba_0`, `y_proba_1` and so on. On two classes there
            is one column, for `pos_label` if it was given, and otherwise for the last class.

        Examples
        --------
        >>> import modelcmp as mc
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> scores = mc.evaluate({"bayes": GaussianNB()}, X, y, cv=2, keep_predictions=True)
        >>> list(scores.predictions("bayes"))
        ['repeat', 'fold', 'row', 'y_true', 'y_pred']
        """
        model = str(model)
        check_choice("model", model, self.models)
        dataset = choose_dataset(self, dataset)
        fits = kept_fits(self._record, dataset, model)
        rows = self._record.datasets[dataset].rows
        if not fits or rows is None:
            raise InputError(
                f"No predictions of {model!r} on {dataset!r} were kept. "
                "Evaluate with `keep_predictions=True`."
            )
        return pd.concat([_prediction_frame(fit, rows.y) for fit in fits], ignore_index=True)

    def save(self, path: storage.FilePath) -> None:
        """Write versioned JSON Lines that `read_scores` reads back whole.

        Parameters
        ----------
        path : str or Path
            An earlier scores file is replaced, in one step, only if these scores hold all that it
            does. Any other file is never overwritten.

        Examples
        --------
        >>> import tempfile
        >>> wide = pd.DataFrame({"svm": [0.9, 0.7], "knn": [0.8, 0.6]}, index=["iris", "wine"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Scores.from_frame(wide).save(f"{folder}/scores.jsonl")
        """
        storage.save(self._record, path)

    def __str__(self) -> str:
        directions = [
            f"{name} ({direction_text(info.higher_is_better)})"
            for name, info in self._record.metrics.items()
        ]
        lines = [
            f"Scores of {counted(len(self.models), 'model')} on "
            f"{counted(len(self.datasets), 'dataset')}, by {self.design}.",
            f"Metrics: {listed(directions)}.",
            *self.notes,
        ]
        if failed := len(self.failures()):
            lines.append(f"{counted(failed, 'fit')} failed; `Scores.failures` lists them.")
        summary = self.summary().map(lambda cell: one_line(cell) if isinstance(cell, str) else cell)
        table = summary.to_string(index=False, max_rows=30, float_format="{:.4g}".format)
        return "\n".join([*map(one_line, lines), "", table])


def record_of(scores: Scores) -> Record:
    """The contents, for the layers above. They must not change them."""
    return scores._record


def choose_dataset(scores: Scores, dataset: str | None) -> str:
    if dataset is None and len(scores.datasets) > 1:
        raise InputError(
            f"The scores cover {len(scores.datasets)} datasets ({listed(scores.datasets, 4)}). "
            "Choose one with `dataset=`, or compare across them all with rank."
        )
    name = scores.datasets[0] if dataset is None else str(dataset)
    check_choice("dataset", name, scores.datasets)
    return name


def kept_fits(record: Record, dataset: str, model: str) -> list[Fit]:
    """The fits of a model that kept their predictions, in the order of the splits."""
    return [fit for fit in record.fits_by_cell.get((dataset, model), ()) if fit.rows is not None]


def _dataset_notes(record: Record) -> Iterator[str]:
    for name, info in record.datasets.items():
        place = f"{name}: " if len(record.datasets) > 1 else ""
        yield from (Note(place + note.statement, note.advice) for note in info.notes)


def _positive_classes(record: Record) -> Iterator[str]:
    places = [
        info.positive_class + (f" on {name}" if len(record.datasets) > 1 else "")
        for name, info in record.datasets.items()
        if info.positive_class is not None
    ]
    if places:
        yield f"The positive class is {listed(places)}."


def _weights(record: Record) -> Iterator[str]:
    if names := [name for name, info in record.datasets.items() if info.weighted]:
        where = f" on {listed(names)}" if len(names) < len(record.datasets) else ""
        yield f"The scores{where} count each row by its weight."


def unfinished_notes(record: Record) -> Iterator[str]:
    done, planned = record.progress
    if record.unreached:
        yield (
            f"This run is unfinished: it did not reach {counted(len(record.unreached), 'dataset')}"
            f" ({listed(record.unreached, 4)})."
        )
    if done < planned:
        yield f"This run is unfinished: it holds {done:,} of {counted(planned, 'fit')}."


def _prediction_frame(fit: Fit, y: NDArray[Any]) -> pd.DataFrame:
    names = {"predict": "y_pred", "predict_proba": "y_proba", "decision_function": "y_score"}
    arrays = {"y_true": y[fit.rows]} | {names[key]: data for key, data in fit.outputs.items()}
    columns = {"repeat": fit.key.repeat, "fold": fit.key.fold, "row": fit.rows}
    for name, data in arrays.items():
        if data.ndim == 1:
            columns[name] = data
        else:
            columns |= {f"{name}_{number}": column for number, column in enumerate(data.T)}
    return pd.DataFrame(columns)


OUT_OF_BAG_WEIGHT = 0.632


def summarize(record: Record, frame: pd.DataFrame) -> pd.DataFrame:
    cells = frame.groupby(["dataset", "model", "metric"], sort=False)["value"]
    summary = cells.agg(n="size", mean="mean", sd="std")
    summary.loc[cells.count() < summary["n"], ["mean", "sd"]] = math.nan
    if record.design.is_bootstrap:
        summary[[".632", ".632+"]] = [
            _bootstrap_estimates(record, dataset, model, metric, mean)
            for (dataset, model, metric), mean in summary["mean"].items()
        ]
    return summary.reset_index()


def _bootstrap_estimates(
    record: Record, dataset: str, model: str, metric: str, out_of_bag: float
) -> tuple[float, float]:
    fit = record.fits.get(FitKey(dataset, model, ALL_ROWS, ALL_ROWS))
    if fit is None or metric not in fit.training_values:
        return math.nan, math.nan
    to_loss = -1 if record.metrics[metric].higher_is_better else 1
    plain, plus = point_632(
        to_loss * fit.training_values[metric],
        to_loss * out_of_bag,
        to_loss * fit.chance_values.get(metric, math.nan),
    )
    return to_loss * plain, to_loss * plus


def point_632(apparent: float, out_of_bag: float, chance: float) -> tuple[float, float]:
    """The .632 and .632+ estimates of a loss (Efron and Tibshirani 1997)."""
    weight = OUT_OF_BAG_WEIGHT
    plain = (1 - weight) * apparent + weight * out_of_bag
    if math.isnan(chance):
        return plain, math.nan
    optimism = min(out_of_bag, chance) - apparent
    overfitting = optimism / (chance - apparent) if optimism > 0 else 0.0
    extra_weight = weight * (1 - weight) * overfitting / (1 - (1 - weight) * overfitting)
    return plain, plain + extra_weight * optimism
