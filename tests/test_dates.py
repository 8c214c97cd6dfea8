from datetime import datetime, timedelta

import polars as pl
import pytest

from regretless._features.dates import AmbiguousDatesError, infer_format, parse_dates
from regretless._ground.errors import RowError

TIMES = [datetime(1998, 12, 25) + timedelta(days=97 * n, seconds=40_033 * n) for n in range(90)]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d"),
        *("%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M", "%d-%b-%y", "%B %d, %Y", "%d %b %Y"),
        *("%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S +0000"),
        *("%Y%m%d", "%Y%m%dT%H%M%S", "%Y-%m", "%b %Y", "%A, %B %d, %Y"),
    ],
)
def test_dates_are_read_as_python_reads_them(spelling):
    text = [time.strftime(spelling) for time in TIMES]
    column = pl.Series([*text, "NA", None])
    expected = [datetime.strptime(cell, spelling) for cell in text]
    assert parse_dates(column, infer_format(column)).to_list() == [*expected, None, None]


def test_zones_fractions_and_times_of_day():
    column = pl.Series(["2024-03-01T01:00:00.25+05:30", " 2024-03-01", "2024-03-01 23:00-02"])
    expected = ["2024-02-29 19:30:00.250000", "2024-03-01 00:00:00", "2024-03-02 01:00:00"]
    assert list(map(str, parse_dates(column, "ymd"))) == expected
    clock = pl.Series(["9:05", "12:00 PM"])
    assert parse_dates(clock, infer_format(clock)).dt.hour().to_list() == [9, 12]


def test_an_ambiguous_order_is_asked_for():
    column = pl.Series("day", ["01/01/2024", "01/02/2024"])
    with pytest.raises(AmbiguousDatesError, match="1 February 2024 or 2 January 2024"):
        infer_format(column)
    assert infer_format(column, "mdy") == "mdy"


@pytest.mark.parametrize("cells", ["a b", "1.2.10 1.3.11", "555-123-4567", "12.5 7", "10.0.0.1"])
def test_other_text_is_no_date(cells):
    assert infer_format(pl.Series(cells.split())) is None


@pytest.mark.parametrize("cell", ["2023-02-29", "soon", "2024-01-01 25:00", "01-02-2024"])
def test_a_bad_cell_is_named(cell):
    column = pl.Series("day", ["2024-01-01", "2024-01-02", cell])
    with pytest.raises(RowError, match=f"row 2, column 'day': '{cell}' is not a date"):
        parse_dates(column, infer_format(column))
