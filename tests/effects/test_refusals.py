import numpy as np
import pytest
from cohorts import intake_of
from trials import BASELINE, compared, treated

import prognos
from prognos import InputError

pytestmark = pytest.mark.filterwarnings("ignore::prognos.InputWarning")
TABLE = treated(200)
GIVEN = TABLE.arm == "drug"


def intake(table, **options):
    return intake_of(table, "y", **{"treatment": "arm", "features": BASELINE, **options})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": None}, "needs --features"),
        ({"treatment": None, "randomised": True}, "--randomised needs --treatment"),
        ({"treatment": "y"}, "both --target and --treatment"),
        ({"treatment": "noise"}, "at most 10 arms"),
        ({"control": "plcebo"}, "Did you mean 'placebo'"),
        ({"site": "sex"}, "--site does not go with --treatment"),
        ({"effort": "thorough"}, "deep search"),
        ({"metric": "auc"}, "r_loss"),
        ({"target": "stage"}, "several classes"),
        ({"time": "time", "event": "event", "horizons": 5}, "arm 'drug' were followed"),
    ],
)
def test_options_that_cannot_work_say_why(options, message):
    with pytest.raises(InputError, match=message):
        compared(TABLE.assign(stage=np.resize(["I", "II", "III"], 200)), **options)


@pytest.mark.parametrize(
    ("treatment", "control"),
    [
        ("1", "0"),
        ("2", "1"),
        ("Y", "N"),
        ("RHC", "No RHC"),
        ("aspirin", "None"),
        ("active", "Usual care"),
        ("exposed", "unexposed"),
        (True, False),
        ("tight control", "conventional"),
        ("standard dose", "placebo"),
    ],
)
def test_the_control_is_known_by_its_name(treatment, control):
    found = intake(TABLE.assign(arm=np.where(GIVEN, treatment, control)))
    assert found.arms.labels == (str(control), str(treatment))
    assert not found.warnings


def test_arms_without_a_plain_control_say_which_is_taken():
    found = intake(TABLE.assign(arm=np.where(GIVEN, "B", "A")))
    assert "against 'A'" in found.warnings[0]


def test_spellings_are_one_arm_and_blanks_are_set_aside():
    arm = TABLE.arm.where(TABLE.index % 7 > 0, TABLE.arm.str.upper() + " ").where(TABLE.index > 4)
    found = intake(TABLE.assign(arm=arm))
    assert found.arms.labels == ("placebo", "drug")
    assert found.flow == {"no treatment recorded": 5}


def test_one_arm_or_a_tiny_one_is_refused():
    with pytest.raises(InputError, match="If blank or NA means untreated"):
        intake(TABLE.assign(arm=TABLE.arm.where(GIVEN)))
    with pytest.raises(InputError, match="'drgu' of 'arm' has 2 usable patients"):
        intake(TABLE.assign(arm=TABLE.arm.where(TABLE.index > 1, "drgu")))


def test_a_recoding_of_the_treatment_is_left_out():
    table, features = TABLE.assign(code=7 * GIVEN), f"{BASELINE},code"
    assert intake(table, features=features).excluded == {"code": "the treatment in another coding"}
    shown = prognos.inspect(table, target="y", treatment="arm", features=features)
    assert "the treatment in another coding" in str(shown)


@pytest.mark.parametrize("randomised", [False, True])
@pytest.mark.parametrize(
    "dose",
    [
        GIVEN * np.linspace(5, 50, 200),
        np.where(GIVEN, np.linspace(5, 50, 200), np.nan),
        np.where(GIVEN, np.resize(["low", "high"], 200), "nothing"),
    ],
)
def test_a_column_that_gives_the_treatment_away_is_named(dose, randomised):
    table = treated(200, confounded=not randomised)
    table = table.assign(arm=TABLE.arm, dose=dose)
    with pytest.raises(InputError, match=r"'dose'.*--ignore"):
        compared(table, features=f"{BASELINE},dose", randomised=randomised)


@pytest.mark.parametrize("rows", [60, 400])
def test_treatment_by_a_threshold_has_no_overlap(rows):
    table = treated(rows)
    with pytest.raises(InputError, match=r"no overlap.*'severity'"):
        compared(table.assign(arm=1 * (table.severity > 0.2)))


def test_a_cohort_cannot_pass_for_a_trial():
    with pytest.raises(InputError, match=r"'severity' far more than randomisation"):
        compared(treated(), randomised=True)


@pytest.mark.parametrize(
    ("column", "labels", "better"),
    [
        ("died", (0, 1), "lower"),
        ("response", ("no", "yes"), "higher"),
        ("status", ("non-responder", "responder"), "higher"),
        ("outcome", ("good response", "poor response"), "lower"),
        ("survival_status", (0, 1), "lower"),
        ("healthcare_infection", (0, 1), "lower"),
        ("no_response", (0, 1), "lower"),
        ("survived", ("alive", "dead"), "lower"),
    ],
)
def test_which_way_is_better_follows_the_outcomes_name(column, labels, better):
    table = TABLE.assign(**{column: np.array(labels)[TABLE.died]})
    cohort = intake_of(table, column, treatment="arm", features=BASELINE).cohort
    assert cohort.task.endpoints(cohort.y, column)[""].harmful == (better == "lower")


def test_a_baseline_column_is_never_dropped_in_silence():
    table = TABLE.assign(practice_id=TABLE.index // 8)
    with pytest.raises(InputError, match=r"'practice_id' is in --features.*--keep"):
        intake(table, features=f"{BASELINE},practice_id")
    assert "not adjusted for: 'practice_id'" in intake(table, features="s*,pr*").warnings[-1]
    assert not intake(table, features=f"{BASELINE},practice_id", keep="practice_id").excluded


def test_outcomes_that_one_arm_lacks_are_pointed_out():
    found = intake(TABLE.assign(y=TABLE.y.mask(GIVEN & (TABLE.noise > 0))))
    assert any("0% of 'placebo'" in warning for warning in found.warnings)
