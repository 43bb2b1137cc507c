import gzip
import json
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from prognos import InputError
from prognos.data import pieces
from prognos.data.events import log as logs
from prognos.data.events.batches import ALWAYS
from prognos.data.events.layout import Layout
from prognos.data.events.sources import read_log

LONG = pd.DataFrame(
    {
        "patient_id": ["a", "a", "a", "b", "b", "b"],
        "hour": [1, 2.5, 3, 1, 1, 4],
        "variable": ["lactate", "lactate", "rhythm", "lactate", "x-ray", "dialysis"],
        "value": ["1.5", "<0.5", "AF", "2", None, "yes"],
    }
)
EXPECTED = [
    ("a", 3600, "lactate", 1.5),
    ("a", 9000, "lactate", 0.5),
    ("a", 10800, "rhythm = af", None),
    ("b", 3600, "lactate", 2),
    ("b", 3600, "x-ray", None),
    ("b", 14400, "dialysis", 1),
]


def listed(*sources, **layout):
    """Every event as patient, time, label and value."""
    log = read_log(sources, Layout(**layout))
    every = log.of_patients(np.arange(len(log.ids)))
    return sorted(
        (str(log.ids[p]), t, log.variables[v].label.lower(), None if np.isnan(x) else round(x, 4))
        for p, v, t, x in zip(*(each.tolist() for each in vars(every).values()), strict=True)
    )


def at(text):
    return pd.Timestamp(text).timestamp()


def test_a_long_table_has_numbers_codes_and_absent_values():
    assert listed(LONG) == listed(pl.from_pandas(LONG).lazy()) == EXPECTED


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").replace("\n", "\r\n"),
        lambda text: "Laboratory export\n\n" + text + ",,,\n",
        lambda text: text.replace("patient_id,hour", "Patient ID,Hour").replace(
            "b,1,lac", "b,1,LAC"
        ),
        lambda text: text.replace("variable,value", "Messung,Wert"),
    ],
)
@pytest.mark.parametrize("piece", [70, 1 << 20])
def test_a_file_reads_alike_however_it_was_saved_or_is_cut(saved, piece, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "BYTES_AT_ONCE", piece + 60)
    monkeypatch.setattr(logs, "IN_MEMORY", 1)
    more = pd.concat([LONG.assign(patient_id=LONG.patient_id + str(k)) for k in range(4)] + [LONG])
    text = saved(more.to_csv(index=False))
    (tmp_path / "e.csv.gz").write_bytes(gzip.compress(text.encode()))
    found = listed(tmp_path / "e.csv.gz")
    assert [each for each in found if len(each[0]) == 1] == EXPECTED
    assert len(found) == len(more)


def test_timestamps_are_the_same_moments_in_any_spelling(tmp_path):
    moments = pd.to_datetime(["2024-03-13 10:20", "2024-03-14 23:59"])
    frame = pd.DataFrame({"id": [7, 7], "charttime": moments, "code": "hr", "value": [80, 90]})
    frame.to_parquet(tmp_path / "e.parquet")
    expected = [("7", moment.timestamp(), "hr", 80 + 10 * k) for k, moment in enumerate(moments)]
    spelled = frame.assign(charttime=moments.strftime("%d/%m/%Y %H:%M"))
    zoned = frame.assign(charttime=moments.tz_localize("UTC").tz_convert("Asia/Tokyo"))
    for source in frame, tmp_path / "e.parquet", spelled, zoned:
        assert listed(source) == expected


def test_a_table_of_visits_gives_an_event_for_each_filled_cell():
    visits = pd.DataFrame(
        {"id": [1, 1, 2], "day": [0, 9, 0], "bili": [1.5, None, 3], "chol": 200, "skin": "pale"}
    )
    found = [each for each in listed(visits) if each[0] == "1" and each[2] != "chol"]
    assert [each[1:] for each in found if not each[2].startswith("a row")] == [
        (0, "bili", 1.5),
        (0, "skin = pale", None),
        (9 * 86400, "skin = pale", None),
    ]


def test_values_in_different_units_stay_apart():
    frame = LONG[:2].assign(unit=["mmol/L", "mg/dL"])
    assert [each[2] for each in listed(frame)] == ["lactate (mmol/l)", "lactate (mg/dl)"]


def test_a_related_table_takes_its_patient_and_the_end_of_the_stay():
    stays = pd.DataFrame(
        {"patient_id": ["a"], "stay_id": [5], "admitted": ["2024-01-01"], "left": ["2024-01-09"]}
    )
    diagnoses = pd.DataFrame({"stay_id": [5, 6], "diagnosis": ["sepsis", "gout"]})
    found = listed(stays, diagnoses, time=("admitted",))
    assert [each for each in found if "row" not in each[2]] == [
        ("a", at("2024-01-09"), "sepsis", None)
    ]


def test_an_event_without_a_time_is_never_taken_for_a_standing_fact():
    frame = LONG.assign(hour=[None, 2.5, 3, 1, 1, 4])
    assert listed(frame) == EXPECTED[1:]
    assert "1 event had no time" in read_log([frame], Layout()).notes[0]


@pytest.mark.parametrize(
    ("frames", "layout", "cause"),
    [
        ([LONG.drop(columns="hour")], {}, "no column of times"),
        ([LONG.assign(day=1)], {}, "could be the time: 'hour', 'day'"),
        ([LONG.rename(columns={"patient_id": "who"})], {}, "--event-id"),
        ([LONG], {"time": ("huor",)}, "Did you mean 'hour'"),
        ([LONG.assign(hour="soon")], {}, "row 1: 'soon' is not a number"),
        ([LONG.assign(hour=20240331)], {}, "dates as bare digits"),
        ([LONG.assign(hour="01/02/2024")], {}, "the day or the month"),
        ([LONG, LONG.assign(hour="2024-01-02")], {}, "Give dates in both"),
        ([LONG, LONG.rename(columns={"hour": "time"})], {}, "--time-unit"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(frames, layout, cause):
    with pytest.raises(InputError, match=cause):
        listed(*frames, **layout)


def test_meds_has_static_facts_descriptions_and_codes_that_begin_alike(tmp_path):
    (tmp_path / "data/train").mkdir(parents=True)
    (tmp_path / "metadata").mkdir()
    times = [None, datetime(1960, 1, 1), datetime(2020, 5, 1, 8), datetime(2020, 5, 1, 9)]
    codes = ["GENDER//F", "MEDS_BIRTH", "ICU//MICU", "LAB//50813"]
    pl.DataFrame(
        {"subject_id": 3, "time": times, "code": codes, "numeric_value": [None, None, None, 2.5]}
    ).write_parquet(tmp_path / "data/train/0.parquet")
    described = pl.DataFrame({"code": ["LAB//50813"], "description": ["Lactate"]})
    described.write_parquet(tmp_path / "metadata/codes.parquet")
    assert listed(tmp_path) == [
        ("3", ALWAYS, "gender//f", None),
        ("3", at("1960-01-01"), "birth", None),
        ("3", at("2020-05-01 08:00"), "icu//micu", None),
        ("3", at("2020-05-01 09:00"), "lactate", 2.5),
    ]
    log = read_log([tmp_path], Layout())
    assert [log.named(name).sum() for name in ("ICU", "IC", "LAB//50813", "lactate")] == [
        1,
        0,
        1,
        1,
    ]


def test_omop_has_names_units_times_of_day_and_kinds_of_concepts(tmp_path):
    files = {
        "PERSON": "PERSON_ID,GENDER_CONCEPT_ID,YEAR_OF_BIRTH,MONTH_OF_BIRTH\n1,8532,1950,4",
        "death": "person_id,death_date",
        "drug_exposure": "person_id,drug_concept_id,drug_exposure_start_date\n1,11,2020-01-02",
        "measurement": "person_id,measurement_concept_id,measurement_date,measurement_datetime,"
        "value_as_number,unit_concept_id\n1,20,2020-01-03,2020-01-03 07:30:00,5.5,30",
        "concept": "concept_id,concept_name\n11,Aspirin 81 mg\n20,Glucose\n30,mmol/L",
        "concept_ancestor": "ancestor_concept_id,descendant_concept_id\n10,11\n12,20",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text + "\n")
    assert listed(tmp_path) == [
        ("1", ALWAYS, "gender = female", None),
        ("1", at("1950-04-15"), "birth", None),
        ("1", at("2020-01-02"), "aspirin 81 mg", None),
        ("1", at("2020-01-03 07:30"), "glucose (mmol/l)", 5.5),
    ]
    log = read_log([tmp_path], Layout())
    assert [log.variables[v].label for v in np.flatnonzero(log.named("10", True))] == [
        "Aspirin 81 mg"
    ]


def concept(code, display):
    return {"coding": [{"system": "http://loinc.org", "code": code, "display": display}]}


def test_fhir_counts_from_when_a_thing_was_known_and_only_if_it_happened(tmp_path):
    subject = {"subject": {"reference": "Patient/p1"}}
    pressure = [
        {"code": concept("8480-6", "Systolic"), "valueQuantity": {"value": 120, "code": "mm[Hg]"}}
    ]
    refuted = {"coding": [{"code": "refuted"}]}
    resources = {
        "Patient": [
            {"id": "p1", "gender": "male", "birthDate": "1970-02", "name": [{"family": "X"}]}
        ],
        "Condition": [
            {"code": concept("1", "Gout"), "onsetDateTime": "2019", "recordedDate": "2020-03-01"},
            {
                "code": concept("2", "Sepsis"),
                "recordedDate": "2020-03-01",
                "verificationStatus": refuted,
            },
        ],
        "Observation": [
            {
                "code": concept("3", "BP"),
                "effectiveDateTime": "2020-03-01T10:00:00+02:00",
                "component": pressure,
            },
            {
                "code": concept("4", "Smoking"),
                "issued": "2020-03-02T00:00:00.5Z",
                "valueCodeableConcept": {"text": "Never"},
            },
            {
                "code": concept("5", "Slip"),
                "issued": "2020-03-02T00:00:00Z",
                "status": "entered-in-error",
            },
        ],
        "Medication": [{"id": "m", "code": concept("6", "Colchicine")}],
        "MedicationRequest": [
            {"medicationReference": {"reference": "Medication/m"}, "authoredOn": "2020-03-03"}
        ],
        "Location": [{"id": "here"}],
    }
    for kind, own in resources.items():
        lines = (json.dumps({"resourceType": kind, **subject, **each}) for each in own)
        (tmp_path / f"{kind}.ndjson").write_text("\n".join(lines) + "\n")
    assert listed(tmp_path) == [
        ("p1", ALWAYS, "gender = male", None),
        ("p1", at("1970-02-28"), "birth", None),
        ("p1", at("2020-03-01"), "gout", None),
        ("p1", at("2020-03-01 08:00"), "bp", None),
        ("p1", at("2020-03-01 08:00"), "systolic (mm[hg])", 120),
        ("p1", at("2020-03-02 00:00:00.5"), "smoking = never", None),
        ("p1", at("2020-03-03"), "colchicine", None),
    ]
    with (tmp_path / "Condition.ndjson").open("a") as file:
        file.write("{broken")
    with pytest.raises(InputError, match=r"Condition\.ndjson is damaged"):
        listed(tmp_path)


def test_a_related_row_waits_for_the_last_of_its_stays_rows_and_times():
    stays = pd.DataFrame({"patient_id": "a", "stay_id": 5, "hour": [9, 3], "end_hour": [12, 4]})
    found = listed(stays, pd.DataFrame({"stay_id": [5], "diagnosis": ["sepsis"]}))
    assert [each for each in found if "row" not in each[2]] == [("a", 12 * 3600, "sepsis", None)]


def test_codes_that_are_numbers_and_values_in_other_units_are_kept_apart():
    frame = pd.DataFrame({"patient_id": "a", "hour": [1, 2], "itemid": [51, 52]})
    assert [each[2:] for each in listed(frame)] == [("51", None), ("52", None)]
    doses = frame.assign(itemid=51, amount=["140 mg", "0.14 g"])
    assert [each[2:] for each in listed(doses)] == [("51 (mg)", 140), ("51 (g)", 0.14)]


def test_ids_that_look_like_decimals_never_merge_two_patients(tmp_path):
    path = tmp_path / "labs.csv"
    LONG.assign(patient_id=["1.1"] * 3 + ["1.10"] * 3).to_csv(path, index=False)
    with pytest.raises(InputError, match=r"cannot be told from 1\.10.* as 1_1"):
        listed(path)
    LONG.assign(patient_id=["1_1"] * 3 + ["1_10"] * 3).to_csv(path, index=False)
    assert {each[0] for each in listed(path)} == {"1_1", "1_10"}
