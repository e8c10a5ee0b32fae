"""Tables as people save them, the limits, and our own files read back."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from motorlearn import convert, read, save
from motorlearn.trials.io import files
from motorlearn.trials.io.text import encoding_of


def csv(table, **how):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | how)


WAYS = {
    "tabs": lambda t: csv(t, sep="\t"),
    "bars": lambda t: csv(t, sep="|"),
    "spaces": lambda t: csv(t, sep=" ", na_rep="NaN"),
    "decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "Excel's UTF-8": lambda t: csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "Windows": lambda t: csv(t, sep=";").encode("cp1252"),
    "UTF-16": lambda t: csv(t, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "old Mac": lambda t: csv(t, lineterminator="\r"),
    "headers": lambda t: csv(
        t.rename(columns=lambda c: f" {c.title()} ".replace("Time", "TIME (s)"))
    ),
    "title": lambda t: 'sep=,\nStudy 2, by "A. N."\nSubject,007\n\n' + csv(t),
    "empty rows": lambda t: csv(t).replace("\n", "\n\n,,,,,,\n \n"),
    "index": lambda t: csv(t, index=True),
    "R's row names": lambda t: csv(
        t.set_axis(map(str, t.index + 1)), index=True, index_label=False, quoting=2
    ),
    "shuffled": lambda t: csv(t.sample(frac=1, random_state=0)),
    "trailing separators": lambda t: csv(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "padded": lambda t: csv(t).replace(",", ", "),
    "minus signs": lambda t: csv(t).replace("-", "−"),
    "units": lambda t: csv(t).replace("\n", "\n,,[deg],°,,(s),\n", 1),
    "total": lambda t: csv(t) + "Total,156,,3.2,,,\n",
    **{f"missing {m}": lambda t, m=m: csv(t, na_rep=m) for m in ("NA", "#N/A", "None", "-", ".")},
}


@pytest.mark.parametrize("way", WAYS)
def test_text_as_people_save_it(way, clean, file, same):
    assert len(same(file(WAYS[way](clean))).columns) == 11


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_late_accent_in_a_large_file(encoding, file):
    text = "subject,perturbation,response,note\n" + f"a,0,1,{'x' * 1000}\n" * 11_000 + "Jürgen,0,2,"
    assert read(file(text.encode(encoding)))["subject"].unique().tolist() == ["Jürgen", "a"]


@pytest.mark.parametrize(
    "encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
)
@pytest.mark.parametrize("name", ["é", "Zoë", "Søren", "€", "45°", "µ", "l’un", "±", "Œuvre"])
def test_short_files_with_accents(name, encoding, file):
    table = read(file(f"{name},perturbation,response\n{name},0,1".encode(encoding)))
    assert table[name].tolist() == [name]


@given(st.text(st.characters(categories=["L", "S"]), min_size=1, max_size=8))
def test_utf_8_is_never_taken_for_another_encoding(text):
    for content in (f"{text},response\n{text},−1\n", f'encoding = "cp1252"\nsheet = "é{text}"'):
        assert content.encode().decode(encoding_of(content.encode(), "t.csv")) == content


@pytest.mark.parametrize("title", ["", "Study 2, day 1; lab A\n\n"])
@pytest.mark.parametrize("separator", ";\t| ")
def test_decimal_commas_are_not_taken_for_separators(separator, title, file):
    rows = "perturbation;response\n0,0;3,11\n22,5;7,5\n".replace(";", separator)
    assert read(file(title + rows))["response"].tolist() == [3.11, 7.5]


def test_ambiguous_numbers(file, refused):
    def column(*cells):
        return file("perturbation;response\n" + "".join(f"0;{cell}\n" for cell in cells))

    refused(column("1,234", "2,500"), "row 2", "'1,234'", "thousands")
    refused(column("1.5", "2.5", "1,5"), "row 4", "'1,5'")
    refused(column("1.5", "1,234"), "row 3", "'1,234'")
    refused(column("1,5", "1.234"), "row 3", "'1.234'")
    refused(column("1,234.5", "1,5"), "row 3", "'1,5'")
    for cells, mark, expected in [
        (("1,234", "2,5"), None, [1.234, 2.5]),
        (("1,234.5", "2,500"), None, [1234.5, 2500]),
        (("1.234,5", "2.500"), None, [1234.5, 2500]),
        (("1\xa0234,5", "−2"), None, [1234.5, -2]),
        (("1,234", "2,500"), ",", [1.234, 2.5]),
        (("1,234", "2,500"), ".", [1234, 2500]),
    ]:
        table = read(column(*cells), mapping={"file": {"decimal": mark}})
        assert table["response"].to_list() == expected


def test_compressed_files_and_parquet(clean, file, same, tmp_path):
    same(file(gzip.compress(csv(clean).encode()), "t.csv.gz"))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("columns.csv", "column,meaning")
        archive.writestr("study/trials.csv", csv(clean))
    same(tmp_path / "t.zip")
    clean.astype({"subject": "category"}).set_index("subject").to_parquet(tmp_path / "t.parquet")
    same(tmp_path / "t.parquet")


def test_workbooks(clean, same, refused, tmp_path):
    clean["response"] = clean["response"].round(6)  # a workbook keeps 15 digits
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"read me": ["notes"]}).to_excel(book, sheet_name="About")
        clean.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
        book.sheets["Data"]["A1"] = "Study 1"
        book.sheets["Data"].merge_cells("F13:F14")
    same(path)
    book = openpyxl.load_workbook(path)
    book["Data"]["E7"] = "lost"
    book.save(path)
    refused(path, "sheet 'Data', row 7, column 'response'", "'lost'")

    with pd.ExcelWriter(path, engine="openpyxl") as book:
        for subject, rows in clean.groupby("subject"):
            rows.drop(columns="subject").to_excel(book, sheet_name=subject)
    refused(path, "several sheets", "007, Zoë")
    same(path, mapping={"file": {"sheet_names": "subject"}})
    assert len(read(path, mapping={"file": {"sheet": "zoë"}})) == 12


@pytest.mark.filterwarnings("ignore:The 'future.infer_string'")
@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlab_tables_and_structs(version, clean, same, tmp_path):
    import matio

    matio.save_to_mat(tmp_path / "table.mat", {"T": clean}, version=version)
    same(tmp_path / "table.mat")
    people = np.empty(
        (1, 2), dtype=[(name, object) for name in ("subject", "perturbation", "response", "time")]
    )
    for at, (subject, rows) in enumerate(clean.groupby("subject")):
        people[0, at] = (
            np.array([subject]),
            *(rows[[name]].to_numpy() for name in people.dtype.names[1:]),
        )
    matio.save_to_mat(tmp_path / "struct.mat", {"people": people}, version=version)
    same(tmp_path / "struct.mat", without=["feedback", "clamp_error", "block"])


def test_matlab_layouts(clean, same, refused, tmp_path):
    path = tmp_path / "t.mat"
    clean["subject"] = clean["subject"].replace("Zoë", "Zoe")  # mat-io rejects SciPy's accents
    columns = {name: cells.to_numpy() for name, cells in clean.items()}
    for content in (columns | {"rate": 200}, {"s": columns}, {"s": clean.to_records(index=False)}):
        scipy.io.savemat(path, content)
        same(path)

    response = np.arange(6.0).reshape(2, 3)
    scipy.io.savemat(
        path,
        {"response": response, "perturbation": [0, 30, 30], "group": np.array(["a", "b"], object)},
    )
    refused(path, "2 × 3", "axes")
    table = read(path, mapping={"file": {"axes": ["subject", "trial"]}})
    assert table["response"].to_list() == [0, 1, 2, 3, 4, 5]
    assert table["perturbation"].to_list() == [0, 30, 30] * 2
    assert table["group"].to_list() == list("aaabbb")

    scipy.io.savemat(path, {"data": response.T})
    rules = {"perturbation": "data_1", "response": "data_2"}
    assert read(path, mapping={"columns": rules})["response"].to_list() == [3, 4, 5]

    scipy.io.savemat(path, {"response": [1, 2, 3], "perturbation": [0, 30]})
    refused(path, "'perturbation' is 1 × 2")
    scipy.io.savemat(path, {"a": columns, "b": columns})
    refused(path, "a, b", "variable")


def test_nested_structs_need_names_for_their_elements(refused, tmp_path):
    trials = np.array(
        [(0.0, 1.0), (30.0, np.empty(0))], [("perturbation", object), ("response", object)]
    )
    people = np.array([(trials, "old"), (trials, "young")], [("trials", object), ("group", object)])
    scipy.io.savemat(tmp_path / "t.mat", {"people": people})
    refused(tmp_path / "t.mat", "elements", mapping={"file": {"variable": "people.trials"}})
    layout = {"variable": "people.trials", "elements": ["subject", "trial"]}
    table = read(tmp_path / "t.mat", mapping={"file": layout})
    np.testing.assert_array_equal(table["response"], [1, np.nan, 1, np.nan])
    assert table["group"].to_list() == ["old", "old", "young", "young"]


@pytest.mark.filterwarnings("ignore:The 'future.infer_string'")
@pytest.mark.filterwarnings("ignore:duration_to_mat")
def test_a_cell_array_of_tables_with_durations(clean, same, tmp_path):
    import matio

    tables = np.empty((2, 1), dtype=object)
    for at, (_, rows) in enumerate(clean.groupby("subject")):
        time = (rows["time"] * 1000).astype("timedelta64[ms]")
        tables[at, 0] = rows.assign(time=time).drop(columns="subject").reset_index(drop=True)
    matio.save_to_mat(tmp_path / "t.mat", {"people": tables})
    same(tmp_path / "t.mat", without=["subject"], mapping={"file": {"elements": "subject"}})


def test_a_nested_field(tmp_path):
    scipy.io.savemat(tmp_path / "t.mat", {"s": {"rotation": [0, 30], "hand": {"angle": [1, 2]}}})
    table = read(tmp_path / "t.mat", mapping={"columns": {"response": "hand.angle"}})
    assert table["response"].to_list() == [1, 2]


def test_a_named_encoding(file):
    source = file("subject,perturbation,response\n山田,0,1".encode("shift_jis"))
    assert read(source, mapping={"file": {"encoding": "shift_jis"}})["subject"][0] == "山田"


def test_arrays_in_cells(clean, same, tmp_path):
    clean.groupby("subject").agg(list).reset_index().to_parquet(tmp_path / "t.parquet")
    same(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    "name", ["t.xlsx", "t.npy", "t.npz", "t.mat", "t.parquet", "t.csv.gz", "t.zip", "t.csv"]
)
def test_damaged_files(name, file, refused):
    refused(file(bytes(range(256)) * 3, name), name)


def test_absent_files(tmp_path, refused):
    refused(tmp_path / "none.csv", "no such file")
    refused(tmp_path, "folder")


@pytest.mark.parametrize(
    ("limit", "most"), [("MOST_ROWS", 500), ("MOST_BYTES", 9000), ("MOST_CELLS", 1000)]
)
def test_limits_count_what_is_unpacked(limit, most, monkeypatch, refused, tmp_path):
    table = pd.DataFrame({"perturbation": np.zeros(2000), "response": 1.0})
    table.to_csv(tmp_path / "t.csv.gz")
    table.to_csv(tmp_path / "t.zip", compression={"method": "zip", "archive_name": "t.csv"})
    scipy.io.savemat(tmp_path / "t.mat", table.to_dict("list"), do_compression=True)
    table.to_excel(tmp_path / "t.xlsx", engine="openpyxl")
    if limit != "MOST_BYTES":
        table.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(files, limit, most)
    for path in tmp_path.iterdir():
        refused(path, path.name, f"limit of {most:,}")


def test_a_stray_cell_far_out_in_a_workbook(refused, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "response", 1
    book.save(tmp_path / "t.xlsx")
    refused(tmp_path / "t.xlsx", "XFD1000000")


def test_formulas_stay_text_and_come_back(tmp_path):
    names = [
        "=1+1",
        "'=1",
        "@a",
        "-b",
        "+1",
        "-5",
        "<b>",
        "$x$",
        'a "b", c',
        "two\nlines",
        "007",
        "#1",
    ]
    table = read(pd.DataFrame({"subject": names, "perturbation": 0, "response": 1, "=x": names}))
    path = save(table, tmp_path / "t.csv")
    written = pd.read_csv(path, dtype="str")
    assert {"'=1+1", "'@a", "'-b", "-5"} <= set(written["subject"])
    assert "'=x" in written
    back = read(path)
    assert set(back["subject"]) == set(names)
    pd.testing.assert_frame_equal(back, table)


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=30))
def test_floats_come_back_exactly(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("floats") / "t.csv"
    save(pd.DataFrame({"perturbation": 30.0, "response": values}), path)
    np.testing.assert_array_equal(read(path)["response"], values)
    # As text, since the parser of pandas 3.0 may miss the last digit.
    written = pd.read_csv(path, dtype=object)["response"]
    np.testing.assert_array_equal([float(cell) for cell in written], values)


def test_our_csv_looks_like_pandas(monkeypatch, tmp_path):
    monkeypatch.setattr("motorlearn.csv_files.CELLS_AT_ONCE", 12)
    monkeypatch.setattr("motorlearn.csv_files.FEWEST_ROWS", 1)
    table = pd.DataFrame(
        {
            "text": ["a", None, "b,c"],
            "count": [1, -2, 3],
            "number": [-30.0, np.nan, 0.1],
            "truth": [True, False, True],
            "maybe": pd.array([1, None, 2], "Int64"),
            "mixed": [1.5, None, "x"],
        }
    )
    for at, part in enumerate([table, table.iloc[:0], table[["number"]], table.assign(text=None)]):
        assert save(part, tmp_path / f"{at}.csv").read_text() == csv(part)


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_table_of_many_columns_is_converted_without_warnings(tmp_path):
    others = {f"sensor {n}": [0.5, 1.5, 2.5] for n in range(150)}
    table = pd.DataFrame({"perturbation": [0, 30, 30], "response": [0.1, 0.2, 5.0], **others})
    table.to_csv(tmp_path / "wide.csv", index=False)
    assert convert(tmp_path / "wide.csv").trials["sensor 149"].tolist() == [0.5, 1.5, 2.5]
