"""The report of a study of a treatment, section by section."""

from itertools import chain

from prognos.effects.analysis import Effects
from prognos.model.model import Model
from prognos.report.effects import comparability, methods, results, words
from prognos.report.page import rendered
from prognos.report.sections.methods import columns
from prognos.report.sections.participants import Patients, steps
from prognos.report.spelling import percent
from prognos.report.words import Summary, Verdict


def page(summary: Summary, model: Model, effects: Effects) -> str:
    fitter, treatment = effects.fitter, summary["treatment"]
    labels = [words.arm_of(summary, label) for label in fitter.arms.labels]
    patients = Patients(
        summary, model, fitter.table, fitter.cohort.groups, fitter.arms.codes, labels
    )
    sections = {
        "The patients": chain([steps(summary, "compared")], patients.table_one()),
        "Can the arms be compared?": chain(
            comparability.overlap(summary, effects), comparability.balance(summary)
        ),
        "The average effect": results.averages(summary),
        "Who benefits": chain(results.benefit(summary), results.modifiers(summary)),
        "A treatment rule": results.rule(summary),
        "Assumptions": comparability.assumptions(summary),
        "Methods": chain(
            methods.paragraph(summary, model.coverage),
            methods.candidates(summary),
            columns(summary, model, "Baseline columns"),
        ),
    }
    main = words.main(summary)
    clear = any(each["p_value"] < 0.05 for each in main)
    headline = " ".join(words.finding(summary, each) for each in main)
    overview = {
        "Is the effect the same for everyone?": words.variation(summary),
        "Would a rule help to choose?": words.advice(summary),
        "Were like patients in each arm?": ""
        if treatment["randomised"]
        else f"For {percent(summary['overlap']['share'])} of the patients, yes.",
        "Could hidden bias explain it?": comparability.hidden_bias(summary),
    }
    return rendered(
        summary,
        f"The effect of {treatment['column']} on {summary['target']}",
        Verdict(clear, headline, words.proviso(summary), ""),
        {question: answer for question, answer in overview.items() if answer},
        sections,
    )
