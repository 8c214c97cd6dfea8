"""Replacing a file in one step."""

import errno
import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def draft_of(path: str | os.PathLike[str], token: str) -> Path:
    """A hidden file in the same folder, so that renaming it is one step."""
    target = Path(path).resolve()
    return target.with_name(f".{target.name[:100]}.{token}.part")


def remove_drafts(path: Path) -> None:
    """Remove what ``replacing`` left when it was killed. Nobody else may be writing ``path``."""
    pattern = draft_of(path, "\n")
    for draft in pattern.parent.glob(glob.escape(pattern.name).replace("\n", "[0-9a-f]" * 8)):
        draft.unlink(missing_ok=True)


@contextmanager
def naming(path: str | os.PathLike[str], only_unnamed: bool = False) -> Iterator[None]:
    """Have system errors name ``path``. They would name its draft, or for a full disk nothing."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (only_unnamed and error.filename):
            raise
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path`` only if the block succeeds."""
    target = Path(path).resolve()  # through a link, so that the link survives
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "Not an ordinary file", os.fspath(path))
    draft = draft_of(path, secrets.token_hex(4))
    with naming(path):
        file = draft.open("x+b")
    try:
        with naming(path, only_unnamed=True), file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
