"""The errors that users can cause, and so can mend."""


class InputError(ValueError):
    """Data, a setting or a model file that cannot be used. The message names place and cause."""


class RowError(InputError):
    """Trouble in one row, counted from 0 within the call. Readers restate it as a file's line."""

    def __init__(self, row: int, column: str | None, problem: str) -> None:
        super().__init__(row, column, problem)
        self.row, self.column, self.problem = row, column, problem

    def __str__(self) -> str:
        return self.at(f"row {self.row}")

    def at(self, place: str) -> str:
        """The message, with the row called ``place``."""
        column = "" if self.column is None else f", column {quoted(self.column)}"
        return f"{place}{column}: {self.problem}"


def quoted(value: object, limit: int = 60) -> str:
    """Users' text for a message: short, in quotes, with control characters escaped."""
    if isinstance(value, str):
        return repr(str(value) if len(value) <= limit else value[:limit] + "...")
    return printable(str(value))[:limit]


def printable(text: str) -> str:
    """Text that a terminal will show and not obey."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
