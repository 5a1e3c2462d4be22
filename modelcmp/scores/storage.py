"""Saved files on disk: read, replaced in one step, or appended to by one writer."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from modelcmp.errors import InputError
from modelcmp.files import FilePath, check_output_path, replacing
from modelcmp.scores.file_format import FORMAT, fit_line, header_line, parse_lines, record_lines
from modelcmp.scores.journal import Header
from modelcmp.scores.record import Fit, Record

_OPENING = f'{{"format": "{FORMAT}"'.encode()
_MARK = re.compile(rf'"format"\s*:\s*"{FORMAT}"'.encode())


def is_saved_file(path: Path) -> bool:
    """Whether the file opens with our header, whatever it is called."""
    start = _first_bytes(path)
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and bool(_MARK.search(start))


def load(path: Path) -> Record:
    with path.open("rb") as lines:
        record, _ = parse_lines(lines, str(path))
    if record is None or record.frame.empty:
        raise InputError(f"{path} holds no finished score. Run again with it as `checkpoint=`.")
    return record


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
    # Only a checkpoint makes a lock file; a plain save leaves nothing but its result.
    with (
        _sole_writer(target) if _lock_path(target).exists() else nullcontext(),
        replacing(target) as draft,
        draft.open("wb") as file,
    ):
        file.writelines(record_lines(record))


class Checkpoint:
    """A saved file, open for appending. `record` is what it held when it was opened."""

    def __init__(self, file: BinaryIO, record: Record | None) -> None:
        self._file = file
        self.record = record
        self._header: Header | None = None
        self._has_written = False

    def add_header(self, header: Header, *, planned: Iterable[str]) -> None:
        """Write the header ahead of the next fit, so that a run that adds none changes nothing.

        The first that is written also names the `planned` datasets that are not yet loaded.
        """
        if not self._has_written:
            later = tuple(name for name in planned if name not in header.record.datasets)
            header = replace(header, record=replace(header.record, unreached=later))
        self._header = header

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
        record, length = None, 0
        if target.exists():
            with target.open("rb") as lines:
                record, length = parse_lines(lines, str(path))
        # Unbuffered, so that a killed process has already handed over every finished fit.
        with target.open("a+b", buffering=0) as file:
            file.truncate(length)
            file.seek(max(length - 1, 0))
            checkpoint = Checkpoint(file, record)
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

    try:
        held = filelock.FileLock(_lock_path(target)).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"{target} is locked: another run is writing to it. Wait, or choose another file."
        ) from None
    with held:
        yield
