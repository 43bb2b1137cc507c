import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, clinic, followed, intake_of, timed_options

from prognos import InputError

TABLE = clinic(120, task="survival")


def with_events(values, name="status", **options):
    table = TABLE.drop(columns="status").assign(**{name: np.resize(np.array(values, object), 120)})
    return intake_of(table, time="months", event=name, **options)


def timed(table, **options):
    return intake_of(table, **OUTCOMES["survival"] | options)


@pytest.mark.parametrize(
    ("values", "options", "causes", "censored"),
    [
        ([0, 1], {}, ["1"], ["0"]),
        ([1, 2], {}, ["2"], ["1"]),
        ([1, 2, 1, 2, 1, 2, 1, 2, 1, None], {}, ["2"], ["1"]),
        ([True, False], {}, ["True"], ["False"]),
        (["No", "yes", "no ", "No"], {}, ["yes"], ["No"]),
        (["0:LIVING", "1:DECEASED"], {}, ["1:DECEASED"], ["0:LIVING"]),
        (["relapse", "no relapse"], {}, ["relapse"], ["no relapse"]),
        (
            ["Alive", "Lost to follow-up", "dead", "Died"],
            {},
            ["dead or Died"],
            ["Alive", "Lost to follow-up"],
        ),
        (
            ["alive", "cancer death", "non-cancer death"],
            {},
            ["cancer death", "non-cancer death"],
            ["alive"],
        ),
        (["alive", "not alive"], {}, ["not alive"], ["alive"]),
        (
            ["No relapse", "Relapse", "Non-relapse mortality"],
            {},
            ["Non-relapse mortality", "Relapse"],
            ["No relapse"],
        ),
        (
            ["Alive", "Non-Hodgkin Lymphoma", "Died disease-free"],
            {},
            ["Died disease-free", "Non-Hodgkin Lymphoma"],
            ["Alive"],
        ),
        (["Censored", "Uncensored"], {}, ["Uncensored"], ["Censored"]),
        (["relapse", "non-relapse"], {}, ["relapse"], ["non-relapse"]),
        (["Alive", "Dead", "Dead", "[Not Available]", "Not reported"], {}, ["Dead"], ["Alive"]),
        (
            ["Completed", "Withdrawal by subject", "Death"],
            {},
            ["Death"],
            ["Completed", "Withdrawal by subject"],
        ),
        (
            ["Alive, well", "Gone", "Dead"],
            {"censored": "Alive, well,Gone"},
            ["Dead"],
            ["Alive, well", "Gone"],
        ),
        ([0, 1, 2], {}, ["1", "2"], ["0"]),
        ([1], {}, ["1"], []),
        ([0, 1, 2], {"task": "survival"}, ["1 or 2"], ["0"]),
        ([0, 1, 2], {"censored": "0,1"}, ["2"], ["0", "1"]),
        ([1, 2], {"censored": 2}, ["1"], ["2"]),
        ([1, 2], {"censored": 0}, ["1", "2"], []),
        ([1, None], {"censored": "blank"}, ["1"], ["blank"]),
        (["C", "CL", "D"], {"censored": "c"}, ["CL", "D"], ["C"]),
    ],
)
def test_events_are_read_as_they_were_meant_and_the_reading_is_told(
    values, options, causes, censored
):
    cohort = with_events(values, **options).cohort
    assert (list(cohort.task.causes), list(cohort.task.censored)) == (causes, censored)
    assert cohort.task.name == ("competing" if len(causes) > 1 else "survival")
    description = cohort.task.describe(cohort.y)["description"]
    assert all(repr(value) in description for value in causes + censored)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ([1, 2, 3], "status"),
        ([-1, 0, 1], "status"),
        (["C", "CL", "D"], "status"),
        ([1, None], "status"),
        ([1, 2, None, None], "status"),
        ([2], "status"),
        ([0, 1], "censored"),
        ([0, 1], "CNSR"),
        (["yes", "no"], "alive"),
        (["dead", "ok"], "status"),
        (["Yes", "No", "Lost"], "alive"),
        (["Yes", "No"], "survival"),
        ([1, 2], "death 1=yes 2=no"),
        ([0, 1, 9], "status"),
        (["Functioning", "Lost", "Died"], "status"),
    ],
)
def test_an_ambiguous_event_is_refused_with_the_mend(values, name):
    with pytest.raises(InputError, match=f"column '{name}' holds .*--censored"):
        with_events(values, name)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"months": lambda t: t.months.mask(t.index == 7, -2)}, {}, "row 8: the time is negative"),
        (
            {"months": lambda t: t.months.astype(str).mask(t.index == 7, "soon")},
            {},
            "row 8: 'soon'",
        ),
        ({"months": lambda t: t.months.where(t.status == "dead")}, {}, "100% of the censored rows"),
        ({"months": 20240131}, {}, "dates as bare digits"),
        ({}, {"censored": 0}, "has no value '0'"),
        ({"months": 0}, {}, "no one was followed"),
        ({"status": "alive"}, {}, "has no events"),
        ({"status": np.arange(120)}, {}, "120 different values"),
        ({"status": np.arange(120) % 13}, {}, "12 causes, and the limit is 10"),
        ({}, {"horizons": "12,600"}, "horizon 600 lies beyond all follow-up"),
        ({}, {"horizons": 0}, "--horizons cannot be"),
        ({}, {"horizons": "5x"}, "--horizons cannot be '5x'"),
        ({}, {"censored": "alve"}, "Did you mean 'alive'"),
        ({}, {"event": None}, "needs both --time"),
        ({}, {"event": "months"}, "cannot be both --time and --event"),
        ({}, {"time": "admitted"}, "--time START,END"),
        ({}, {"time": "admitted,months"}, "must both hold dates"),
        ({}, {"task": "competing"}, "has one cause"),
        ({}, {"task": "binary"}, "does not go with"),
        ({}, {"positive": "dead"}, "does not go with"),
        ({}, {"metric": "observed_expected_12"}, "--metric cannot be"),
        ({"joined": 500}, {"entry": "joined"}, "row 1: the entry comes after"),
        ({"joined": np.nan}, {"entry": "joined"}, "--entry is missing"),
    ],
)
def test_bad_follow_up_is_refused_by_its_cause(change, options, message):
    with pytest.raises(InputError, match=message):
        timed(TABLE.assign(**change), **options)


def test_two_dates_give_the_days_between_them():
    days = (30 * TABLE.months).round()
    table = TABLE.drop(columns="months").assign(
        joined=np.minimum(days // 2, 20) * (TABLE.index % 2)
    )
    dated = table.assign(
        **{"seen, last": (table.admitted + pd.to_timedelta(days, "D")).dt.strftime("%d/%m/%Y")},
        joined=table.admitted + pd.to_timedelta(table.joined, "D"),
    )
    ours = timed(dated, time="admitted,seen, last", entry="joined")
    plain = timed(table.assign(days=days), time="days", entry="joined", ignore="admitted")
    assert ours.cohort.task == plain.cohort.task
    assert ours.cohort.task.unit == "days"
    assert ours.block.names == plain.block.names
    np.testing.assert_array_equal(ours.cohort.y, plain.cohort.y)


@pytest.mark.parametrize(
    ("name", "scale", "horizons"),
    [("months", 1, (12, 24, 48)), ("Time (days)", 30, (365, 730, 1460)), ("t", 1 / 12, (1, 2, 4))],
)
def test_default_horizons_are_round_in_the_unit_of_time(name, scale, horizons):
    table = clinic(1000, task="survival")
    table[name] = table.pop("months") * scale
    assert timed(table, time=name).cohort.task.horizons == horizons


def test_rows_without_a_time_or_an_event_are_set_aside_and_counted():
    table = TABLE.assign(months=TABLE.months.mask(TABLE.index < 2))
    intake = timed(table.assign(status=TABLE.status.mask(TABLE.index == 5, "unknown")))
    assert len(intake.cohort) == 117
    assert "Set aside: 3 rows with no outcome." in intake.warnings


def test_on_the_scale_of_age_risks_start_once_enough_have_entered():
    table = followed(1000, entry=True)
    table[["entry", "time"]] += 50
    table.loc[0, ["entry", "time", "event"]] = (
        20,
        21,
        1,
    )  # Alone at risk, this death ends any curve.
    intake = intake_of(table, **timed_options(table))
    task = intake.cohort.task
    assert task.origin == 50 < task.horizons[0]
    assert any("1 row with an exit by 50" in warning for warning in intake.warnings)
    assert (
        0.05 < task.respond(task.null(intake.cohort.y, intake.cohort.weights)[:, None]).max() < 0.9
    )


def test_columns_that_give_away_the_follow_up_are_left_out():
    table, rng = clinic(300, task="survival"), np.random.default_rng(0)
    dead, later = table.status == "dead", pd.to_timedelta((30.44 * table.months).round(), "D")
    leaks = {
        "years": (table.months / 12).round(2),
        "flag": 1 * dead,
        "place": np.where(dead, rng.choice(["home", "ward"], 300), None),
        "last_seen": table.admitted + later,
        "age_at_exit": (table.age + table.months / 12).round(),
        "last_year": (table.admitted + later).dt.year,
        "pfs_days": np.minimum(30.44 * table.months, rng.exponential(2000, 300)).round(),
        "relapse_free": np.minimum(table.months, rng.exponential(60, 300).round(1)),
    }
    assert set(timed(table.assign(**leaks)).excluded) == set(leaks)


def test_a_start_date_that_limits_follow_up_is_no_leak():
    table = clinic(300, task="survival")
    closed = (pd.Timestamp("2022-07-01") - table.admitted).dt.days / 30.44
    rare = table.months < closed / 8
    table = table.assign(months=np.where(rare, table.months, closed), status=1 * rare)
    assert not timed(table).excluded


def test_on_the_scale_of_age_a_year_of_birth_makes_no_other_column_a_leak():
    table = clinic(400, task="survival")
    table = table.assign(born=(2020 - table.age).round(), exit=table.age + table.months / 12 + 0.01)
    intake = timed(table.drop(columns="months"), time="exit", entry="age")
    assert not intake.excluded
