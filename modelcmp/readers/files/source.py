"""The bytes of a file, unpacked, within the size limit."""

import gzip
import os
import zlib
from pathlib import Path
from typing import BinaryIO

from modelcmp.errors import InputError

MAX_BYTES = 10**9
_BEST_GZIP_RATIO = 1032


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with a leading ~ replaced by the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on Excel's ~$book.xlsx)


def read_bytes(path: Path) -> bytes:
    """The contents of a plain or gzipped file."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file in it.")
    try:
        size = path.stat().st_size
        check_size(size, path)
        with path.open("rb") as file:
            is_packed = file.peek(2)[:2] == b"\x1f\x8b"
            # Only a pipe, which has no size, gets a bound: `read` reserves all that it is allowed.
            bound = -1 if path.is_file() else MAX_BYTES + 1
            content = _unpack(file, size, path) if is_packed else file.read(bound)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged gzip file; copy or pack it again.") from None
    except FileNotFoundError:
        raise InputError(f"File not found: {path}. Check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    check_size(len(content), path)
    return content


def check_size(n_bytes: int, path: Path) -> None:
    """Refuse contents past the limit."""
    if n_bytes > MAX_BYTES:
        raise InputError(
            f"{path} is over the limit of 1 GB unpacked; keep only the rows and columns you need."
        )


def _unpack(file: BinaryIO, size: int, path: Path) -> bytes:
    file.seek(max(size - 4, 0))
    stated_size = int.from_bytes(file.read(4), "little")
    if MAX_BYTES < stated_size <= size * _BEST_GZIP_RATIO:
        raise InputError(
            f"{path} is over the limit of 1 GB unpacked, or is a damaged gzip file; "
            "pack only the rows and columns you need."
        )
    file.seek(0)
    with gzip.GzipFile(fileobj=file) as stream:
        # The stated size wraps at 4 GB and covers one member, so measure before keeping anything.
        while stream.read(2**20):
            check_size(stream.tell(), path)
        stream.seek(0)
        return stream.read()
