"""Brings the warnings of local workers home, to be shown once each like any others."""

import json
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import register_parallel_backend
from joblib.parallel import LokyBackend


@contextmanager
def relayed_warnings() -> Iterator[None]:
    """Warn here of what workers warned of. Left alone, they print it in full for every fit."""
    with TemporaryDirectory() as folder:

        class Relaying(LokyBackend):
            def submit(self, func: Any, callback: Any = None) -> Any:
                return super().submit(partial(_run_logged, func, folder), callback)

            def apply_async(self, func: Any, callback: Any = None) -> Any:  # before joblib 1.5
                return super().apply_async(partial(_run_logged, func, folder), callback)

        # Choosing the backend with parallel_config would override the models that prefer threads.
        register_parallel_backend("loky", Relaying)
        try:
            yield
        finally:
            register_parallel_backend("loky", LokyBackend)
        lines = {line for log in Path(folder).iterdir() for line in log.read_text().splitlines()}
    for line in sorted(lines):
        warnings.warn(json.loads(line), stacklevel=1)


def _run_logged(batch: Callable[[], Any], folder: str) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        results = batch()
    if caught:
        with Path(folder, str(os.getpid())).open("a") as log:
            log.writelines({json.dumps(str(warning.message)) + "\n" for warning in caught})
    return results
