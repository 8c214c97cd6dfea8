"""Opening a file as a table. Its content decides the format, not its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from regretless._ground.errors import quoted
from regretless._readers.binary import BinaryTable
from regretless._readers.delimited import DelimitedTable
from regretless._readers.json_lines import JsonLinesTable
from regretless._readers.recognise import recognise
from regretless._readers.source import Source, open_source
from regretless._readers.sparse import SparseTable
from regretless._readers.table import ReadOptions, Table
from regretless._readers.text_blocks import open_text


@contextmanager
def open_table(path: str, options: ReadOptions) -> Iterator[Table]:
    """A file, or ``-`` for standard input."""
    with open_source(path, options.stop) as source:
        yield _table(source, options)


def _table(source: Source, options: ReadOptions) -> Table:
    if source.container == "Excel":
        from regretless._readers.workbook import read_sheet  # slow to import

        sheet, text = read_sheet(source, options.sheet)
        table = DelimitedTable(source, replace(options, separator=","), text)
        table.notes[:2] = [f"the sheet {quoted(sheet)}"]
        return table
    if source.container:
        return BinaryTable(source, options)
    text = open_text(source, options)
    form = options.format or ("csv" if options.separator else recognise(source.name, text.top))
    if form in ("libsvm", "vw"):
        return SparseTable(source, options, text, form)
    return (JsonLinesTable if form == "jsonl" else DelimitedTable)(source, options, text)
