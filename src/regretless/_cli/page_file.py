"""The file that ``--report`` names."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from regretless._cli.output import require_separate
from regretless._cli.terminal import note
from regretless._ground.errors import InputError, quoted
from regretless._ground.files import naming
from regretless._html.page import Page

_MOST_NAMED = 3


def check_page(path: Path, files: Sequence[str], outputs: Mapping[str, str | Path | None]) -> None:
    """Refuse before the run, and not after."""
    # The ending also stops `--report *.csv` from taking the first input for the page.
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report must end in .html, and {quoted(str(path), 200)} does not")
    for file in files:
        require_separate({"FILE": file, **outputs, "--report": path})
    if path.exists() and not path.is_file():
        raise InputError(f"--report must be an ordinary file, and {quoted(str(path), 200)} is not")
    with naming(path):
        tempfile.TemporaryFile(dir=path.resolve().parent).close()


def save_page(page: Page, path: Path, files: Sequence[str], has_rows: bool, *facts: str) -> None:
    """A run with no new row has no curves, so it leaves an earlier page alone."""
    if not has_rows and path.exists():
        note(f"There is no new row, so {path} is left as it was")
        return
    # Without their folders, because the page may be passed on.
    names = ["standard input" if file == "-" else Path(file).name for file in files]
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    page.subject = " · ".join([", ".join(names[:_MOST_NAMED]) + more, *facts])
    page.save(path)
