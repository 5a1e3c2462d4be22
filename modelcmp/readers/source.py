"""The bytes of a file, unpacked, within the size limit."""

import io
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from pandas.io.common import get_handle

from modelcmp.errors import InputError
from modelcmp.files import FilePath, expanded

# The standard library reads Zstandard, also within zip files, from Python 3.14 on.
if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

Source = FilePath | IO[Any]

# At either limit, reading stays under 4 GB of memory.
MAX_BYTES = 200 * 10**6
MAX_CELLS = 60 * 10**6
_LESS = "keep only the rows and columns you need."
_CHUNK = 2**18
# By pandas' name for each. A tar archive comes last, as it may lie inside any of the others.
_PACKINGS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK\x03\x04",
    "tar": rb"(?s).{257}ustar[\0 ]",
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}


def source_name(source: Source) -> str:
    """What a message calls a path or an open file."""
    if not hasattr(source, "read"):
        return str(expanded(source))
    name = getattr(source, "name", None)
    return name if isinstance(name, str) and name else "The file"


def read_content(source: Source) -> bytes | str:
    """What a file holds, unpacked; text only if the caller opened it as text."""
    name = source_name(source)
    try:
        with nullcontext(source) if hasattr(source, "read") else Path(name).open("rb") as file:
            content = _within_limit(file, name)
    except FileNotFoundError:
        raise InputError(f"File not found: {name}. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder; name a file in it.") from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {name}: {error}.") from None
    for packing, signature in _PACKINGS.items():
        if isinstance(content, bytes) and re.match(signature, content):
            content = _unpacked(content, packing, name)
    return content


def decode(content: bytes | str, encoding: str, source: str) -> str:
    """The text of a file, without its byte-order mark."""
    remedy = 'name its encoding with `encoding=`, such as "cp1252" or "utf-16"'
    try:
        text = content if isinstance(content, str) else content.decode(encoding)
    except LookupError:
        raise InputError(f"Unknown value {encoding!r} for `encoding=`; try cp1252.") from None
    except UnicodeError as error:
        line = getattr(error, "object", b"").count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{source} is not {encoding.upper()} text (line {line}). If it is a CSV file, {remedy}."
        ) from None
    if "\0" in text:
        raise InputError(f"{source} contains NUL bytes. Remove them, or {remedy}.")
    return text.removeprefix("\ufeff")


def check_size(n_bytes: int, name: str) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB unpacked; {_LESS}")


def check_cells(n_cells: int, name: str) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(f"{name} spans more than the limit of {MAX_CELLS:,} cells; {_LESS}")


def _within_limit(stream: Any, name: str) -> Any:
    """All of a stream. Pipes and packed files do not tell their size beforehand."""
    chunks = [stream.read(_CHUNK)]
    size = len(chunks[0])
    while chunks[-1]:
        chunks.append(stream.read(_CHUNK))
        check_size(size := size + len(chunks[-1]), name)
    return chunks[-1].join(chunks)


def _unpacked(content: bytes, packing: str, name: str) -> bytes:
    try:
        if packing == "zip":
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            check_size(sum(member.file_size for member in members), name)
            if any(member.filename in _WORKBOOK_PARTS for member in members):
                return content
        if packing == "zstd":  # pandas would need one more library for it.
            return _within_limit(zstd.open(io.BytesIO(content)), name)
        with get_handle(io.BytesIO(content), "rb", compression=packing, is_text=False) as opened:
            return _within_limit(opened.handle, name)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each kind of packing has its own errors.
        if "Multiple files" in str(error):
            raise InputError(f"{name} holds several files; unpack it and name one.") from None
        kind = "xlsx or zip" if packing == "zip" else packing
        raise InputError(f"{name} is a damaged {kind} file; copy or save it again.") from None
