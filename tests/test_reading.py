"""A file as people save it gives the clean file's result, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from pathlib import Path

import polars as pl
import pytest
from streams import shop

import regretless as rl
from regretless._readers import text_blocks

FEATURES, SALES = shop(300)
TABLE = FEATURES.with_columns(sales=SALES)
CLEAN = TABLE.write_csv()
LINES = CLEAN.splitlines()


@pytest.fixture(params=[1 << 22, 3000], ids=["one block", "many blocks"])
def learn(request, cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", request.param)

    def run(content, *options, target="sales"):
        Path("in[1].dat").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("learn", "in[1].dat", "--target", target, "--json", *options)

    return run


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", text)
    return buffer.getvalue()


def parquet():
    TABLE.write_parquet(buffer := io.BytesIO(), row_group_size=64)
    return buffer.getvalue()


def prices(spell, **options):
    return TABLE.with_columns(price=pl.Series(map(spell, TABLE["price"]))).write_csv(**options)


def with_cell(line, column, value):
    rows = [row.split(",") for row in LINES]
    rows[line - 1][column] = value
    return "\n".join(map(",".join, rows))


SAME = {
    "clean": CLEAN,
    "parquet": parquet(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
    "tabs": TABLE.write_csv(separator="\t"),
    "bars": TABLE.write_csv(separator="|"),
    "decimal commas": TABLE.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": TABLE.write_csv(decimal_comma=True),
    "thousands": prices("{:,.2f}".format),
    "european thousands": re.sub(
        r"(?m)^(\d)(\d{3},)", r"\1.\2", TABLE.write_csv(separator=";", decimal_comma=True)
    ),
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
    "empty rows": "\n".join([*LINES[:5], ",,,", *LINES[5:200], " , ,,", *LINES[200:], ",,,"]),
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "title with commas": "Sales, by town, in euros\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "NA": TABLE.write_csv(null_value="NA"),
    "question marks": TABLE.write_csv(null_value="?"),
    "upper-case header": "\n".join([LINES[0].upper(), *LINES[1:]]),
    "line ends in cells": CLEAN.replace("a town with a long name", '"two\nlines, ""quoted"""'),
    "stray quotes": CLEAN.replace("Oslo", '27" tv'),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_table_gives_the_same_result(learn, form):
    report, expected = learn(SAME[form]).json, rl.Regressor().partial_fit(FEATURES, SALES).report()
    assert (report["rows"], report["loss"]) == (300, expected.loss)


def test_without_a_header_columns_are_positions(learn):
    assert learn("\n".join(LINES[1:]), target=4).json["loss"] == learn(CLEAN).json["loss"]


def test_a_header_of_numbers_needs_the_option(learn):
    text = "\n".join(["2020,town,2021,2022", *LINES[1:]])
    assert "--header" in learn(text, target=2022).err
    assert learn(text, "--header", target=2022).json["loss"] == learn(CLEAN).json["loss"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_cell(250, 0, "cheap"), "line 250, column 'price': 'cheap' is not a number"),
        (with_cell(3, 0, "cheap"), "line 3, column 'price': 'cheap' is not a number"),
        (
            "Title\n\n" + with_cell(250, 2, "inf").replace("\n", "\n\n", 1),
            "line 253, column 'size'",
        ),
        (with_cell(250, 3, "1e999"), "line 250, column 'sales'"),
        (with_cell(250, 3, "1,2"), "line 250: the row has 5 cells"),
        (CLEAN + "12.5,Os", "line 302: the row has 2 cells"),
        (
            TABLE.write_csv(quote_style="non_numeric") + '1,"Oslo"\n',
            "line 302: the row has 2 cells",
        ),
        (with_cell(290, 1, '"Oslo'), "line 290: a quote is never closed"),
        (gzip.compress(CLEAN.encode())[:-200], "cut short"),
        (parquet()[:-30], "cut short"),
        (CLEAN.replace("size", "price", 1), "two columns are named 'price'"),
        (CLEAN.replace("sales", "sails", 1), "no column 'sales'; did you mean 'sails'"),
        (prices("{:.0f} kg".format), "numbers with a unit"),
        ("x,sales\n" + '"1,234",1.0\n'.replace("1.0", "1") * 20, "Give --decimal"),
        ("town,sales\n" + "a,1.5\nb,2\n" * 9 + "Total,31.5\n", "line 20: this is a row of totals"),
        ("", "is empty"),
        (LINES[0], "no row with a target"),
        (bytes(range(256)) * 4, "not CSV text"),
    ],
    ids=lambda value: value if len(value) < 60 and isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_place(learn, content, message):
    outcome = learn(content, "--model", "m.rgl", "--predictions", "p.csv")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["in[1].dat"]


def test_a_late_byte_in_another_encoding_names_its_line(cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 1000)
    Path("in.csv").write_bytes(b"a,y\n" + b"x,1.5\n" * 500 + b"caf\xe9,2\n")
    assert "line 502: the byte 0xe9" in cli("learn", "in.csv", "--target", "y").err
    assert (
        cli("learn", "in.csv", "--target", "y", "--encoding", "cp1252", "--json").json["rows"]
        == 501
    )


def test_an_endless_line_is_refused(learn, monkeypatch):
    monkeypatch.setattr(text_blocks, "LONGEST_LINE", 1 << 20)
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
