"""Where the fits run: in this process, on local workers, or on a Dask cluster."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from pickle import PicklingError

import joblib

from modelcmp.cli.arguments import Args
from modelcmp.cli.designs import named_splitter
from modelcmp.errors import InputError
from modelcmp.models.own import has_own_code, is_own, pickled_by_value
from modelcmp.splits.designs import as_design
from modelcmp.splits.half_samples import half_shape_for

_CONNECT_SECONDS = 10
# Costs, in fits of a simple model on a small table: one of 1,000 rows and 20,000 cells at most.
_WORKER_START = 150
_ENSEMBLE_FIT = 20
_SMALL_ROWS, _SMALL_CELLS = 1_000, 20_000


def n_workers(args: Args, shapes: Sequence[tuple[int, int]]) -> int:
    """As many workers as there are cores, if each has fits that take longer than its start."""
    cv = named_splitter(args)
    n_halvings, n_folds = half_shape_for(as_design(cv), args.confirm) or (0, 0)
    half_work = n_halvings * n_folds  # twice as many fits, on half of the rows
    per_split = sum(
        _WORKER_START if is_own(name) else _ENSEMBLE_FIT if name in ("forest", "boosting") else 1
        for name in args.models or ("forest", "logistic")
    )
    work = per_split * sum(
        (cv.get_n_splits(range(rows)) + half_work)
        * max(1, rows / _SMALL_ROWS, rows * columns / _SMALL_CELLS)
        for rows, columns in shapes
    )
    return max(1, min(joblib.cpu_count(), int(work // _WORKER_START)))


@contextmanager
def workers(address: str | None) -> Iterator[None]:
    """Run joblib's work on a Dask cluster if one is named, and with the user's code at hand."""
    with ExitStack() as stack:
        if has_own_code():
            stack.enter_context(_prints_to_stderr())
        if address is not None:
            stack.enter_context(pickled_by_value())
            stack.enter_context(_cluster(address))
        try:
            yield
        except (PicklingError, BrokenExecutor) as error:
            cause = str(error.__cause__ or error).strip('"\n').splitlines()[-1]
            raise InputError(
                f"The models could not be sent to the workers ({cause}). Install their code there "
                "as a package, or fit them in this process with `n_jobs=1`."
            ) from error


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("`scheduler=` needs Dask. Install modelcmp's extra [dask].") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at `scheduler={address!r}`: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield


@contextmanager
def _prints_to_stderr() -> Iterator[None]:
    """Keep what the user's code prints, here or in a worker, out of the result."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
