"""Floor 5: the command line."""

import gc
import os
import sys

from regretless._ground.errors import InputError, printable


def main() -> None:
    """Exit 0 is success, and 2 is bad input or usage."""
    # Matrices here are small, and idle BLAS threads would spin on the cores that parse and learn.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(1_000_000)  # imports make many objects and no garbage
    # Once glibc has freed so large a block, it stops handing smaller ones back to the system, only
    # to fault their pages in again for the next part of a file. See mallopt(3).
    bytes(31 << 20)
    from regretless._cli.commands import app

    try:
        app(prog_name="regretless")
    except (InputError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
        print(f"Error: {printable(message)}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: there is not enough memory for this", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or the interpreter would spend a tenth of a small run collecting at exit
