"""Jobs run through joblib, on whichever backend is active, and their progress bar."""

import os
import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import islice
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from tqdm import tqdm

from modelcmp.errors import FitError
from modelcmp.evaluation.dataset import Dataset
from modelcmp.evaluation.fitting import Job, run_job
from modelcmp.scores.record import Fit, Key

# After each loss of workers, the fits left are tried in the groups that the next of these makes:
# all together, in case it was an accident, then ever more apart, to find the one that kills.
_GROUPINGS: tuple[Callable[[Key], Any], ...] = (
    lambda key: None,
    lambda key: None,
    lambda key: key.model,
    lambda key: key,
)
MOST_ATTEMPTS = len(_GROUPINGS)
# A model is given up on a dataset once this many of its fits have killed a worker on their own.
_MOST_KILLS = 2
_KILLED = "Its worker process died, as one does when it crashes or runs out of memory"
_NOT_TRIED = "Not tried, as other fits killed their workers"
# The seconds that a cluster gets to replace all of its workers. joblib alone waits for 10.
_PATIENCE = 300

_Warnings = set[tuple[str, type[Warning]]]


def run_jobs(
    jobs: Sequence[tuple[Dataset, Job]],
    *,
    n_jobs: int | None,
    one_by_one: bool,
    skip: Callable[[Key], bool] = lambda _key: False,
) -> Iterator[Fit]:
    """Yield each fit as it finishes, except those that `skip` names when their turn comes.

    `one_by_one` keeps joblib from holding any back in a batch.
    """
    waiting = {job.key: (data, job) for data, job in jobs}
    kills: Counter[tuple[str, str]] = Counter()

    relayed: _Warnings = set()
    call, caller = delayed(_run_and_record), os.getpid()

    def attempt(keys: list[Key], number: int) -> Iterator[Fit]:
        for group in _grouped(keys, _GROUPINGS[number]):
            if kills[group[0][:2]] >= _MOST_KILLS and len(group) == 1:
                yield waiting[group[0]][1].failed(_NOT_TRIED)
                continue
            calls = (call(*waiting[key], caller) for key in group if not skip(key))
            done = set()
            try:
                for fit, caught in _results(calls, n_jobs, one_by_one):
                    for message, category in caught - relayed:
                        relayed.add((message, category))
                        warnings.warn(message, category, stacklevel=1)
                    done.add(fit.key)
                    yield fit
            except Exception as error:
                if not _is_lost_worker(error):
                    raise
                if number + 1 < MOST_ATTEMPTS:
                    yield from attempt([key for key in group if key not in done], number + 1)
                else:
                    kills[group[0][:2]] += 1
                    yield _killer(waiting[group[0]][1], error)

    return attempt(list(waiting), 0)


def _run_and_record(data: Dataset, job: Job, caller: int) -> tuple[Fit, _Warnings]:
    """A worker process hands its warnings back, or else it would print them for every fit."""
    # catch_warnings is not safe in threads, which Dask's workers use.
    if os.getpid() == caller or threading.current_thread() is not threading.main_thread():
        return run_job(data, job), set()
    with warnings.catch_warnings(record=True) as caught:
        fit = run_job(data, job)
    return fit, {(str(warning.message), warning.category) for warning in caught}


def _grouped(keys: list[Key], label: Callable[[Key], Any]) -> Iterable[list[Key]]:
    groups: dict[Any, list[Key]] = {}
    for key in keys:
        groups.setdefault(label(key), []).append(key)
    return groups.values()


def _results(calls: Iterator[Any], n_jobs: int | None, one_by_one: bool) -> Iterator[Any]:
    batch_size = 1 if one_by_one else "auto"
    new_pool = partial(Parallel, n_jobs, return_as="generator_unordered", batch_size=batch_size)
    try:
        new_pool()
    except ValueError:  # the backend returns only whole lists, as "multiprocessing" does
        with Parallel(n_jobs) as pool:
            while few := list(islice(calls, 4 * effective_n_jobs(n_jobs))):
                yield from pool(few)
    else:
        yield from _once_there_are_workers(lambda: new_pool()(calls))


def _once_there_are_workers(start: Callable[[], Iterator[Any]]) -> Iterator[Any]:
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return start()
        except TimeoutError as error:
            if time.monotonic() > deadline:
                raise FitError(
                    f"The cluster has had no worker for {_PATIENCE} seconds. Start some, and run "
                    "again; `checkpoint=` keeps finished fits."
                ) from error


def lost_its_worker(fit: Fit) -> bool:
    return fit.error in (_KILLED, _NOT_TRIED)


def _killer(job: Job, error: Exception) -> Fit:
    if job.raise_errors:
        raise FitError(
            f"Workers were lost {MOST_ATTEMPTS} times, the last time with only the fit of "
            f"{job.key} running. Check their memory and logs. `checkpoint=` keeps finished fits; "
            "to record failures and go on, pass `error_score=nan`."
        ) from error
    return job.failed(_KILLED)


def _is_lost_worker(error: Exception) -> bool:
    # Dask cancels the whole call when the only worker that holds scattered data dies.
    names = {"KilledWorker", "TerminatedWorkerError"}
    return isinstance(error, CancelledError) or type(error).__name__ in names


def progress_bar(progress: bool | None) -> tqdm:
    """A bar on stderr. By default it appears after a second, in a terminal or a notebook."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(
        total=0,
        desc="Fitting",
        unit="fit",
        leave=False,
        disable=not (watched if progress is None else progress),
        delay=0 if progress else 1,
    )
