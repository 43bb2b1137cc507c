"""Each format, written by an independent library or by hand, gives the frame's own result."""

import gzip
import sys
import zipfile

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from cohorts import clinic, intake_of, noise, risks
from scipy.sparse import csr_matrix

import prognos
from prognos import InputError
from prognos.data.readers import read_table
from prognos.data.request import Request

TABLE = clinic().assign(noise=lambda t: t.noise * 1e-12)
ISO = TABLE.assign(admitted=TABLE.admitted.dt.strftime("%Y-%m-%d"))
CODED = TABLE.assign(sex=(TABLE.sex == "Male") + 1, died=(TABLE.died == "yes") * 1)
LABELS = {"sex": {1: "Female", 2: "Male"}, "died": {0: "no", 1: "yes"}}


def arff(path):
    kinds = [
        "numeric",
        "real",
        "numeric",
        "{Male,Female}",
        "string",
        'date "yyyy-MM-dd"',
        "{no,yes}",
    ]
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(TABLE, kinds, strict=True))
    rows = TABLE.to_csv(index=False, header=False, na_rep="?")
    path.write_text(f"% A comment\n@relation clinic\n{header}@data\n{rows}")


def spss(path):
    table = CODED.fillna({"crp": 999})
    pyreadstat.write_sav(table, path, variable_value_labels=LABELS, missing_ranges={"crp": [999]})


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(path)
    return path


def rows_of(table):
    return [list(table), *table.to_numpy().tolist()]


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/cohort.csv", TABLE.to_csv(index=False))


AS_TEXT = TABLE.astype(str).assign(admitted=TABLE.admitted.dt.strftime("%d/%m/%Y"))


def rds(path, frame):
    """The writer knows only pandas' older type of text."""
    with pd.option_context("future.infer_string", False):
        plain = pd.DataFrame({name: list(values) for name, values in frame.items()})
        rdata.write_rds(path, plain.astype({"ward": "category"}))


WRITERS = {
    "t.parquet": TABLE.to_parquet,
    "t.zip": zipped,
    "t.arff": arff,
    "t.sav": spss,
    "t.dta": lambda path: TABLE.astype({"sex": "category"}).to_stata(path, write_index=False),
    "labelled.DTA": lambda path: pyreadstat.write_dta(CODED, path, variable_value_labels=LABELS),
    "t.xpt": lambda path: pyreadstat.write_xport(TABLE, path),
    "t.rds": lambda path: rds(path, ISO),
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "titled.xlsx": lambda path: workbook(
        path,
        {
            "About": [["Key", "Meaning"], ["crp", "C-reactive protein"]],
            "Data": [[], [None, "Our cohort"], [], *([None, *row] for row in rows_of(TABLE)), []],
        },
    ),
    "text.xlsx": lambda path: workbook(
        path, {"Data": rows_of(AS_TEXT.replace(r"\.", ",", regex=True))}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_the_clean_result_in_fitting_and_predicting(name, tmp_path):
    WRITERS[name](tmp_path / name)
    clean, read = intake_of(TABLE), intake_of(tmp_path / name)
    assert read.predictors == clean.predictors
    assert read.cohort.task == clean.cohort.task
    np.testing.assert_array_equal(read.block.x, clean.block.x)
    new = read_table(tmp_path / name, Request(expected=clean.predictors))
    np.testing.assert_array_equal(
        clean.block.schema.encode(new, []), clean.block.x[clean.positions]
    )


@pytest.mark.parametrize("name", [*sorted(set(WRITERS) - {"t.arff"}), "t.h5ad", "t.sas7bdat"])
def test_a_truncated_file_is_refused(name, tmp_path):
    WRITERS.get(name, spss)(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:400])
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


def test_codes_and_their_labels_are_interchangeable_at_prediction(tmp_path):
    spss(tmp_path / "t.sav")
    for training in (tmp_path / "t.sav", CODED):
        model = prognos.fit(training, "died", effort="quick").model
        np.testing.assert_array_equal(risks(model, tmp_path / "t.sav"), risks(model, CODED))


def test_a_scale_with_labelled_ends_stays_a_number_and_unknown_is_a_gap(tmp_path):
    pain = np.append(np.arange(299) % 11, 99)
    labels = {"pain": {0: "none", 10: "worst", 99: "Don't know"}}
    pyreadstat.write_sav(CODED.assign(pain=pain), tmp_path / "t.sav", variable_value_labels=labels)
    intake = intake_of(tmp_path / "t.sav")
    values = intake.block.x[intake.positions, intake.block.names.index("pain")]
    np.testing.assert_array_equal(values, np.where(pain == 99, np.nan, pain))


def test_a_sheet_is_asked_for_where_several_would_do(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx", {"2023": rows_of(TABLE[:100]), "Later": rows_of(TABLE[100:])}
    )
    with pytest.raises(InputError, match=r"'2023', 'Later'\. Choose one with --sheet"):
        intake_of(path)
    with pytest.raises(InputError, match="Did you mean 'Later'"):
        intake_of(path, sheet="latr")
    assert [len(intake_of(path, sheet=s).cohort) for s in (2023, "later", 2)] == [100, 200, 200]


GENES = noise(40, 30, 0)


def h5ad(path, form):
    obs = pd.DataFrame({"y": GENES.y.map({0: "control", 1: "case"}), "depth": GENES.g0 * 2}).rename(
        index=str
    )
    genes = GENES.drop(columns="y")
    anndata.AnnData(form(genes.to_numpy()), obs, pd.DataFrame(index=genes.columns)).write_h5ad(path)


def series_matrix(path):
    def line(name, values):
        return "\t".join([name, *(f'"{value}"' for value in values)]) + "\n"

    samples = [f"GSM{i}" for i in GENES.index]
    traits = (
        [f"y: {['control', 'case'][y]}" for y in GENES.y],
        [f"depth: {2 * g}" for g in GENES.g0],
    )
    swapped = np.where(GENES.index % 3 == 0, traits, traits[::-1])
    matrix = GENES.drop(columns="y").set_axis(samples).T.to_csv(sep="\t", index_label="ID_REF")
    text = line("!Series_title", ["A study"]) + "\n" + line("!Sample_geo_accession", samples)
    text += "".join(line("!Sample_characteristics_ch1", each) for each in swapped)
    text += f"!series_matrix_table_begin\n{matrix}!series_matrix_table_end\n"
    path.write_bytes(gzip.compress(text.encode()))


MATRICES = {
    "dense.h5ad": lambda path: h5ad(path, np.array),
    "sparse.h5ad": lambda path: h5ad(path, csr_matrix),
    "GSE1_series_matrix.txt.gz": series_matrix,
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_gives_the_predictors_and_annotations_join_only_when_named(name, tmp_path):
    MATRICES[name](tmp_path / name)
    intake = intake_of(tmp_path / name, "y")
    assert intake.cohort.task.labels == ("control", "case")
    np.testing.assert_array_equal(intake.block.x, intake_of(GENES, "y").block.x)
    assert intake_of(tmp_path / name, "y", features="g1,depth").predictors == ("g1", "depth")


@pytest.mark.parametrize(
    ("export", "dictionary", "named"),
    [
        ("trial.csv", "trial_dictionary.csv", False),
        ("Trial_DATA_2024-05-01_0930.csv", "Trial_DataDictionary_2024-04-30.csv", False),
        ("trial.csv", "codebook.csv", True),
    ],
)
def test_a_redcap_dictionary_gives_labels_identifiers_and_the_patient(
    export, dictionary, named, tmp_path
):
    table = CODED.assign(ward=np.arange(300) % 3, baseline_complete=np.arange(300) % 2 * 2)
    table.insert(0, "nr", np.arange(300) // 2)
    table.to_csv(tmp_path / export, index=False)
    (tmp_path / dictionary).write_text(
        '"Variable / Field Name",Form,Section,Type,Label,Choices,Note,Check,Min,Max,Identifier\n'
        "nr,baseline,,text,Record,,,,,,\n"
        "admitted,baseline,,text,Admitted,,,date_ymd,,,y\n"
        'sex,baseline,,radio,Sex,"1, Female | 2, Male",,,,,\n'
        'ward,baseline,,dropdown,Ward,"0, North, upper | 1, South | 2, East",,,,,\n'
        "died,baseline,,yesno,Died,,,,,,\n"
    )
    intake = intake_of(tmp_path / export, dictionary=tmp_path / dictionary if named else None)
    assert intake.cohort.task.labels == ("No", "Yes")
    assert intake.block.schema.kind("ward").levels == ("east", "north, upper", "south")
    assert set(intake.excluded) == {"nr", "admitted", "baseline_complete"}
    assert intake.cohort.groups.max() == 149


def test_a_missing_extra_is_named_with_its_command(tmp_path, monkeypatch):
    spss(tmp_path / "t.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"pip install .*\[formats\]"):
        read_table(tmp_path / "t.sav")


def test_declared_missing_codes_hold_for_later_files_that_do_not_declare_them(tmp_path):
    spss(tmp_path / "t.sav")
    model = prognos.fit(tmp_path / "t.sav", "died", effort="quick").model
    np.testing.assert_array_equal(risks(model, CODED.fillna({"crp": 999})), risks(model, CODED))


def test_a_cell_that_is_merged_downward_holds_for_each_row(tmp_path):
    TABLE.sort_values("ward").set_index(["ward", "age"]).to_excel(tmp_path / "t.xlsx")
    np.testing.assert_array_equal(intake_of(tmp_path / "t.xlsx").block.x, intake_of(TABLE).block.x)
