"""Saved files on disk: read, replaced in one step, or appended to by one writer."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from modelcmp.errors import InputError
from modelcmp.files import FilePath, check_output_path, replacing
from modelcmp.scores.file_format import FORMAT, fit_line, header_line, parse_lines, record_lines
from modelcmp.scores.record import Fit, Key, Record, without_failures
from modelcmp.wording import counted

MOST_MEGABYTES = 250
# In memory a score takes as much as 30 bytes of predictions do, however short it is in the file.
_BYTES_PER_KEY = 30
_LIMIT_VARIABLE = "MODELCMP_MAX_SAVED_MB"
_OPENING = f'{{"format": "{FORMAT}"'.encode()
_MARK = re.compile(rf'"format"\s*:\s*"{FORMAT}"'.encode())


class WouldLoseFitsError(InputError):
    """A file was not replaced, because it holds fits that the new scores lack."""


def is_saved_file(path: Path) -> bool:
    """Whether the file opens with our header, whatever it is called."""
    start = _first_bytes(path)
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and bool(_MARK.search(start))


def load(path: Path) -> Record:
    record, _ = _read(path)
    if record is None or record.frame.empty:
        raise InputError(f"{path} holds no finished score. Run again with it as `checkpoint=`.")
    return record


def _read(path: Path) -> tuple[Record | None, int]:
    _check_size(path)
    with path.open("rb") as lines:
        return parse_lines(lines, str(path))


def _check_size(path: Path) -> None:
    limit = os.environ.get(_LIMIT_VARIABLE) or str(MOST_MEGABYTES)
    if not limit.isdecimal():
        raise InputError(f"{_LIMIT_VARIABLE} must be a whole number of megabytes; got {limit!r}.")
    size, has = path.stat().st_size, "has"
    if size <= int(limit) * 10**6:
        with path.open("rb") as file:
            keys = sum(block.count(b":") for block in iter(partial(file.read, 2**20), b""))
        size, has = keys * _BYTES_PER_KEY, "has so many scores that it counts as"
    if (megabytes := -(-size // 10**6)) > int(limit):
        raise InputError(
            f"{path} {has} {megabytes:,} MB, and saved files are read up to {int(limit):,} MB, "
            "since they can take 15 times that in memory. To read it all the same, set the "
            f"environment variable {_LIMIT_VARIABLE}={2 * megabytes}."
        )


def check_writable(path: FilePath) -> Path:
    """The real location of a file that we may write: a new one, an empty one, or one of ours."""
    target = check_output_path(path)
    if target.exists() and not (
        target.is_file() and (is_saved_file(target) or _OPENING.startswith(_first_bytes(target)))
    ):
        raise InputError(
            f"{path} exists and is not a modelcmp scores file, so it was left as it is. "
            "Choose another name."
        )
    return target


def save(record: Record, path: FilePath) -> None:
    """Write beside the target and rename, so that a failure leaves the old file whole."""
    target = check_writable(path)
    saved = _read(target)[0] if target.exists() else None
    if saved is not None and (lost := _fits_lacking(record, saved)):
        if target == record.checkpoint and not _fits_lacking(saved, record):
            return  # their own checkpoint, which holds them and more
        raise WouldLoseFitsError(
            f"{path} holds {counted(len(lost), 'fit')} that these scores lack, such as that of "
            f"{lost[0]}, so it was left as it is. Choose another name, or delete the file."
        )
    # Only a checkpoint makes a lock file; a plain save leaves nothing but its result.
    with (
        _sole_writer(target) if _lock_path(target).exists() else nullcontext(),
        replacing(target) as draft,
        draft.open("wb") as file,
    ):
        file.writelines(record_lines(record))


def _fits_lacking(record: Record, other: Record) -> list[Key]:
    """The other's fits with a score or predictions that the record does not have."""
    own = {fit.key: fit for fit in record.all_fits}

    def is_held(fit: Fit) -> bool:
        twin = own.get(fit.key, Fit(fit.key))
        return fit.outputs.keys() <= twin.outputs.keys() and all(
            math.isclose(value, twin.values.get(name, math.nan), rel_tol=1e-6)
            for name, value in without_failures(fit).values.items()
        )

    return [fit.key for fit in other.all_fits if not is_held(fit)]


class Checkpoint:
    """A saved file, open for appending. `record` is what it held when it was opened."""

    def __init__(self, path: Path, file: BinaryIO, record: Record | None) -> None:
        self.path, self._file = path, file
        self.record = record
        self._header: Record | None = None
        self._has_written = False

    def add_header(self, header: Record) -> None:
        """Write the header ahead of the next fit, so that a run that adds none changes nothing.

        Only the first that is written names the datasets that are not yet loaded.
        """
        later = () if self._has_written else header.unreached
        self._header = replace(
            header, unreached=tuple(n for n in later if n not in header.datasets)
        )

    def add_fit(self, fit: Fit) -> None:
        if self._header is not None:
            self.append(header_line(self._header))
            self._header, self._has_written = None, True
        self.append(fit_line(fit))

    def append(self, line: bytes) -> None:
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot add to the checkpoint ({error.strerror}). The fits in it are safe: "
                "make room and repeat the call",
                self._file.name,
            ) from error


@contextmanager
def open_checkpoint(path: FilePath) -> Iterator[Checkpoint]:
    target = check_writable(path)
    with _sole_writer(target):
        record, length = _read(target) if target.exists() else (None, 0)
        # Unbuffered, so that a killed process has already handed over every finished fit.
        with target.open("a+b", buffering=0) as file:
            file.truncate(length)
            file.seek(max(length - 1, 0))
            checkpoint = Checkpoint(target, file, record)
            if file.read(1) not in (b"", b"\n"):
                checkpoint.append(b"\n")
            yield checkpoint


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(65536)


def _lock_path(target: Path) -> Path:
    return target.with_name(target.name + ".lock")


@contextmanager
def _sole_writer(target: Path) -> Iterator[None]:
    import filelock  # slow to import, and only writers need it

    lock = _lock_path(target)
    try:
        held = filelock.FileLock(lock).acquire(blocking=False)
    except OSError as error:
        # A lock file that cannot be created may be reported as held, too.
        if isinstance(error, filelock.Timeout) and lock.exists():
            raise InputError(
                f"{target} is locked: another run is writing to it. Wait, or choose another file."
            ) from None
        cause = error.strerror or "it cannot be created"
        raise InputError(f"Cannot write {lock}: {cause}. Choose another name.") from error
    with held:
        yield
