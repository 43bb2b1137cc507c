"""Ways in which the future, the outcome or a name could get into a study with events."""

import numpy as np
import pandas as pd
import pytest
from wards import ward

import prognos
from prognos import InputError
from prognos.executor import InTurn
from prognos.model.profile import once_each
from prognos.records.summaries import Summariser
from prognos.run.intake import surveyed
from prognos.study import Study

TABLE, EVENTS = ward(80)
DIED = {"target": "died", "features": "age", "landmark": "11h"}
START = pd.Timestamp("2024-03-01")
DATED = EVENTS.assign(time=START + pd.to_timedelta(EVENTS.hour + 0.5, "h")).drop(columns="hour")


def survey(table=TABLE, events=EVENTS, **options):
    return surveyed(table, Study.checked(events=events, **DIED | options))


def columns(found):
    own = found.features[-1]
    return pd.DataFrame(own.omics.read(own.columns), columns=own.names)


def more(rows, variable, value, hour=5):
    extra = pd.DataFrame(
        {"patient": TABLE.patient[rows], "hour": hour, "variable": variable, "value": value}
    )
    return pd.concat([EVENTS, extra])


def test_a_variable_that_is_left_out_is_not_counted_in_its_family_either():
    plain = more(TABLE.index % 2 == 0, "ecg", 1)
    leaky = pd.concat([plain, more(TABLE.died == 1, "death certificate", 1)[len(EVENTS) :]])
    pd.testing.assert_frame_equal(columns(survey(events=leaky)), columns(survey(events=plain)))


def test_names_and_numbers_of_people_are_no_variables():
    events = pd.concat(
        [
            more(TABLE.index < 9, "Surname", "Okonkwo"),
            more(TABLE.index, "MRN", TABLE.index)[len(EVENTS) :],
        ]
    )
    assert (
        survey(events=events).history.records.catalogue.labels
        == survey().history.records.catalogue.labels
    )


def test_the_last_of_a_variables_values_is_the_same_when_its_rivals_are_dropped():
    events = pd.concat(
        [
            more(TABLE.index, "rhythm", "AF", 2),
            more(TABLE.index % 2 == 0, "rhythm", "sinus")[len(EVENTS) :],
        ]
    )
    history = survey(events=events).history
    catalogue = history.records.catalogue
    alone = catalogue.take(np.array([catalogue.names.index("rhythm = AF, at the last record")]))
    found = Summariser(alone, history.log).of_all(history.moments, InTurn(), [])
    np.testing.assert_array_equal(found[:, 0], TABLE.index % 2)


def test_a_bare_date_is_not_seen_at_the_start_of_its_day():
    late = pd.DataFrame({"patient": TABLE.patient[::2], "time": START + pd.Timedelta(days=1)})
    events = pd.concat([DATED, late.assign(variable=["common"] * 30 + list("abcdefghij"), value=1)])
    found, expected = (
        columns(survey(TABLE.assign(day=START), own, index="day", landmark="24h"))
        for own in (events, DATED)
    )
    pd.testing.assert_frame_equal(found[list(expected)], expected)
    assert not found.filter(like="common").columns.size


def test_a_code_for_missing_is_no_value():
    found = columns(survey(events=more(TABLE.index, "sodium", 135, 11), missing="sodium=135"))
    assert not (found["sodium, last value"] == 135).any()


@pytest.mark.parametrize(
    ("table", "events", "options", "cause"),
    [
        (
            TABLE.assign(at=3),
            DATED,
            {"target": None, "time": "stay_hours", "event": "arrest", "landmark": "at"},
            "on which follow-up starts",
        ),
        (
            pd.concat([TABLE.assign(visit_day=0), TABLE.assign(visit_day=9)]),
            EVENTS,
            {},
            "If they are visits",
        ),
        (
            TABLE.assign(day=START),
            DATED.assign(time=DATED.time.dt.tz_localize("Asia/Tokyo")),
            {"index": "day"},
            "names no time zone",
        ),
        (
            TABLE.assign(arm=TABLE.index % 2),
            EVENTS,
            {"treatment": "arm"},
            "names no variable of the events",
        ),
        (TABLE, more([3], "pulse", 80, 30_000), {"every": "1h"}, "'P0-3' would have 29,990 steps"),
        (TABLE, EVENTS, {"every": "1h", "horizons": "6h"}, "'died' is a column"),
        (TABLE, EVENTS, {"event_id": "patent"}, "Did you mean 'patient'"),
    ],
)
def test_what_is_ambiguous_is_refused(table, events, options, cause):
    with pytest.raises(InputError, match=cause):
        survey(table, events, **options)


def test_a_few_patients_many_rows_do_not_pass_for_many_patients():
    x = np.column_stack([np.arange(300.0), np.where(np.arange(300) < 30, 456, np.nan)])
    assert (~np.isnan(once_each(x, np.arange(300) // 10))).sum(axis=0).tolist() == [300, 3]


def test_a_model_that_needs_no_event_still_gets_its_report(tmp_path):
    table = TABLE.assign(died=TABLE.age + np.resize([-6, 0, 6], 80) > 65)
    run = prognos.fit(table, events=EVENTS, **DIED, max_features=1, effort="quick", out=tmp_path)
    assert run.model.used == ("age",)
    assert "Permutation importance" in (tmp_path / "report.html").read_text()
