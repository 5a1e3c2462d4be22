import gzip
import io
import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.worksheet.cell_range import CellRange
from reading import import_file

from modelcmp.errors import InputError
from modelcmp.readers import formats, source
from modelcmp.readers.numbers import Notation, parse_cell, parse_cells

CLEAN = "dataset,A,B\niris,0.931,0.8\nwine,0.7,0.65\n"
SCORES = {("iris", "A"): 0.931, ("iris", "B"): 0.8, ("wine", "A"): 0.7, ("wine", "B"): 0.65}
ROWS = [["dataset", "A", "B"], ["iris", 0.931, 0.8], ["wine", 0.7, 0.65]]
SAME = {
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'dataset,A,B / iris,"0,931","0,8" / wine,"0,7","0,65"',
    "title": "Results, final\n\n" + CLEAN,
    "padded title": "Results,,\nBy:,me,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group row": "Dataset,Accuracy, / ,A,B / iris,0.931,0.8 / wine,0.7,0.65",
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "a row of units": CLEAN.replace("iris", ",-,-\niris"),
    "spaces": CLEAN.replace(",", " ,\xa0"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "index": ",dataset,A,B / 0,iris,0.931,0.8 / 1,wine,0.7,0.65",
    "saved index": "Unnamed: 0,dataset,A,B / 0,iris,0.931,0.8 / 1,wine,0.7,0.65",
    "unnamed datasets": CLEAN.removeprefix("dataset"),
    "row names of R": CLEAN.replace(",", "\t").removeprefix("dataset\t"),
    "percent": "dataset,A,B / iris,93.1%,80 % / wine,0.7,65.0 ± 1.2%",
    "spread": "dataset,A,B / iris,0.931 ± 0.01,0.8+/-0.1 / wine,0.7 (0.02),6.5e-1±1e-2",
    "joined files": CLEAN.replace("wine", "dataset,A,B\nwine"),
    "code fence": f"```\n{CLEAN}```\n",
    "markdown": "|dataset|A|B| / |:--|--:|---| / |iris|0.931|0.8| / |wine|0.7|0.65|",
    "spaces between cells": "dataset  A  B / iris  0.931  0.8 / wine  0.7  0.65",
    "bold": "dataset,A,B / iris,**0.931**,0.8 / wine,\\textbf{0.7},0.65†",
    "spread in TeX": "dataset,A,B / iris,$0.931 \\pm 0.01$,0.8$\\pm$0.1 / wine,0.7,0.65",
    "other spreads": "dataset,A,B / iris,0.931,0.8 / wine,0.7+0.01,0.65 [0.6; 0.7]",
    "apostrophes": "dataset,A,B / iris,'0.931,'+0.8 / wine,0.7,0.65",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.mark.parametrize("variant", SAME)
def test_untidy_files_read_as_the_clean_one(read, cells, variant):
    record = read(SAME[variant])
    assert cells(record) == SCORES
    assert record.notes[0].startswith("Read with a row per dataset, and the models in columns 'A'")


def test_export_details_as_wide_as_the_table(read, cells):
    record = read("Exported:,2024-01-01 / By:,me /  / model,accuracy / a,.1 / b,.2")
    assert cells(record, ["model"]) == {"a": 0.1, "b": 0.2}


def test_names_stay_text_in_any_script(read, cells):
    record = read("task,algorithm,score / 007,NA,1 / 007,模型,2 / 1.10,NA,3 / 1.10,模型,4")
    assert list(cells(record)) == [("007", "NA"), ("007", "模型"), ("1.10", "NA"), ("1.10", "模型")]


def test_accents_and_spaces_in_either_form_are_one_name(read):
    record = read("dataset,model,score / le café,a,1 / le\xa0cafe\u0301,b,2")
    assert set(record.frame["dataset"]) == {"le café"}


def test_a_long_file_keeps_every_digit(read):
    values = [(row + 0.1) / 7 for row in range(8000)]
    lines = "".join(f"d{row};{value!r};1\r\n" for row, value in enumerate(values))
    for text in (lines, lines.replace(".", ",")):
        assert read("dataset;A;B\r\n" + text).frame["value"][:8000].tolist() == values


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from(".,"))
def test_the_fast_path_agrees_with_the_full_parser(values, mark):
    texts = np.array(["", *(repr(value).replace(".", mark) for value in values)], dtype=object)
    fast, kinds = parse_cells(texts, Notation(mark))
    full = [parse_cell(text, Notation(mark)) for text in texts]
    assert fast[1:].tolist() == [value for value, _ in full[1:]] == values
    assert kinds.tolist() == [kind for _, kind in full]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("1,234", "0,5", [1.234, 0.5]),
        ("1,234", "2,345.5", [1234, 2345.5]),
        ("1.234", "2.345,5", [1234, 2345.5]),
        ("1.234", "2.345", [1.234, 2.345]),
        ("1 234,5", "−0,5", [1234.5, -0.5]),
    ],
)
def test_the_table_settles_what_a_mark_means(read, first, second, expected):
    assert read(f"dataset;A;B / x;{first};{second}").frame["value"].tolist() == expected


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("y;1,234;987", "row 4, column 'A': '1,234' is ambiguous"),
        ("y;1,234;0.5", "'1,234' is ambiguous"),
        ("y;1.234;0,5", "'1.234' is ambiguous"),
        ("y;1;crashed", "row 4, column 'B': 'crashed' is text"),
        ("y;1_0;1", "'1_0' is text"),
        ("y;0.93²;1", "is text"),
        ("y;1;inf", "column 'B': 'inf' is infinite"),
        ("y;93.1%;92.5", "'93.1%' has a percent sign"),
        ("y;1", "row 4 has 2 cells, but the header has 3"),
        ("y;1;1;1", "row 4 has 4 cells"),
        (";1;1", "row 4, column 'dataset': the dataset is missing"),
        ("x;1;1", "row 3 and row 4 are duplicates: both have 'dataset' = 'x'"),
        ('"y;1;1', "row 4: a quote is never closed"),
    ],
)
def test_a_doubtful_cell_is_named(read, refusal, row, words):
    assert words in refusal(read, f"dataset;A;B /  / x;1;1 / {row} / z;1;1")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"dataset,A,B\n", "no rows below its header"),
        (bytes(range(256)), "is not UTF-8"),
        (CLEAN.replace("wine", "vin rosé").encode("cp1252"), "(line 3)"),
        (CLEAN.encode("utf-16-le"), "`encoding=`"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "locked workbook"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged gzip"),
        (b"\x1f\x8b", "damaged gzip"),
        (b"PK\x03\x04 junk", "damaged xlsx"),
        ("dataset / x / y", "single column"),
        ("iris,0.9,0.8 / wine,0.7,0.6", "Add a header"),
        ("dataset,A,A / x,1,2", "columns 2 and 3 are both named 'A'"),
        ("dataset,A,B / x,, / y,,", "holds no scores"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_unreadable_files(read, refusal, content, words):
    assert words in refusal(read, content)


def test_bad_paths_and_options(read, refusal, tmp_path):
    assert "not found" in refusal(import_file, tmp_path / "none.csv")
    assert "not found" in refusal(import_file, "~$book.xlsx")
    assert "is a folder" in refusal(import_file, tmp_path)
    assert "`encoding=`" in refusal(read, CLEAN, encoding="klingon")
    assert "`sheet=`" in refusal(read, CLEAN, sheet="first")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_named_encoding(read, encoding):
    record = read(CLEAN.replace("wine", "rosé").encode(encoding), encoding=encoding)
    assert set(record.frame["dataset"]) == {"iris", "rosé"}


def test_the_size_limit_counts_unpacked_bytes(read, refusal, tmp_path, monkeypatch):
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    assert "over the limit" in refusal(import_file, tmp_path / "sparse.csv")
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    assert "over the limit" in refusal(read, gzip.compress(b"1" * 2000))
    assert "over the limit" in refusal(read, gzip.compress(b"1" * 600) * 2)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "1" * 2000)
    assert "over the limit" in refusal(import_file, tmp_path / "big.xlsx")


def test_a_small_file_reserves_little_memory(tmp_path):
    (tmp_path / "small.csv").write_text(CLEAN)
    tracemalloc.start()
    source.read_content(tmp_path / "small.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_a_workbook_with_a_cover_sheet_and_an_offset_table(workbook, cells):
    table = [["Results"], [], *([None, *row] for row in ROWS)]
    assert cells(import_file(workbook(cover=[["Read me"]], scores=table))) == SCORES


def test_choosing_a_sheet(workbook, cells, refusal):
    path = workbook(first=[["dataset", "A"], ["x", 1]], second=ROWS)
    assert "'first' and 'second'; choose one with `sheet=`" in refusal(import_file, path)
    assert "no sheet 'third'" in refusal(import_file, path, sheet="third")
    assert cells(import_file(path, sheet="Second")) == cells(import_file(path, sheet=2)) == SCORES


def test_a_formula_without_a_result_is_noted(workbook):
    record = import_file(workbook(scores=[*ROWS, ["glass", "=B2", 0.5]]))
    assert "without a stored result" in record.notes[1]


@pytest.mark.parametrize(
    ("place", "cell", "expected"),
    [
        ("A2", '<f t="array" ref="A2">INDEX(Z1:Z9,1)</f><v>iris</v>', 0.931),
        ("B2", '<f>IFERROR(1/0,"")</f><v></v>', np.nan),
    ],
)
def test_formulas_give_their_stored_results(workbook, write, cells, place, cell, expected):
    edited, cell = io.BytesIO(), f'<c r="{place}" t="str">{cell}</c>'.encode()
    with zipfile.ZipFile(workbook(scores=ROWS)) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(f'<c r="{place}".*?</c>'.encode(), cell, old.read(name)))
    record = import_file(write(edited.getvalue()))
    assert cells(record) == pytest.approx(SCORES | {("iris", "A"): expected}, nan_ok=True)
    assert len(record.notes) == 1


def test_far_cells_of_a_workbook_take_no_memory(workbook, cells, refusal):
    book = openpyxl.load_workbook(path := workbook(scores=ROWS))
    book["scores"].merged_cells.ranges.add(CellRange("E1:H1048576"))
    book.save(path)
    assert cells(import_file(path)) == SCORES
    book = openpyxl.load_workbook(workbook(scores=ROWS))
    book["scores"]["XFD1048576"] = 1
    book.save(path)
    assert "limit" in refusal(import_file, path)


def test_a_merged_header_over_numbers(workbook):
    rows = [["Dataset", "kNN", None, "Forest"], [None, 1, 5, 100, 500], ["x", 0.9, 0.8, 0.7, 0.6]]
    book = openpyxl.load_workbook(path := workbook(scores=rows))
    for cell_range in ("A1:A2", "B1:C1", "D1:E1"):
        book["scores"].merge_cells(cell_range)
    book.save(path)
    models = import_file(path).frame["model"].tolist()
    assert models == ["kNN 1", "kNN 5", "Forest 100", "Forest 500"]


def test_keys_that_pandas_merges(tmp_path, cells):
    keys = ["dataset", "model", "fold"]
    index = pd.MultiIndex.from_product([["x", "y"], ["a", "b"], [1, 2]], names=keys)
    scores = pd.Series([0.1, np.nan, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8], index, name="f1")
    scores.to_excel(tmp_path / "book.xlsx", merge_cells=True)
    found = cells(import_file(tmp_path / "book.xlsx"), keys)
    assert found == pytest.approx(scores.to_dict(), nan_ok=True)


def test_a_merged_title_and_header(workbook, cells):
    path = workbook(scores=[["Results"], [], ["dataset", "Accuracy"], [None, "A", "B"], *ROWS[1:]])
    book = openpyxl.load_workbook(path)
    for cell_range in ("A1:C2", "A3:A4", "B3:C3"):
        book["scores"].merge_cells(cell_range)
    book.save(path)
    assert cells(import_file(path)) == SCORES


LARGE = "dataset,model,fold,f1\n" + "".join(
    f'd{row // 20},"m,{row // 10 % 2}",{row % 10},{(row + 0.1) / 7!r}\n' for row in range(600)
)


@pytest.mark.parametrize(
    "text",
    [
        LARGE,
        LARGE.replace("\n", "\r\n") + "\r\n",
        LARGE + "d99,m,1,\n",
        LARGE + "d99,m,1,0.5 ± 0.1\n",
        LARGE + "\n,,,\nd99, m ,1,0.5",
        LARGE + "dataset,model,fold,f1\nd99,m,1,0.5\n",
        LARGE + "d99,m,1\n",
        LARGE + "d99,m,1,0,5\n",
    ],
    ids=range(8),
)
def test_pandas_reads_a_large_file_as_a_small_one_is_read(read, monkeypatch, text):
    def outcome():
        try:
            return read(text).frame.to_csv()
        except InputError as error:
            return str(error)

    expected = outcome()
    monkeypatch.setattr("modelcmp.readers.formats._LONGEST_DOCUMENT", 1000)
    assert outcome() == expected
    assert formats._clean_table(LARGE.encode(), "clean.csv")


def test_a_stray_cell_far_below_a_table_is_refused(workbook, refusal):
    book = openpyxl.load_workbook(path := workbook(scores=ROWS))
    book["scores"]["H1048576"] = " "
    book.save(path)
    assert "stray cells" in refusal(import_file, path)


def test_zstd_needs_no_further_library(read, cells):
    assert cells(read(source.zstd.compress(CLEAN.encode()))) == SCORES


def test_an_ods_workbook(read, cells):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ROWS]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            '<office:spreadsheet xmlns:office="o" xmlns:table="t" xmlns:text="x">'
            f'<table:table table:name="scores">{"".join(rows)}</table:table></office:spreadsheet>',
        )
    assert cells(read(packed.getvalue())) == SCORES
