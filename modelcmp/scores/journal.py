"""What the lines of a saved file add up to, when runs have appended to it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from modelcmp.errors import InputError
from modelcmp.scores.joining import joined_datasets, joined_fits, same_design, same_splits
from modelcmp.scores.record import (
    DatasetInfo,
    Fit,
    Key,
    MetricInfo,
    Record,
    fingerprints_of,
    keeping_metrics,
    rests_on,
    split_label,
    with_fits,
)


class Journal:
    """Headers and fits, taken in the order of the file. A header costs only what it names."""

    def __init__(self, header: Record) -> None:
        self._latest = header
        self._fingerprints: dict[tuple[str, str], str | None] = {}
        self._datasets: dict[str, DatasetInfo] = {}
        self._metrics: dict[str, MetricInfo] = {}
        self._models: dict[str, str | None] = {}
        self._fits: dict[str, dict[Key, Fit]] = {}
        # For each dataset that a run set out to do, a split of its last repetition.
        self._awaited: dict[str, str] = {}
        self._take(header)

    def add_header(self, later: Record, place: str) -> None:
        if conflict := next(self._conflicts(later), None):
            raise InputError(
                f"{place} starts another run: {conflict}. Files cannot be joined end to end. "
                "Cut the file there, read each part, and join them with `Scores.merge`."
            )
        for noun, name, fingerprint in self._new_or_unproven(later):
            # A run writes a header for each few datasets, and must not drop its own earlier fits.
            is_same_run = fingerprint == self._fingerprints[noun, name]
            self._drop(noun, name, later.datasets if is_same_run else self._fits)
        self._take(later)

    def add_fit(self, fit: Fit) -> None:
        key = fit.key
        if not (key.model in self._models and fit.values.keys() <= self._metrics.keys()):
            raise KeyError("no header names its model and metrics")
        fits = self._fits[key.dataset]
        fits[key] = joined_fits(fits[key], fit) if key in fits else fit

    def record(self) -> Record:
        unreached = tuple(
            name
            for name, label in self._awaited.items()
            if name not in self._datasets or label not in self._datasets[name].splits
        )
        header = replace(
            self._latest,
            metrics=self._metrics,
            models=self._models,
            datasets=self._datasets,
            unreached=unreached,
        )
        return with_fits(header, [fit for fits in self._fits.values() for fit in fits.values()])

    def _take(self, later: Record) -> None:
        self._awaited |= dict.fromkeys(later.unreached, split_label(later.design.n_repeats - 1, 0))
        for name, info in later.datasets.items():
            known = self._datasets.get(name)
            self._datasets[name] = joined_datasets(known, info) if known else info
            self._fits.setdefault(name, {})
        self._metrics |= later.metrics
        self._models |= later.models
        self._fingerprints |= fingerprints_of(later)
        n_repeats = max(self._latest.design.n_repeats, later.design.n_repeats)
        self._latest = replace(later, design=replace(later.design, n_repeats=n_repeats))

    def _new_or_unproven(self, later: Record) -> Iterator[tuple[str, str, str | None]]:
        """What is computed anew, so that old and new results must not mix."""
        for thing, now in fingerprints_of(later).items():
            if thing in self._fingerprints and (now is None or now != self._fingerprints[thing]):
                yield *thing, now

    def _conflicts(self, later: Record) -> Iterator[str]:
        """What no run appends, because it refuses the checkpoint instead."""
        earlier = self._latest
        if later.seed is None or earlier.seed is None:
            yield "some of the scores were made elsewhere"
        if not same_design(earlier.design, later.design):
            yield f"the design changes from {earlier.design} to {later.design}"
        changed = set()
        for noun, name, now in self._new_or_unproven(later):
            changed.add((noun, name))
            proven = None not in (now, self._fingerprints[noun, name])
            if proven and any((noun, name) in rests_on(fit) for fit in self._fits_on(self._fits)):
                yield f"the {noun} {name!r} differs"
        for name, info in later.datasets.items():
            known = self._datasets.get(name, info)
            if ("dataset", name) not in changed and not same_splits(known, info):
                yield f"the splits of dataset {name!r} differ"
        if later.seed != earlier.seed:
            yield "its `random_state=` differs"

    def _fits_on(self, datasets: Iterable[str]) -> list[Fit]:
        return [fit for name in datasets for fit in self._fits.get(name, {}).values()]

    def _drop(self, noun: str, name: str, datasets: Iterable[str]) -> None:
        if noun == "dataset":
            self._fits[name], self._datasets[name] = {}, DatasetInfo()
            return
        for fit in self._fits_on(datasets):
            if noun == "metric":
                self._fits[fit.key.dataset][fit.key] = keeping_metrics(fit, fit.metrics - {name})
            elif fit.key.model == name:
                del self._fits[fit.key.dataset][fit.key]
