"""Optional libraries, and what to say when one is not installed."""

from importlib import import_module

from regretless._ground.errors import InputError


class MissingExtraError(ImportError, InputError):
    """An ``ImportError`` to a program, and bad usage to the command line."""


def require(module: str, extra: str) -> None:
    """Import ``module``, or say how to install the extra that brings it."""
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        advice = f'In a clone of regretless, run: pip install ".[{extra}]"'
        raise MissingExtraError(f"this needs {module}. {advice}", name=module) from error
