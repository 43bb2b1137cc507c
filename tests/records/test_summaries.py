"""The rows that a study is given, against a plain reckoning from the same events."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from wards import ward

from prognos import InputError
from prognos.data.events.log import Shard
from prognos.records.catalogue import Summary
from prognos.run.intake import surveyed
from prognos.study import Study

TABLE, EVENTS = ward(80)
DIED = {"target": "died", "features": "age"}
TIMED = {"time": "stay_hours", "event": "arrest", "features": "age"}
MIDNIGHT = pd.Timestamp("2024-03-01")


def survey(table=TABLE, events=EVENTS, **options):
    return surveyed(table, Study.checked(events=events, **options))


def summaries(found):
    own, moments = found.features[-1], found.history.moments
    ids = found.table.cells(found.named["id"]).as_written()
    index = pd.MultiIndex.from_arrays([ids, moments.elapsed / 3600])
    return pd.DataFrame(own.omics.read(own.columns), index, own.names).sort_index()


def reckoned(events, at, window, summary):
    seen = events[(events.hour <= at) & (events.hour > at - window)]
    value, varied = seen.groupby("hour").value.mean(), seen.hour.nunique() > 1
    if seen.empty:
        return 0 if summary in (Summary.COUNT, Summary.TOTAL, Summary.EVER) else np.nan
    return {
        Summary.LAST: value.iloc[-1],
        Summary.FIRST: value.iloc[0],
        Summary.CHANGE: value.iloc[-1] - value.iloc[0],
        Summary.SINCE: at - seen.hour.max(),
        Summary.EVER: 1,
        Summary.COUNT: len(seen),
        Summary.LOWEST: seen.value.min(),
        Summary.HIGHEST: seen.value.max(),
        Summary.MEAN: seen.value.mean(),
        Summary.SPREAD: seen.value.std(),
        Summary.TOTAL: seen.value.sum(),
        Summary.TREND: np.polyfit(seen.hour, seen.value, 1)[0] if varied else np.nan,
    }[summary]


def test_every_summary_at_every_step_is_what_pandas_gives():
    found = survey(**DIED, every="5h", windows="3h,8h")
    frame, catalogue = summaries(found), found.history.records.catalogue
    assert {"lactate, highest in the last 8 h", "x-ray, hours since last recorded"} <= set(frame)
    for (patient, at), row in frame.iloc[:9].iterrows():
        own = EVENTS[EVENTS.patient == patient]
        for name, (v, w, summary) in zip(catalogue.names, catalogue.features, strict=True):
            expected = at
            if v >= 0:
                events = own[own.variable == catalogue.labels[v]]
                expected = reckoned(events, at, catalogue.windows[w] / 3600, summary)
            assert row[name] == pytest.approx(expected, rel=1e-4, abs=1e-4, nan_ok=True), name


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [DIED, TIMED], ids=["classes", "timed"])
def test_no_event_after_the_landmark_changes_anything(options, seed):
    rng = np.random.default_rng(seed)
    marks = pd.Series(rng.integers(4, 15, len(TABLE)), TABLE.patient)
    table = TABLE.assign(asked=marks.to_numpy())
    past = EVENTS[EVENTS.hour <= EVENTS.patient.map(marks)]
    future = pd.DataFrame({"patient": rng.choice(past.patient, 3000)})
    future["hour"] = future.patient.map(marks) + rng.choice([1e-3, 1, 1e4], len(future))
    future["variable"] = rng.choice(
        ["lactate", "pulse", "x-ray", "autopsy", *"abcdef"], len(future)
    )
    future["value"] = rng.choice([0, 1, 1e6, np.nan], len(future))
    both = pd.concat([past, future]).sample(frac=1, random_state=seed)
    before, after = (survey(table, own, **options, landmark="asked") for own in (past, both))
    pd.testing.assert_frame_equal(summaries(before), summaries(after), check_exact=True)
    for name, value in vars(before.history.records.catalogue).items():
        np.testing.assert_array_equal(value, getattr(after.history.records.catalogue, name))


def test_the_landmark_is_inclusive_and_the_same_in_any_unit():
    frame = summaries(survey(**DIED, landmark=7)).droplevel(1)
    last = EVENTS[(EVENTS.hour == 7) & (EVENTS.variable == "pulse")].set_index("patient").value
    np.testing.assert_allclose(frame["pulse, last value"][last.index], last)
    minutes = EVENTS.assign(hour=60 * EVENTS.hour).rename(columns={"hour": "time_min"})
    days = EVENTS.assign(hour=EVENTS.hour / 24).rename(columns={"hour": "t"})
    start = MIDNIGHT + pd.to_timedelta(np.arange(len(TABLE)) * 4321, "min")
    when = EVENTS.patient.map(pd.Series(start, TABLE.patient)) + pd.to_timedelta(EVENTS.hour, "h")
    dated = EVENTS.assign(hour=when).rename(columns={"hour": "date"})
    for other in (
        survey(events=minutes, **DIED, landmark=420),
        survey(events=days, **DIED, landmark="7h", time_unit="days"),
        survey(TABLE.assign(admitted=start), dated, **DIED, landmark="7h", index="admitted"),
    ):
        pd.testing.assert_frame_equal(summaries(other).droplevel(1), frame, atol=1e-4)


def test_a_date_alone_is_not_known_until_its_day_is_over():
    dated = EVENTS.assign(hour=MIDNIGHT + pd.to_timedelta(EVENTS.hour, "h"))
    coded = pd.DataFrame({"patient": TABLE.patient[::2], "variable": "coded", "hour": MIDNIGHT})
    table, events = TABLE.assign(start=MIDNIGHT), pd.concat([dated, coded])
    early, late = (
        summaries(survey(table, events, **DIED, index="start", landmark=when))
        for when in ("12h", "25h")
    )
    assert "coded" not in early
    assert late["coded"].sum() == len(coded)


def test_implausible_values_leave_the_summaries_as_they_were():
    slips = pd.DataFrame(
        {"patient": TABLE.patient[:3], "hour": 5.5, "variable": "sodium", "value": [14000, -999, 0]}
    )
    found = survey(events=pd.concat([EVENTS, slips]), **DIED, landmark=11)
    clean, names = (
        summaries(survey(**DIED, landmark=11)),
        ["sodium, mean so far", "sodium, last value"],
    )
    pd.testing.assert_frame_equal(summaries(found)[names], clean[names])
    assert any("3 values lay implausibly far" in note for note in found.notes)


def test_a_table_s_records_are_counted_by_occasion_and_by_kind():
    rng = np.random.default_rng(0)
    codes = pd.DataFrame(
        {"patient": rng.choice(TABLE.patient, 900), "hour": rng.integers(0, 9, 900)}
    )
    codes["diagnosis"] = [f"code {k}" for k in rng.geometric(0.03, 900)]
    frame = summaries(survey(events=[EVENTS, codes], **DIED, landmark=6)).droplevel(1)
    own = codes[codes.hour <= 6].groupby("patient")
    for name, expected in {
        "number": own.size(),
        "occasions": own.hour.nunique(),
        "new kinds": own.diagnosis.nunique(),
        "most on one occasion": own.hour.agg(lambda hours: hours.value_counts().max()),
    }.items():
        np.testing.assert_allclose(
            frame[f"all of diagnosis, {name} so far"][expected.index], expected
        )
    shared = own.diagnosis.unique().explode().value_counts()
    assert {name for name in frame if name in shared} == set(shared[shared >= 5].index)


def test_a_coded_value_says_whether_it_is_the_latest():
    rng = np.random.default_rng(0)
    rhythms = EVENTS[EVENTS.variable == "pulse"].assign(variable="rhythm")
    rhythms["value"] = rng.choice(["AF", "sinus"], len(rhythms))
    frame = summaries(survey(events=rhythms, **DIED, landmark=9)).droplevel(1)
    expected = rhythms[rhythms.hour <= 9].groupby("patient").value.last() == "AF"
    np.testing.assert_array_equal(
        frame["rhythm = AF, at the last record"][expected.index], expected
    )


def test_a_supposed_measurement_counts_as_a_real_one_would():
    history = survey(**DIED, landmark=5.5).history
    summariser, moments = history.summariser, history.moments.take(history.moments.patients >= 0)
    events, sodium = (
        history.log.of_patients(moments.patients),
        np.argmax(history.log.named("sodium")),
    )
    fresh = np.full((len(moments), len(history.records.catalogue.keys)), np.nan)
    fresh[:, summariser.places[sodium]] = 150
    added = replace(
        events.take(np.zeros(len(moments), int)),
        patient=moments.patients.astype(np.int32),
        time=moments.at,
    )
    added.variable[:], added.value[:] = sodium, 150
    real = summariser.of(Shard.joined([events, added]).sorted(), moments)
    np.testing.assert_allclose(summariser.of(events, moments, fresh), real, atol=1e-4)


def test_only_those_at_risk_count_and_their_time_runs_from_the_landmark():
    found = survey(**TIMED, landmark=8)
    np.testing.assert_array_equal(
        found.outcome[1]["time"], TABLE.stay_hours[TABLE.stay_hours > 8] - 8
    )
    assert found.flow == {"follow-up that had ended by the landmark": (TABLE.stay_hours <= 8).sum()}


def test_each_step_at_risk_is_a_row_of_its_patient_s_group():
    table = TABLE.assign(stay_hours=TABLE.stay_hours / 24).rename(columns={"stay_hours": "days"})
    found = survey(table, **TIMED | {"time": "days"}, every=1, horizons="4h")
    y, stays = found.outcome[1], TABLE.stay_hours
    np.testing.assert_array_equal(np.bincount(found.groups), stays)
    soon = (y["cause"] > 0) & (y["time"] <= 4)
    np.testing.assert_array_equal(
        np.bincount(found.groups, soon), TABLE.arrest * stays.clip(upper=4)
    )


def test_a_marker_s_future_value_is_the_nearest_to_the_horizon():
    found = survey(target="lactate", features="age", landmark=4, horizons=4)
    near = EVENTS[(EVENTS.variable == "lactate") & EVENTS.hour.between(6, 10)]
    expected = (
        near.assign(off=(near.hour - 8).abs())
        .sort_values(["off", "hour"])
        .groupby("patient")
        .value.first()
    )
    np.testing.assert_allclose(
        found.outcome[1], expected[found.table.cells(0).as_written()], rtol=1e-6
    )
    assert len(found.table) == len(expected)


def test_codes_give_the_cohort_and_leave_out_those_who_had_the_outcome():
    def coded(name, patients, hour):
        return pd.DataFrame({"patient": TABLE.patient[patients], "hour": hour, "variable": name})

    marks = [
        coded("admitted", slice(70), 2),
        coded("bleed", slice(4), 5),
        coded("bleed", slice(2, 30), 9),
    ]
    events = pd.concat([EVENTS, *marks, coded("left", slice(None), 30)])
    found = surveyed(events, Study.checked(index_code="admitted", outcome_code="bleed", landmark=3))
    assert found.flow == {"no index event": 10, "the outcome by the landmark": 4}
    y = found.outcome[1]
    assert (set(y["time"][y["cause"] == 1]), set(y["time"][y["cause"] == 0])) == ({4}, {25})
    assert (y["cause"] == 1).sum() == 26


def test_a_table_of_visits_lends_no_later_row_and_no_outcome():
    visits = EVENTS.pivot(
        index=["patient", "hour"], columns="variable", values="value"
    ).reset_index()
    visits = visits.merge(TABLE[["patient", "died", "age"]]).assign(fate=lambda v: 5 - 3 * v.died)
    found = surveyed(visits, Study.checked(target="died", landmark=6))
    assert len(found.table) == visits.patient.nunique()
    assert not found.predictors.block.names
    names = found.features[-1].names
    assert "age" in names
    assert not [name for name in names if name.startswith(("died", "fate"))]


def test_options_name_variables_as_they_do_columns():
    def variables(**options):
        found = survey(target="died", landmark=9, **options)
        return {
            *found.predictors.block.names,
            *(name.split(",")[0] for name in found.features[-1].names),
        }

    assert variables(ignore="stay_hours,arrest,sod*,X-ray") == {"age", "lactate", "pulse"}
    assert variables(features="age,pulse") == {"age", "pulse"}


def test_records_that_end_before_the_landmark_are_warned_of():
    assert any(
        "end well before the landmark" in each for each in survey(**DIED, landmark=23).warnings
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs --landmark"),
        ({"landmark": "3m"}, "neither a number, a duration"),
        ({"landmark": -5}, "no variable has been recorded"),
        ({"every": 0}, "longer than zero"),
        ({"every": "0.001s"}, "the limit is 2,000,000"),
        ({"landmark": 5, "target": "lactat"}, "Did you mean 'lactate'"),
        ({"landmark": 5, "target": "lactate"}, "--horizons is needed"),
        ({"index_code": "xray"}, "Did you mean 'x-ray'"),
        ({"landmark": 5, "outcome_code": "x-ray"}, "--target does not go"),
        ({"landmark": 5, "plans": "never"}, "--plans needs --treatment"),
        ({"landmark": 5, "events": EVENTS.assign(patient=7)}, "none of the table's ids"),
        ({"landmark": "5h", "events": EVENTS.rename(columns={"hour": "t"})}, "--time-unit"),
        ({"landmark": 5, "events": EVENTS.assign(hour=MIDNIGHT)}, "needs a unit"),
        ({"landmark": 5, "events": TABLE[["patient", "age"]]}, "No event has a time"),
        ({"landmark": 30, "target": None, **TIMED}, "80 with follow-up that had ended"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        survey(**DIED | options)
