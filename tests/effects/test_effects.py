import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from cohorts import tables_of
from scipy import stats
from scipy.special import expit
from trials import BASELINE, compared, holds, treated

from prognos.cli import main
from prognos.effects.averages import e_value
from prognos.effects.contrast import LOSSES

pytestmark = pytest.mark.filterwarnings("ignore::prognos.InputWarning")
NEW = treated(300, seed=1)


@pytest.fixture(scope="module")
def study():
    return compared(treated(), subgroups="sex,marker")


@pytest.fixture(scope="module")
def survival():
    return compared(treated(2500), time="time", event="event", horizons=[0.5, 1])


def test_confounding_is_taken_out_of_the_average_effect(study):
    (average,) = study.summary["averages"]
    assert average["unadjusted"] < 0
    assert holds(study.summary["estimate"]["ate"], 1)
    assert holds(study.summary["estimate"]["ratio"], 1.1)
    assert average["ate"]["high"] - average["ate"]["low"] < 0.7


def test_the_average_is_the_textbook_formula_of_the_held_out_models(study):
    effects = study.effects
    (m0, m1), (e0, e1) = effects.outcomes[""].expected, effects.assignment.bounded
    y, given = study.intake.cohort.y, effects.fitter.arms.codes == 1
    treated_mean = m1.mean() + np.average((y - m1)[given], weights=1 / e1[given])
    control_mean = m0.mean() + np.average((y - m0)[~given], weights=1 / e0[~given])
    scores = m1 - m0 + given * (y - m1) / e1 - ~given * (y - m0) / e0
    ate = study.summary["estimate"]["ate"]
    assert ate["value"] == pytest.approx(treated_mean - control_mean)
    of_models = (each.unsteady.mean(axis=1) for each in (effects.outcomes[""], effects.assignment))
    error = np.hypot(stats.sem(scores), np.sqrt(np.multiply(*of_models)).sum())
    assert ate["high"] - ate["value"] == pytest.approx(1.96 * error, rel=0.03)


def test_each_patient_gets_an_effect_near_their_own(study):
    predicted = study.model.predict(NEW)
    assert list(predicted)[:4] == ["effect", "low", "high", "in_overlap"]
    assert np.sqrt(np.mean((predicted.effect - NEW.effect) ** 2)) < 0.8
    assert NEW.effect.between(predicted.low, predicted.high).mean() > 0.8
    assert (predicted.high - predicted.low).mean() < 2.5


def test_the_modifier_is_found_and_a_confounder_is_not_taken_for_one(study):
    summary = study.summary
    assert summary["heterogeneity"]["varies"]
    assert summary["features"][0]["name"] == "marker"
    assert [each["name"] for each in summary["features"] if each["p_value"] < 0.05] == ["marker"]
    by = summary["contrasts"][0]["subgroups"]
    assert by["marker"]["p_value"] < 1e-6 < 0.01 < by["sex"]["p_value"]
    most, *_, least = summary["contrasts"][0]["by_benefit"]
    assert holds(most["ate"], 3)
    assert holds(least["ate"], -1)


def test_the_rule_treats_those_who_gain_and_its_value_is_true(study):
    rule = study.summary["rule"]
    assert {leaf["conditions"][0]: leaf["arm"] for leaf in rule["leaves"]} == {
        "marker ≤ 0": "placebo",
        "marker > 0": "drug",
    }
    assert holds(rule["against"]["drug"], 0.5)
    assert holds(rule["against"]["placebo"], 1.5)


def test_the_rule_turns_round_where_lower_is_better():
    rule = compared(treated(300), better="lower").summary["rule"]
    assert {leaf["arm"] for leaf in rule["leaves"] if "≤" in leaf["conditions"][0]} == {"drug"}


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_prefers_the_truth_to_a_constant(study, loss):
    truth = np.where(study.intake.block.x[:, study.intake.block.names.index("marker")] > 0, 3, -1)
    losses = study.effects.contrast(1).losses(np.array([truth, 0 * truth + 1, 0 * truth]))[loss]
    assert losses[0] < losses[1] < losses[2]


def test_a_constant_effect_is_not_said_to_vary():
    runs = [compared(treated(250, seed, varied=False)) for seed in range(4)]
    assert sum(run.summary["heterogeneity"]["varies"] for run in runs) <= 1
    assert np.mean([run.model.predict(NEW).effect.std() for run in runs]) < 0.2


def test_a_patients_own_outcome_does_not_reach_their_held_out_candidates(study):
    fitter, contrast = study.effects.fitter, study.effects.contrast(1)
    control = contrast.sides < 0
    for candidate in study.effects.blends["", 1].candidates:
        held_out = fitter.held_out(candidate.every)
        x = dict(zip(fitter.table.names, fitter.table.x.T, strict=True))
        noise = fitter.cohort.y - (10 - 2 * x["severity"])
        assert abs(np.corrcoef(held_out[control], noise[control])[0, 1]) < 0.15


def test_a_trial_agrees_with_the_t_test_and_is_more_precise():
    table = treated(confounded=False, varied=False)
    summary = compared(table, randomised=True).summary
    plain = stats.ttest_ind(*(table.y[table.arm == arm] for arm in ("drug", "placebo")))
    low, high = plain.confidence_interval()
    ate, (average,) = summary["estimate"]["ate"], summary["averages"]
    assert average["unadjusted"] == pytest.approx((low + high) / 2)
    assert low < ate["value"] < high
    assert ate["high"] - ate["low"] < 0.6 * (high - low)
    assert average["e_value"] is None
    assert summary["overlap"]["share"] == 1


def test_a_binary_outcome_gets_a_risk_difference_a_ratio_and_an_e_value():
    summary = compared(treated(2000), "died").summary
    assert holds(summary["estimate"]["ate"], -0.15)
    assert holds(summary["estimate"]["ratio"], 0.7)
    assert summary["outcome"]["better"] == "lower"
    values = summary["averages"][0]["e_value"]
    assert values["estimate"] == e_value(summary["estimate"]["ratio"]["value"])
    assert 1 < values["interval"] < values["estimate"]


def test_the_e_value_is_the_published_one():
    assert e_value(3.9) == pytest.approx(7.26, abs=0.005)
    assert e_value(1 / 3.9) == pytest.approx(7.26, abs=0.005)


def test_survival_is_compared_rightly_though_one_arm_is_censored_far_more(survival):
    risks = 0.2 + 0.6 * expit(1.5 * stats.norm.ppf(np.linspace(0.001, 0.999, 999))) - [[0], [0.15]]
    free = (risks / -np.log1p(-risks)).mean(axis=1)
    early = (1 - np.sqrt(1 - risks)).mean(axis=1)
    estimate = survival.summary["estimate"]
    assert holds(estimate["ate"], -0.15)
    assert holds(estimate["ate_rmst"], free[1] - free[0])
    assert holds(estimate["ate_risk_0.5"], early[1] - early[0])
    assert holds(survival.summary["averages"][1]["control"], free[0])
    predicted = survival.model.predict(NEW)
    assert predicted.effect.mean() == pytest.approx(-0.15, abs=0.06)
    assert predicted.effect_rmst.mean() == pytest.approx(free[1] - free[0], abs=0.04)


def test_the_risks_of_competing_causes_add_up_to_that_of_any():
    table = treated(400)
    table["cause"] = table.event * np.where(table.noise > 0, 1, 2)
    estimate = compared(table, time="time", event="cause", horizons=1).summary["estimate"]
    each = [estimate[f"ate_risk_{cause}_1"]["value"] for cause in (1, 2)]
    assert sum(each) == pytest.approx(estimate["ate"]["value"], abs=0.02)


def test_several_arms_are_each_compared_with_the_named_control(tmp_path):
    table = treated(varied=False)
    double = (table.arm == "drug") & (table.noise > 0.3 * table.index.to_series().mod(5) - 0.6)
    double &= table.index % 3 > 0
    double |= (table.arm == "drug") & (table.index % 6 == 1)
    table.loc[double, "arm"] = "double"
    run = compared(table.assign(y=table.y + 2 * double), control="Drug", out=tmp_path / "run")
    assert holds(run.summary["estimate"]["ate_double"], 2)
    assert holds(run.summary["estimate"]["ate_placebo"], -1)
    predicted = run.model.predict(NEW)
    assert predicted.effect_double.mean() == pytest.approx(2, abs=0.5)
    assert (predicted.low_placebo < predicted.effect_placebo).all()
    assert [leaf["arm"] for leaf in run.summary["rule"]["leaves"]] == ["double"]


def test_repeated_rows_of_a_patient_are_no_more_evidence():
    table = treated(200, varied=False).assign(patient=lambda t: t.index)
    again = pd.concat([table.assign(y=table.y + 0.01 * k) for k in range(4)])
    once, often = (compared(t, group="patient").summary["estimate"]["ate"] for t in (table, again))
    assert often["high"] - often["low"] > 0.8 * (once["high"] - once["low"])


def test_weights_say_whom_the_average_is_for():
    table = treated().assign(share=lambda t: np.where(t.marker > 0, 3, 1))
    assert holds(compared(table, weight="share").summary["estimate"]["ate"], 2)


def test_patients_whom_one_arm_lacks_are_flagged_and_widen_the_interval():
    table = treated(900, varied=False)
    run = compared(table[(table.arm == "placebo") | (table.noise < 0.5)])
    predicted = run.model.predict(NEW)
    assert predicted.effect.notna().all()
    assert predicted.in_overlap[NEW.noise < 0].mean() > 0.9
    assert predicted.in_overlap[NEW.noise > 0.8].mean() < 0.3
    assert any("hardly ever got" in warning for warning in run.summary["warnings"])
    assert holds(run.summary["averages"][0]["in_overlap"], 1)
    assert holds(run.summary["estimate"]["ate"], 1)


def test_weighting_balances_the_confounder(study):
    worst = study.summary["balance"][0]
    table = treated()
    sides = [table.severity[table.arm == arm] for arm in ("drug", "placebo")]
    expected = (sides[0].mean() - sides[1].mean()) / np.sqrt(np.mean([s.var() for s in sides]))
    assert worst["name"] == "severity"
    assert worst["before"] == pytest.approx(expected, rel=0.02)
    assert worst["after"] < 0.15


def test_a_marker_among_many_genes_is_found():
    table = treated(300, confounded=False).assign(id=lambda t: [f"S{row}" for row in t.index])
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 600)), table.id).add_prefix("g")
    genes["g7"] = table.marker.to_numpy()
    run = compared(table, features="severity", id="id", omics=genes, randomised=True)
    assert run.summary["features"][0]["name"] == "g7"
    assert np.corrcoef(run.model.predict(table, omics=genes).effect, table.effect)[0, 1] > 0.6


def test_the_order_of_rows_and_the_cores_change_nothing(study):
    again = compared(treated().sample(frac=1, random_state=1), jobs=3)
    pd.testing.assert_frame_equal(again.model.predict(NEW), study.model.predict(NEW))


def test_a_spent_budget_still_adjusts():
    summary = compared(treated(varied=False), budget=0.01).summary
    assert holds(summary["estimate"]["ate"], 1)
    assert any("budget ran out" in warning for warning in summary["warnings"])


def test_contributions_add_up_to_the_effect(study):
    found = study.model.explain(NEW[:20])
    parts = found[BASELINE.split(",")]
    assert (found.baseline + parts.sum(axis=1)).to_numpy() == pytest.approx(found.link, abs=1e-4)
    assert parts.abs().mean().idxmax() == "marker"


def test_the_calculator_gives_the_models_effect(survival, tab, tmp_path):
    survival.model.export(tmp_path / "page.html")
    tab.goto((tmp_path / "page.html").as_uri())
    for name in "severity", "marker", "noise":
        tab.fill(f"[name={name}]", str(NEW[name][0]))
    tab.select_option("[name=sex]", label=NEW.sex[0])
    shown = tab.locator("output").first.evaluate("o => [o.dataset.value, o.dataset.low]")
    expected = survival.model.predict(NEW[:1])[["effect", "low"]].to_numpy()[0]
    assert np.array(shown, float) == pytest.approx(expected, abs=1e-4)


def test_onnx_gives_effects_bounds_and_overlap_with_gaps_in_the_baseline(tmp_path):
    table = treated(200).assign(marker=lambda t: t.marker.mask(t.index % 5 == 0))
    model = compared(table, "died", features="severity,marker").model
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    table.loc[0, "severity"], names = 9, ["effect", "low", "high", "in_overlap"]
    columns = json.loads(session.get_modelmeta().custom_metadata_map["numbers"])
    found = session.run(names, {"numbers": table[columns].to_numpy(np.float32)})
    expected = model.predict(table)[names].to_numpy(float)
    assert np.transpose(found) == pytest.approx(expected, abs=1e-5)


def test_the_command_writes_a_run_that_predicts_and_repeats(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = treated(200).rename(columns={"arm": "<b>arm"}).assign(id=lambda t: 9000 + t.index)
    table.to_csv("trial.csv", index=False)
    options = f"--target y --treatment <b>arm --features {BASELINE} --id id --effort quick".split()
    assert main(["fit", "trial.csv", *options, "--subgroups", "sex", "--out", "run"]) == 0
    assert "Compared with <b>arm = placebo, <b>arm = drug" in capsys.readouterr().out
    assert main(["fit", "run/study.toml", "--out", "again", "--no-report"]) == 0
    assert main(["predict", "run", "trial.csv", "--out", "effects.csv"]) == 0
    run, again = tmp_path / "run", tmp_path / "again"
    assert (run / "model.prognos").read_bytes() == (again / "model.prognos").read_bytes()
    assert list(pd.read_csv("effects.csv"))[:5] == ["id", "effect", "low", "high", "in_overlap"]
    assert json.loads((run / "summary.json").read_text())["task"] == "effect"
    held_out = pd.read_csv(run / "private/predictions.csv")
    assert held_out.arm.tolist() == table["<b>arm"].tolist()
    page = (run / "report.html").read_text()
    assert "<b>" not in page
    assert all(part in page for part in ("E-value", "Overlap of", "Targeting", "cannot check"))
    assert tables_of(run)["effect-by-sex"].sex.tolist() == ["female", "male"]
    assert main(["validate", "run", "trial.csv"]) == 2
    assert "cannot be validated" in capsys.readouterr().err


def test_a_small_arm_without_events_proves_nothing():
    table = treated(300).assign(arm=np.where(np.arange(300) < 18, "drug", "placebo"))
    table["died"] = 1 * ((table.index % 12 == 0) & (table.arm == "placebo"))
    summary = compared(table, "died", randomised=True).summary
    assert stats.fisher_exact(pd.crosstab(table.arm, table.died)).pvalue > 0.3
    assert summary["averages"][0]["p_value"] > 0.05
    assert summary["averages"][0]["treated"]["low"] == 0
    assert summary["estimate"]["ratio"]["value"] is None


def test_a_subgroup_that_never_reached_the_horizon_has_no_estimate():
    table = treated(800, confounded=False).assign(era=np.resize(["early", "late"], 800))
    cut = (table.era == "late") & (table.time > 0.1)
    table = table.assign(time=table.time.mask(cut, 0.1), event=table.event.mask(cut, 0))
    run = compared(table, time="time", event="event", horizons=1, subgroups="era", randomised=True)
    early, late = run.summary["contrasts"][0]["subgroups"]["era"]["groups"]
    assert holds(early["ate"], -0.15)
    assert late["ate"]["value"] is None


def test_rare_subgroups_are_not_named():
    towns = ["Big"] * 100 + [f"Hamlet {row // 2}" for row in range(100)]
    summary = compared(treated(200).assign(town=towns), subgroups="town").summary
    groups = summary["contrasts"][0]["subgroups"]["town"]["groups"]
    assert [each["label"] for each in groups] == ["Big", "all others"]
    assert "Hamlet" not in json.dumps(summary)
