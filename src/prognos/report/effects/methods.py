"""How the effects were estimated, in words fit for a paper."""

from importlib.metadata import version

from prognos.errors import counted
from prognos.report.document import Blocks, Grid, Listing
from prognos.report.spelling import figure
from prognos.report.words import Summary

LOSSES = {
    "r_loss": "the R loss (Nie and Wager 2021)",
    "dr_loss": "the doubly robust loss (Kennedy 2023)",
    "influence_pehe": "an influence-function estimate of PEHE (Alaa and van der Schaar 2019)",
}


def paragraph(summary: Summary, coverage: float) -> Blocks:
    validation, randomised = summary["validation"], summary["treatment"]["randomised"]
    chances = (
        "The chance of each arm was its share of the randomised patients."
        if randomised
        else "The chance of each arm was modelled by a blend of penalised regressions and boosted "
        "trees, and was bounded away from zero (Gruber and others 2022)."
    )
    timed = " Censored follow-up was allowed for by inverse weights, estimated within each arm."
    yield (
        f"Effects were estimated with Prognos {version('prognos')} (seed {validation['seed']}) in "
        f"{counted(summary['n_rows'], 'row')}, adjusted for "
        f"{counted(summary['n_features'], 'baseline variable')}. The outcome was modelled by "
        "blends of linear, additive, tree and network models, for all arms together and for each "
        f"apart. {chances} All models were cross-fitted in {validation['folds']} folds of whole "
        "patients. Average effects are by augmented inverse probability weighting, with intervals "
        f"from the influence function.{timed * ('horizons' in summary['outcome'])}"
        + f" Rows were weighted by {validation['weight']}."
        * bool(validation["weight"])
    )
    yield (
        "Each patient's effect is a blend of S-, T-, X-, R- and doubly robust learners, a constant "
        f"effect and none, weighted by {LOSSES[summary['metric']]} on held-out rows. Variation was "
        "tested by score tests of each variable and of the held-out predictions, corrected for "
        "their number. The rule is the best tree of depth two by doubly robust scores in three of "
        "the folds, and was valued in the other two."
    )
    yield (
        f"The model's {coverage:.0%} intervals are for the mean effect among patients with given "
        "baseline values. One patient's own effect is never seen, and may lie far outside them."
    )


def candidates(summary: Summary) -> Blocks:
    for contrast in summary["contrasts"]:
        rows = sorted(contrast["candidates"], key=lambda each: -each["weight"])
        size = max(abs(each[loss]) for each in rows for loss in LOSSES)
        yield Grid(
            "Candidates for each patient's effect"
            + f" of {contrast['arm']}" * (len(summary["contrasts"]) > 1),
            "Held-out losses, less those of the constant effect. Lower is better.",
            ["Candidate", "Weight", "R loss", "Doubly robust", "Influence function"],
            [
                [
                    each["name"],
                    f"{each['weight']:.2f}",
                    *(figure(each[n], size / 100) for n in LOSSES),
                ]
                for each in rows
            ],
        )
    yield from failed(summary)


def failed(summary: Summary) -> Blocks:
    if summary["failures"]:
        yield Listing("What could not be fitted", summary["failures"])
