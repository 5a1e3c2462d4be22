"""Fits from earlier runs, handed out only where fingerprints prove that they still hold."""

from collections.abc import Iterator

from modelcmp.errors import InputError, warn
from modelcmp.scores.joining import same_design, same_splits
from modelcmp.scores.record import (
    Fit,
    HalfKey,
    Key,
    Record,
    fingerprints_of,
    keeping_metrics,
    rests_on,
    without_failures,
)

_CHANGES = {
    "dataset": "The data (X, y or groups) of dataset {!r} has changed",
    "model": "The model {!r} has changed (its parameters, fit parameters, code or library version)",
    "metric": "The metric {!r} has changed",
}


class Earlier:
    """The results in one file or `Scores`, which was passed as `keyword`."""

    def __init__(self, record: Record, keyword: str) -> None:
        if record.seed is None:
            raise InputError(
                f"The scores in `{keyword}=` were not made by evaluate, benchmark or compare with "
                "one `random_state=`, so nothing proves that they fit these data and models. "
                f"{_from_scratch(keyword)}"
            )
        self._record, self._keyword = record, keyword
        self._fingerprints = fingerprints_of(record)
        # A failure on half of the data is an answer. Any other is tried again.
        self._fits = {
            fit.key: fit if isinstance(fit.key, HalfKey) else without_failures(fit)
            for fit in record.all_fits
            if isinstance(fit.key, HalfKey) or rests_on(fit)
        }
        # What has only failed so far may be fixed under the same name.
        self._in_use = {thing for fit in self._fits.values() for thing in rests_on(fit)}
        self._proven: dict[str, set[str]] = {}

    def check(self, header: Record) -> None:
        """Refuse a run that changes what the results rest on, or else get ready to serve it."""
        keyword = self._keyword
        self._proven = {noun: set() for noun in _CHANGES}
        for (noun, name), now in fingerprints_of(header).items():
            before = self._fingerprints.get((noun, name))
            if now is None or before is None:
                continue
            if now == before:
                self._proven[noun].add(name)
            elif (noun, name) in self._in_use:
                raise InputError(
                    f"{_CHANGES[noun].format(name)} since the scores in `{keyword}=` were "
                    f"made. {_from_scratch(keyword)}"
                    + ("" if noun == "dataset" else f" To keep the rest, rename the {noun}.")
                )
        if change := next(self._design_changes(header), None):
            raise InputError(
                f"{change} since the scores in `{keyword}=` were made. {_from_scratch(keyword)}"
            )

    def fit(self, key: Key) -> Fit | None:
        """What is proven to hold of a fit of the run that was checked last."""
        fit, proven = self._fits.get(key), self._proven
        if fit is None or key.model not in proven["model"] or key.dataset not in proven["dataset"]:
            return None
        return keeping_metrics(fit, proven["metric"])

    def holds(self, fit: Fit) -> bool:
        """Whether `fit` adds nothing to these results."""
        known = self.fit(fit.key)
        return known is not None and all(
            getattr(fit, part).keys() <= getattr(known, part).keys()
            for part in ("values", "training_values", "outputs")
        )

    def _design_changes(self, header: Record) -> Iterator[str]:
        earlier = self._record
        for name in sorted(self._proven["dataset"]):
            if not same_splits(earlier.datasets[name], header.datasets[name]):
                yield f"The splits of dataset {name!r} have changed (`cv=` or its `random_state=`)"
        if not same_design(earlier.design, header.design):
            yield f"The splits have changed, from {earlier.design} to {header.design},"
        if earlier.seed != header.seed:
            yield f"`random_state=`, which seeds the models, has changed from {earlier.seed}"


def warn_of_unverifiable(header: Record) -> None:
    for (noun, name), value in fingerprints_of(header).items():
        if value is None:
            warn(
                f"The {noun} {name!r} holds something that cannot be fingerprinted, such as a "
                "lock or an open file, so its scores are never reused."
            )


def _from_scratch(keyword: str) -> str:
    way = "choose a new file" if keyword == "checkpoint" else f"leave `{keyword}=` out"
    return f"To fit from scratch, {way}."
