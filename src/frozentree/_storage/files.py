"""Saving a tree to a file, and loading it."""

import errno
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from frozentree._model.errors import FormatError, OptionError, WrongTypeError
from frozentree._model.messages import shown
from frozentree._model.tree import Tree
from frozentree._storage.json_reader import from_json
from frozentree._storage.json_writer import check_size, to_json


def _path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise WrongTypeError(
            f"Expected a file's path; got {shown(path)}. "
            "With an open file, use to_json or from_json."
        )
    return Path(path)


def save(tree: Tree, path: str | os.PathLike[str]) -> None:
    """Write the tree to a file, as `to_json` gives it. A failure leaves the old file whole.

    As with `open`, a read-only file is refused, and a file keeps its owner, permissions and links.
    """
    data = to_json(tree).encode()
    try:
        _write(Path(os.path.realpath(_path(path))), data)
    except OSError as error:  # Name the caller's path, and not the temporary file.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _write(path: Path, data: bytes) -> None:
    """Replace the file atomically, unless that would lose its owner or its other hard links."""
    try:
        old = path.stat()
    except FileNotFoundError:
        return _replace(path, data, None)
    if not stat.S_ISREG(old.st_mode):
        raise OptionError(f"{path} is not a regular file, so a tree cannot be saved in its place.")
    os.close(os.open(path, os.O_WRONLY))  # Renaming would ignore the file's own permissions.
    if old.st_nlink == 1:
        try:
            return _replace(path, data, old)
        except OSError as error:
            # The folder is read-only, the owner cannot be kept, or the file is a mount point.
            if error.errno not in (errno.EACCES, errno.EROFS, errno.EPERM, errno.EBUSY):
                raise
    return _overwrite(path, data)


def _replace(path: Path, data: bytes, old: os.stat_result | None) -> None:
    """Write a temporary file and rename it, so that readers see the old tree or the new one."""
    temporary = path.with_name(f".frozentree-{os.urandom(8).hex()}.tmp")
    try:
        temporary.touch(0o600 if old else 0o666, exist_ok=False)
        with temporary.open("wb") as file:
            if old:
                if (new := temporary.stat()).st_uid != old.st_uid or new.st_gid != old.st_gid:
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                shutil.copystat(path, temporary)
            _write_to_disk(file, data)
        temporary.replace(path)
    finally:
        with suppress(OSError):  # It is gone if all went well, or was never made.
            temporary.unlink()


def _overwrite(path: Path, data: bytes) -> None:
    """Write in place, and put the old contents back if that fails."""
    old = path.read_bytes()
    try:
        with path.open("r+b") as file:
            _write_to_disk(file, data)
    except BaseException:
        with path.open("r+b") as file:
            _write_to_disk(file, old)
        raise


def _write_to_disk(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.truncate()
    file.flush()
    os.fsync(file.fileno())


def load(path: str | os.PathLike[str]) -> Tree:
    """The tree that `save` wrote. No code is run, and anything amiss in it is a `FormatError`."""
    try:
        return from_json(_contents(_path(path)))
    except FormatError as error:
        raise FormatError(f"Cannot load {path}. {error}") from None


def _contents(path: Path) -> bytes:
    check_size(path.stat().st_size)
    data = bytearray()
    with path.open("rb") as file:
        while chunk := file.read(2**20):  # A pipe has no size until it has been read.
            data += chunk
            check_size(len(data))
    return bytes(data)
