"""Paths that users give us, and writing to them without losing what was there."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from modelcmp.errors import InputError

FilePath = str | os.PathLike[str]


def expanded(path: FilePath) -> Path:
    """The path with `~` spelled out. One that names no user, such as `~draft.csv`, is kept."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the name of a file, as text or a Path; got {path!r}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises instead)


def check_output_path(path: FilePath) -> Path:
    """The real location, behind any symbolic link, of a file that can be written."""
    given = expanded(path)
    try:
        target = given if _is_stream(given) else Path(os.path.realpath(given))
        obstacle = _obstacle(target)
    except OSError as error:
        obstacle = f"{error.strerror}. Choose another name"
    if obstacle:
        raise InputError(f"Cannot write {path}: {obstacle}.")
    return target


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft to write, which replaces the file only if the block ends without an error.

    The draft lies beside the target and has its suffix. The target keeps its permissions, and
    a symbolic link to it stays a link. A device or a pipe is written directly.
    """
    target = check_output_path(path)
    if _is_stream(target):
        yield target
        return
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        draft.touch()
        if target.exists():
            draft.chmod(target.stat().st_mode)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        # A failed write names the draft, or no file at all.
        if error.errno is None or str(error.filename or draft) not in (str(draft), str(target)):
            raise
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Make room, or choose another place" if is_full else "Choose another place"
        cause = f"Cannot write the file ({error.strerror}). {remedy}"
        raise OSError(error.errno, cause, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()


def _obstacle(target: Path) -> str | None:
    """Why the file cannot be written, with a remedy."""
    folder = target.parent
    if target.is_dir():
        return "it is a folder. Give the name of a file in it"
    if not folder.is_dir():
        return f"the folder {folder} does not exist. Create it, or choose another"
    if target.exists() and not os.access(target, os.W_OK):
        return "the file is read-only. Choose another name"
    if not _is_stream(target) and not os.access(folder, os.W_OK | os.X_OK):
        return f"the folder {folder} is read-only. Choose another"
    return None
