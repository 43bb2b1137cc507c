"""A file as people really save it gives the clean file's result, or a message with the cause."""

import bz2
import gzip
import lzma
import re

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, intake_of

import prognos
from prognos import InputError
from prognos.data.formats import delimited
from prognos.data.formats.delimited import decode
from prognos.data.readers import read_table

TABLE = clinic(60).assign(platelets=np.arange(60) % 50 * 1234.5).rename(columns={"age": "âge"})
TABLE["ward"] = TABLE.ward.replace({"north": "Hôpital Nord", "south": "St Mary's, south"})


def text(table=TABLE, **options):
    return table.to_csv(index=False, **options)


def dated(spelling):
    return text(TABLE.assign(admitted=TABLE.admitted.dt.strftime(spelling)))


def thousands(separator, decimal):
    marks = str.maketrans(",.", separator + decimal)
    table = TABLE.assign(platelets=[f"{v:,.1f}".translate(marks) for v in TABLE.platelets])
    return text(table, sep=";", decimal=decimal)


def below_header(line):
    return text().replace("\n", f"\n{line}\n", 1)


SAVED = {
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "semicolons": text(sep=";"),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "all quoted": text(quoting=1),
    "windows line ends": text(lineterminator="\r\n"),
    "old mac line ends": text(lineterminator="\r"),
    "no last line end": text().rstrip(),
    "byte-order mark": text().encode("utf-8-sig"),
    "windows-1252": text().encode("cp1252"),
    "utf-16": text(sep="\t").encode("utf-16"),
    "title": "Cohort export, March 2024\n\n" + text(sep=";"),
    "padded title": "Cohort export,,,,,,,\n,,,,,,,\n" + text(),
    "separator line": "sep=;\n" + text(sep=";"),
    "group headings": "Patient,,,,Stay,,Outcome,\n" + text(),
    "units": below_header("years,mg/L,sd,,,,,/µL"),
    "no units": below_header("-,-,-,,,,,-"),
    "full stops": text().replace("Male", "Male.", 3),
    "empty rows": below_header(",,,,,,,\n\n  ") + "\n\n",
    "header twice": below_header(text().split("\n")[0]),
    "totals": text() + "Total,1,2,,,,,3\n",
    "statistics": text() + "Mean,1,2,,,,,3\nSD,1,2,,,,,3\n",
    "unlabelled sums": text(pd.concat([TABLE, TABLE.sum(numeric_only=True).to_frame().T])),
    "footnote": text() + "\nSource: the registry\n",
    "trailing separators": text().replace("\n", ",\n"),
    "spaces": text(sep=";").replace(";", " ; "),
    "capitals": text().upper(),
    "R's gaps": text(na_rep="NA"),
    "SAS's gaps": text(na_rep="."),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y"),
    "month names": dated("%d-%b-%Y"),
    "SAS dates": dated("%d%b%Y"),
    "long dates": dated("%B %d, %Y"),
    "midnights": dated("%Y-%m-%dT02:00:00+02:00"),
    "thousands commas": thousands(",", "."),
    "thousands points": thousands(".", ","),
    "thousands spaces": thousands("\u202f", ","),
}


def saved(folder, content, name="cohort.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_any_way_of_saving_gives_the_clean_result(content, tmp_path):
    clean, path = intake_of(TABLE), saved(tmp_path, content)
    np.testing.assert_array_equal(intake_of(path).block.x, clean.block.x)
    to_predict = clean.block.schema.encode(read_table(path), [])
    np.testing.assert_array_equal(to_predict, clean.block.x[clean.positions])


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_files_are_read(suffix, library, tmp_path):
    path = saved(tmp_path, library.compress(text().encode()), f"cohort.csv.{suffix}")
    np.testing.assert_array_equal(intake_of(path).block.x, intake_of(TABLE).block.x)


@pytest.mark.parametrize(
    "word", ["é", "µg", "Ångström", "Москва", "年齢", "한국어", "€", "±°²", "Ã"]
)
def test_utf_8_is_never_mistaken_for_another_encoding(word):
    for content in (f"{word}\n1\n", f"a,b\n{word},1\n" * 3, "1,2\n" * 5000 + f"{word},3\n"):
        assert decode("", content.encode()) == content


def test_row_names_without_a_heading_shift_no_column(tmp_path):
    table = read_table(saved(tmp_path, 'a\tb\n"p1"\t1\t2\n"p2"\t3\t4\n' + '"p3"\t5\t6\n' * 30))
    assert table.numbers[0, table.find("a")] == 1


def test_names_appear_as_typed_and_repeats_are_told_apart(tmp_path):
    table = read_table(saved(tmp_path, '"BP, sys [mmHg]","say ""é""",HR,HR\n1,2,3,4\n5,6,7,8\n'))
    assert table.names == ["BP, sys [mmHg]", 'say "é"', "HR", "HR (2)"]
    assert table.matching(["BP, sys [mmHg],H*"], "features") == {0, 2, 3}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("age,died\n", "no rows of data"),
        (bytes(range(256)) * 9, "not text in a known encoding"),
        (text() + "1,2,3,4,5,6,7,8,9\n", "line 62 has 9 cells, but the header has 8"),
        ("id,x,died\n" + "p,1,5,yes\n" * 30, "line 2 has 4 cells, but the header has 3"),
        (text()[:-20], "line 61 has"),
        (text(TABLE.assign(admitted=["01/02/2021", "03/04/2021"] * 30)), "day or the month"),
        ("x,died\n" + '"1,234",yes\n"2,345",no\n' * 9, "could mark decimals or thousands"),
    ],
    ids=range(9),
)
def test_an_unsound_or_ambiguous_file_is_refused_with_its_cause(content, cause, tmp_path):
    with pytest.raises(InputError, match=re.escape(cause)):
        intake_of(saved(tmp_path, content))


@pytest.mark.parametrize("name", ["cohort.csv.gz", "cohort.parquet"])
def test_a_damaged_file_is_refused(name, tmp_path):
    with pytest.raises(InputError, match=name):
        read_table(saved(tmp_path, gzip.compress(text().encode())[:200], name))


@pytest.mark.parametrize("marks", [(".", ","), (",", ".")])
def test_one_patient_is_read_with_trainings_decimal_mark(marks, tmp_path):
    separator = ";" if marks[1] == "," else ","
    table = TABLE.assign(platelets=[f"{100 + i}{marks[0]}000" for i in np.arange(60) % 50])
    training = saved(tmp_path, text(table, sep=separator, decimal=marks[1]))
    model = prognos.fit(training, "died", features="âge,platelets", effort="quick").model
    one = pd.DataFrame({"âge": [50], "platelets": [f"120{marks[0]}000"]})
    predicted = model.predict(saved(tmp_path, text(one, sep=separator), "one.csv"))
    assert predicted.equals(model.predict(one.assign(platelets=120_000)))


def test_a_first_patient_with_words_for_numbers_is_not_taken_for_units(tmp_path):
    assert len(read_table(saved(tmp_path, "a,b,c\npending,pending,\n1,2,3\n4,5,6\n"))) == 3


@pytest.mark.parametrize("name", ["decimal commas", "all quoted", "empty rows", "footnote"])
def test_reading_in_parts_changes_nothing(name, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PART_SIZE", 1)
    monkeypatch.setattr(delimited, "PART_LINES", 7)
    np.testing.assert_array_equal(
        intake_of(saved(tmp_path, SAVED[name])).block.x, intake_of(TABLE).block.x
    )


def test_text_may_begin_in_a_late_part_and_span_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PART_SIZE", 1)
    monkeypatch.setattr(delimited, "PART_LINES", 2)
    table = read_table(
        saved(tmp_path, 'a,b,c\n1,2.5,0\n2,3,0\n3,4,0\n4,"x\ny,\nz",0\n5,5\' 10",0\n6,7,0\n')
    )
    assert table.cells(1).as_written().tolist() == ["2.5", "3", "4", "x\ny,\nz", "5' 10\"", "7"]
