"""Floor 5: the command line."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from regretless._ground.errors import InputError, printable


def main() -> None:
    """The whole of a process, which it ends."""
    # Matrices here are small, and idle BLAS threads would spin on the cores that parse and learn.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(1_000_000)  # imports make many objects and no garbage
    # Once glibc has freed so large a block, it stops handing smaller ones back to the system, only
    # to fault their pages in again for the next part of a file. See mallopt(3).
    bytes(31 << 20)
    status: list[int] = []
    atexit.register(_leave_at_once, status)  # first, so that it runs last
    status.append(run_command())
    sys.exit(status[0])


def run_command() -> int:
    """That in ``sys.argv``. 0 is success, and 2 is bad input or usage."""
    from regretless._cli.commands import app

    try:
        app(prog_name="regretless")
    except SystemExit as ending:
        return int(ending.code or 0)
    except (InputError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
        print(f"Error: {printable(message)}", file=sys.stderr)
    except MemoryError:
        print("Error: there is not enough memory for this", file=sys.stderr)
    return 2


def _leave_at_once(status: list[int]) -> None:
    """Taking every module apart would be slow beside a small run. After a crash, Python does."""
    with suppress(OSError):  # Python then tries again, and reports it
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        for code in status:
            os._exit(code)
