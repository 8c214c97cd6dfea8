"""A file as people save it gives the clean file's result, or a message that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import re
import sys
import zipfile
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from streams import shop

import regretless as rl
from regretless._features.cursor import count
from regretless._readers import ReadOptions, open_table, text_blocks


class Command(NamedTuple):
    """A command's options for ``TABLE``: by the names of its columns, and by their positions."""

    named: str
    numbered: str


#: Every command that reads a table. The numbers that it prints must not depend on the file's form.
COMMANDS = {
    "learn": Command("--target sales --json", "--target 4 --json"),
    "predict": Command("--model ../clean.rgl", "--model ../clean.rgl"),
}

FEATURES, SALES = shop(300)
DAYS = [date(2024, 1, 1) + timedelta(row) for row in range(300)]
TABLE = FEATURES.with_columns(sales=SALES, day=pl.Series(DAYS))
CLEAN = TABLE.write_csv()
LINES = CLEAN.splitlines()
RECORDS = json.loads(TABLE.write_json())


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.fixture(params=COMMANDS)
def command(request, cli, monkeypatch):
    """Runs a command on files of the given contents, which come in several blocks."""
    cli("learn", write("clean.csv", CLEAN), "--target", "sales", "--model", "clean.rgl")
    Path("work").mkdir()
    monkeypatch.chdir("work")
    monkeypatch.setattr(text_blocks, "BLOCK", 6000)

    def run(*contents, options=(), by="named"):
        names = [c if c == "-" else write(f"in[{n}].dat", c) for n, c in enumerate(contents)]
        return cli(request.param, *names, *getattr(COMMANDS[request.param], by).split(), *options)

    return run


@pytest.fixture
def learn(cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 3000)
    return lambda content, *options, target="sales": cli(
        "learn", write("in.dat", content), "--target", target, "--json", *options
    )


def numbers(outcome):
    assert outcome.code == 0, outcome.err
    found = re.findall(r"-?\d+\.\d+(?:e[-+]?\d+)?", outcome.out)
    assert found
    return list(map(float, found))


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", text)
    return buffer.getvalue()


def parquet(table=TABLE):
    table.write_parquet(buffer := io.BytesIO(), row_group_size=64)
    return buffer.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "d mmm yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def prices(spell, **options):
    return TABLE.with_columns(price=pl.Series(map(spell, TABLE["price"]))).write_csv(**options)


def with_cell(line, column, value, text=CLEAN):
    rows = [row.split(",") for row in text.splitlines()]
    rows[line - 1][column] = value
    return "\n".join(map(",".join, rows))


ROWS = [TABLE.columns, *TABLE.rows()]
EUROPEAN = TABLE.write_csv(separator=";", decimal_comma=True)
SAME = {
    "parquet": parquet(),
    "parquet of text": parquet(TABLE.cast(pl.String)),
    "gzipped parquet": gzip.compress(parquet()),
    "json lines": TABLE.write_ndjson(),
    "json lines without gaps": json_lines(
        {key: value for key, value in record.items() if value is not None} for record in RECORDS
    ),
    "json lines with NaN": json_lines(RECORDS).replace("null", "NaN").replace("\n", "\r\n\r\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
    "tabs": TABLE.write_csv(separator="\t"),
    "bars": TABLE.write_csv(separator="|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": TABLE.write_csv(decimal_comma=True),
    "thousands": prices("{:,.2f}".format),
    "european thousands": re.sub(r"(?m)^(\d)(\d{3},)", r"\1.\2", EUROPEAN),
    "currency": prices("${:,.2f}".format),
    "all quoted": TABLE.write_csv(quote_style="always"),
    "padded": CLEAN.replace(",", " , "),
    "space before quotes": TABLE.write_csv(quote_style="non_numeric").replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": "\n".join([*LINES[:5], ",,,,", *LINES[5:200], " , ,,,", *LINES[200:], ",,,,"]),
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,,,\n,,,,\n" + CLEAN,
    "title with commas": "Sales, by town, in euros\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "NA": TABLE.write_csv(null_value="NA"),
    "question marks": TABLE.write_csv(null_value="?"),
    "upper-case header": "\n".join([LINES[0].upper(), *LINES[1:]]),
    "a row of dashes for units": "\n".join([LINES[0], "-,,-,[-],", *LINES[1:]]),
    "a row of units": "\n".join([LINES[0], "$,,m2,-,", *LINES[1:]]),
    "day first": TABLE.write_csv(date_format="%d/%m/%Y"),
    "month first": TABLE.write_csv(date_format="%m/%d/%y"),
    "month names": TABLE.with_columns(pl.col("day").dt.strftime("%B %-d, %Y")).write_csv(),
}
#: Excel keeps 16 digits, and another order of columns changes that of sums.
NEARLY_THE_SAME = {
    "excel": workbook(empty=[], notes=[["Read me"], ["Prices are in euros"]], sales=ROWS),
    "excel with a title": workbook(sales=[[], ["Sales report"], [], *ROWS]),
    "another order": TABLE.select(reversed(TABLE.columns)).write_csv(),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_table_gives_the_same_result(command, form):
    assert numbers(command(SAME[form])) == numbers(command(CLEAN))


@pytest.mark.parametrize("form", NEARLY_THE_SAME)
def test_some_forms_differ_by_rounding(command, form):
    result, expected = numbers(command(NEARLY_THE_SAME[form])), numbers(command(CLEAN))
    assert sorted(result) == pytest.approx(sorted(expected), rel=1e-5)


def test_without_a_header_columns_are_positions(command):
    assert numbers(command("\n".join(LINES[1:]), by="numbered")) == numbers(command(CLEAN))


def test_several_files_in_any_forms_are_one_table(command):
    upper = TABLE[100:150].select(reversed(TABLE.columns)).rename(str.upper)
    parts = [TABLE[:100].write_csv(), upper.write_csv(separator=";", decimal_comma=True)]
    parts += [LINES[0], parquet(TABLE[150:200]), TABLE[200:250].write_ndjson()]
    parts += [TABLE[250:].write_csv(include_header=False)]
    assert numbers(command(*parts)) == numbers(command(CLEAN))
    assert "in[1].dat, there is no column 'size'" in command(CLEAN, parquet(TABLE.drop("size"))).err


@pytest.mark.parametrize("form", ["crlf", "gzip", "utf-16", "json lines", "parquet", "zip"])
def test_standard_input(command, monkeypatch, form):
    with Path(write("piped", SAME[form])).open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert numbers(command("-")) == numbers(command(CLEAN))


BAD = {
    "line 250, column 'price': 'cheap' is not a number": with_cell(250, 0, "cheap"),
    "line 3, column 'price': 'cheap' is not a number": with_cell(3, 0, "cheap"),
    "line 253, column 'size'": "Title\n\n" + with_cell(250, 2, "inf").replace("\n", "\n\n", 1),
    "line 250: the row has 6 cells": with_cell(250, 3, "1,2"),
    "line 302: the row has 2 cells": CLEAN + "12.5,Os",
    "line 302: the row has 3 cells": TABLE.write_csv(quote_style="non_numeric") + '1,"Oslo",2\n',
    "line 290: a quote is never closed": with_cell(290, 1, '"Oslo'),
    "line 301: '{\"price\": 1' is no record": json_lines(RECORDS) + '{"price": 1',
    "line 301, column 'size': 'big' is not": json_lines([*RECORDS, RECORDS[0] | {"size": "big"}]),
    "line 303, column 'price': 'x' is not": workbook(a=[[], *ROWS, ["x", *ROWS[1][1:]]]),
    "has the sheets 'a', 'b'. Give --sheet": workbook(a=ROWS, b=ROWS[:3]),
    "line 1: '// export' is no record": "// export\n" + json_lines(RECORDS),
    "not JSON Lines": TABLE.write_json(),
    "damaged or cut short: Compressed": gzip.compress(CLEAN.encode())[:-200],
    "is damaged or cut short": parquet()[:-30],
    "two columns are named 'price'": CLEAN.replace("size", "price", 1),
    "is empty": "",
    "is not text": bytes(range(256)) * 4,
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_is_refused_with_its_place(command, message):
    outcome = command(BAD[message])
    assert outcome.code == 2
    assert message in outcome.err


def test_skipped_rows_are_counted_and_listed_and_change_nothing_else(command):
    bad = {5: "cheap,Oslo,1,2,2024-01-01", 6: "1,Oslo", 200: "1,Oslo,inf,2,2024-01-01"}
    lines = list(LINES)
    for line, text in bad.items():
        lines.insert(line - 1, text)
    outcome = command("\n".join(lines), options=["--rejects", "rejects.csv"])
    assert numbers(outcome) == numbers(command(CLEAN))
    assert "Skipped 3 bad rows" in outcome.err
    rejects = pl.read_csv("rejects.csv")
    assert rejects["place"].to_list() == [f"in[0].dat, line {line}" for line in bad]
    assert rejects["row"].to_list() == list(bad.values())
    assert rejects["column"].to_list() == ["price", None, "size"]


def test_the_clean_file_gives_the_librarys_result(learn):
    expected = rl.Regressor().partial_fit(FEATURES, SALES).report().loss
    for town in ["Oslo", '27" tv', '"two\nlines, ""quoted"""']:
        assert learn(CLEAN.replace("Oslo", town), "--ignore", "day").json["loss"] == expected


def test_a_header_of_numbers_needs_the_option(learn):
    text = "\n".join(["2020,town,2021,2022,day", *LINES[1:]])
    assert "--header" in learn(text, target=2022).err
    assert learn(text, "--header", target=2022).json["loss"] == learn(CLEAN).json["loss"]


UNLEARNABLE = {
    "line 250, column 'sales'": with_cell(250, 3, "1e999"),
    "no column 'sales'; did you mean 'sails'": CLEAN.replace("sales", "sails", 1),
    "numbers with a unit": prices("{:.0f} kg".format),
    "Give --decimal": "x,sales\n" + '"1,234",1\n' * 20,
    "Give --decimal . or": "x;sales\n" + "1;5\n" * 1000 + "1.234;5\n",
    "line 20: this is a row of totals": "town,sales\n" + "a,1.5\nb,2\n" * 9 + "Total,31.5\n",
    "no row with a target": LINES[0],
    "line 301, column 'late': the first rows lack": json_lines([*RECORDS, {"late": 1}]),
}


@pytest.mark.parametrize("message", UNLEARNABLE)
def test_a_refused_file_leaves_nothing_behind(learn, message):
    outcome = learn(UNLEARNABLE[message], "--model", "m.rgl", "--predictions", "p.csv")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["in.dat"]


def test_options_settle_what_was_refused(learn):
    expected = learn(CLEAN).json["loss"]
    assert learn(json_lines([*RECORDS, {"late": 1}]), "--ignore", "late").json["loss"] == expected
    two_sheets = workbook(old=ROWS[:9], Sales=ROWS)
    assert learn(two_sheets, "--sheet", "sales").json["loss"] == pytest.approx(expected)


def test_a_model_remembers_the_order_of_its_dates(cli, learn):
    def predicted(model, day, *options):
        write("new.csv", f"price,town,size,day\n1,Oslo,2,{day}\n")
        return cli("predict", "new.csv", "--model", model, *options)

    learn(SAME["day first"], "--model", "dmy.rgl")
    learn(CLEAN, "--model", "ymd.rgl")
    expected = predicted("ymd.rgl", "2024-02-01").out
    assert predicted("dmy.rgl", "01/02/2024").out == expected != predicted("dmy.rgl", "2/1/24").out
    assert "Give --date-order" in predicted("ymd.rgl", "01/02/2024").err
    assert predicted("ymd.rgl", "02/01/2024", "--date-order", "mdy").out == expected


def test_day_numbers_are_dates_where_dates_are_expected(cli, learn):
    numbered = TABLE.with_columns(pl.col("day").cast(pl.Int64) + 25_569)
    assert numbered["day"][0] == 45_292  # 1 January 2024 in a spreadsheet
    timed = ("--time", "day", "--delay", "2d")
    assert "'45292' could be a spreadsheet's date" in learn(numbered.write_csv()).err
    unnamed = numbered.rename({"day": "income"}).write_csv()
    assert (
        learn(unnamed).json["loss"] == learn(numbered.write_csv(), "--no-day-numbers").json["loss"]
    )
    assert "Give --day-numbers" in learn(unnamed, "--time", "income", "--delay", "2").err
    outcome = learn(numbered.write_csv(), *timed, "--day-numbers", "--model", "days.rgl")
    assert outcome.json == learn(CLEAN, *timed, "--model", "dates.rgl").json
    assert "day numbers in 'day' read as dates" in outcome.err
    rl.Regressor().partial_fit(TABLE.drop("sales"), SALES).save("python.rgl")
    for model in ("days.rgl", "dates.rgl", "python.rgl"):
        forms = (CLEAN, SAME["day first"], numbered.write_csv(), parquet(numbered))
        results = [numbers(cli("predict", write("new", form), "--model", model)) for form in forms]
        assert results[1:] == results[:1] * 3
    assert "is not a date" in cli("predict", "new", "--model", model, "--no-day-numbers").err


@pytest.mark.parametrize("form", ["csv", "json", "escaped json", "parquet"])
def test_text_that_looks_the_same_is_the_same(cli, learn, form):
    plain = TABLE.with_columns(pl.col("town").replace("Oslo", "São Paulo"))
    plain = plain.rename({"price": "list price"})
    spellings = ["São Paulo", "São\xa0Paulo", "Sa\u0303o Paulo", "São\u202fPaulo\xa0"]
    towns = [
        spellings[row % 4] if town == "São Paulo" and row > 200 else town
        for row, town in enumerate(plain["town"])
    ]
    odd = plain.with_columns(town=pl.Series(towns)).rename({"list price": "list\xa0price"})
    content = {
        "csv": odd.write_csv(),
        "json": odd.write_ndjson(),
        "escaped json": json_lines(json.loads(odd.write_json())),
        "parquet": parquet(odd.cast({"town": pl.Categorical})),
    }[form]
    expected = learn(plain.write_csv(), "--model", "m.rgl").json
    assert learn(content).json == expected
    assert (
        cli("predict", "in.dat", "--model", "m.rgl", "--keep", "town")
        .table["town"]
        .equals(odd["town"])
    )


def test_a_first_row_of_dashes_is_data_if_other_rows_have_them(cli, learn):
    learn(CLEAN, "--model", "m.rgl")
    write("new.csv", "price,town,size,day\n-,,-,\n5,Oslo,-,2024-01-01\n")
    assert len(cli("predict", "new.csv", "--model", "m.rgl").table) == 2


def test_nested_json_has_dotted_names(learn):
    nested = [{"item": {"price": r["price"], "more": [r["size"]]}, **r} for r in RECORDS]
    outcome = learn(json_lines(nested), "--ignore", "price,size")
    assert "Numbers: item.price, item.more.1" in outcome.err
    assert outcome.json["loss"] == learn(CLEAN).json["loss"]


def test_a_workbooks_cells_keep_their_digits(tmp_path):
    rows = [["x", "zip"], [1.234567890123e-12, "00501"], [2 / 3, "00502"], [True, "00501"]]
    with open_table(str(write(tmp_path / "a.xlsx", workbook(a=rows))), ReadOptions()) as table:
        table.expect(table.kinds(table.names))
        assert next(table.chunks()).frame.rows() == list(map(tuple, rows[1:]))


def test_a_late_byte_in_another_encoding_names_its_line(learn):
    content = b"a,sales\n" + b"x,1.5\n" * 1000 + b"caf\xe9,2\n"
    assert "line 1,002: the byte 0xe9" in learn(content).err
    assert learn(content, "--encoding", "cp1252").json["rows"] == 1001


def test_an_endless_line_is_refused(learn, monkeypatch):
    monkeypatch.setattr(text_blocks, "LONGEST_LINE", 1 << 18)
    assert "line 302 is longer than the limit" in learn(CLEAN + "x" * 10_000_000).err


def test_types_come_from_the_text(learn):
    rows = [
        f"{row % 7:05},{10**17 + row % 3},{row}e{500 + row:06},{row % 5 + (row > 150) / 2},"
        f"{row % 2 == 0},{'late' if row > 250 else ''},{row / 7}"
        for row in range(100, 400)
    ]
    text = "\n".join(["zip,card,hex,count,flag,note,sales", *rows])
    assert learn(text, "--model", "m.rgl").json["rows"] == 300
    columns = rl.load("m.rgl")._dicts.model.encoder.columns
    assert (columns.numeric, columns.text) == (("count", "flag"), ("zip", "card", "hex", "note"))


def test_every_reference_table_has_the_rows_that_its_page_states(data):
    stated = re.findall(r"(?m)^\| `(\S+\.\w+)` \| ([\d,]+) \|", (data / "README.md").read_text())
    assert len(stated) > 30
    for name, rows in stated:
        with open_table(str(next(data.rglob(name))), ReadOptions(takes_sparse=True)) as table:
            table.expect(table.kinds(table.names))
            assert f"{sum(len(chunk.frame) for chunk in table.chunks()):,}" == rows, name


@pytest.mark.parametrize("late", ["2.5", "1e3", "", "99999999999999999999"])
def test_a_column_of_whole_numbers_may_turn_out_to_have_others(late, tmp_path, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 200)
    cells = [str(row % 7) for row in range(300)]
    cells[150] = late
    (path := tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{c},1\n" for c in cells))
    with open_table(str(path), ReadOptions()) as table:
        table.expect(table.kinds(table.names))
        read = [value for chunk in table.chunks() for value in chunk.frame["x"]]
    assert read == [float(cell) if cell else None for cell in cells]


@pytest.mark.parametrize("size", [0, 100, (1 << 20) + 77])
def test_bytes_are_counted_as_python_counts_them(size):
    data = b"\n" * 1000 + np.random.default_rng(0).bytes(size)
    assert count(data, b"\n") == data.count(b"\n")
