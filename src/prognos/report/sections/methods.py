"""What was done: in a paragraph for a paper, and in detail."""

from importlib.metadata import version
from typing import Any

from prognos.errors import counted
from prognos.model.model import Model
from prognos.report.document import Blocks, Grid, Listing, Material, Noted
from prognos.report.sections import media, records
from prognos.report.sections.search import in_a_sentence
from prognos.report.spelling import figure, percent, series_of

MOST_LISTED = 60


def paragraph(material: Material) -> Blocks:
    summary, task, validation = material.summary, material.task, material.summary["validation"]
    grouped = summary["n_groups"] < summary["n_rows"]
    did = "validated" if material.external else "updated" if "update" in summary else "developed"
    said = [
        f"We {did} a model of {summary['target']!r} in {counted(summary['n_rows'], 'row')}"
        + f" from {summary['n_groups']:,} independent patients or groups" * grouped
        + f", with {counted(summary['n_features'], 'predictor')}, using Prognos "
        f"{version('prognos')} (seed {validation['seed']})."
    ]
    if "records" in summary:
        said.append(records.in_a_sentence(summary["records"]))
    said += map(media.in_a_sentence, material.model.media)
    if validation["weight"]:
        said.append(f"Rows were weighted by {validation['weight']!r} throughout.")
    if material.external:
        said.append(
            f"The model was applied unchanged. Intervals come from {validation['resamples']} "
            "bootstrap samples of patients."
        )
    else:
        said += _development(material)
    if prevalence := summary["outcome"]["prevalence"]:
        corrected = (
            ""
            if material.external
            else "Risks were corrected to that prevalence by Bayes' rule, and "
        )
        said.append(
            f"The sample was taken to come from a population in which {percent(prevalence)} have "
            f"the outcome. {corrected}{'estimates' if corrected else 'Estimates'} were "
            "weighted to it."
        )
    measures = [metric.in_words for metric in task.metrics.values() if not metric.within]
    said.append(
        f"Performance was measured by {series_of(measures)}, and calibration by its slope, its "
        "intercept and a restricted cubic spline."
    )
    if "horizons" in summary["outcome"]:
        said.append(
            "Measures were weighted by the inverse probability of remaining under observation."
        )
    if summary["features"]:
        said.append(
            "A predictor's importance is the rise in error when it was permuted among held-out "
            "patients, together with any that it correlates with at 0.8 or more."
        )
    if validation["compare"]:
        said.append(
            f"The model was compared with {validation['compare']!r}, after calibrating that to the "
            "same patients."
        )
    if summary["subgroups"]:
        said.append(
            f"Performance was also estimated by {series_of(list(map(repr, summary['subgroups'])))}."
        )
    yield " ".join(said)


def _development(material: Material) -> list[str]:
    summary, validation = material.summary, material.summary["validation"]
    done = [row for row in summary["leaderboard"] if "scores" in row]
    used = [
        row["name"]
        for row in sorted(done, key=lambda row: -row["weight"])
        if row["weight"] > 0 and row["name"] != "constant"
    ]
    folds = f"{validation['folds']}-fold cross-validation"
    if validation["site"]:
        folds += f" that left out whole sites ({validation['site']!r})"
    elif validation["batches_held_out"]:
        folds += f" that left out whole batches ({validation['batch']!r})"
    elif validation["order_by"]:
        folds = (
            f"validation forward in {validation['order_by']!r}, over "
            f"{counted(validation['folds'], 'period')}"
        )
    elif summary["n_groups"] < summary["n_rows"]:
        folds += " that kept each patient's rows together"
    said = [
        f"{counted(len(done), 'candidate pipeline').capitalize()} "
        f"({'; '.join(row['name'] for row in done)}), each over a path of settings, went through "
        f"{folds}.",
        "Filling missing values, scaling and screening were fitted within each fold, and no "
        "outcome was oversampled.",
    ]
    if "search" in summary:
        said.append(in_a_sentence(summary["search"]))
    label = material.task.metrics[summary["metric"]].in_words
    if not used:
        said.append("No candidate beat a constant prediction, which is therefore the model.")
    elif len(used) == 1:
        said.append(
            f"The model is the best candidate by {label} ({used[0]}), with its scale and level "
            "calibrated on its held-out predictions."
        )
    else:
        varying = ", which vary over follow-up," * summary["calibration"]["quilted"]
        varying += ", which vary with the step," * summary["calibration"]["stepwise"]
        said.append(
            f"The best setting of each by {label} entered a stacked ensemble, in which {len(used)} "
            f"had weight. The weights{varying} are non-negative and were shrunk toward equal ones."
        )
    if validation["batch"]:
        said.append(
            f"Each batch ({validation['batch']!r}) had a level of its own in fitting, and patients "
            "were compared only within batches."
        )
    if validation["adjust"]:
        said.append(
            f"The covariates ({', '.join(validation['adjust'])}) entered a regression without "
            "penalty, and the other predictors were regressed on them within each fold."
        )
    if genetics := summary.get("genetics"):
        said.append(
            "Components of ancestry were fitted within each fold, and entered without penalty. "
            "Variants were screened within each fold. They were tested by a score test, whose "
            "tails allow for the outcome's skew, at a Bonferroni threshold of "
            f"{genetics['threshold']:.1e}. Interactions were tested by likelihood ratio, beside "
            "their main effects."
        )
    if summary.get("signature"):
        said.append(
            "Signatures were chosen within each fold by a vote of forward-backward selection, "
            "stability selection, the lasso and recursive elimination"
            + ", or by forward-backward selection weighted by the given scores"
            * ("front" in summary)
            + ", and were fitted by ridge regression."
        )
    if validation["sealed"]:
        said.append(
            f"Before any of this, {counted(validation['n_scored'], 'row')} were sealed. The model "
            "never saw them, and the estimates and their 95% intervals come from them alone."
        )
    elif validation["site"] or validation["order_by"] or validation["batches_held_out"]:
        apart = (
            "earlier periods"
            if validation["order_by"]
            else "the other sites"
            if validation["site"]
            else "the other batches"
        )
        said.append(
            f"Each fold was scored by a model chosen on {apart} alone. Intervals come from "
            f"{validation['resamples']} bootstrap samples of "
            f"{'sites and ' * bool(validation['site'])}patients."
        )
    else:
        said.append(
            f"To correct for that choice, it was made again on {validation['resamples']} bootstrap "
            "samples and scored on the patients left out of each, "
            "which gives the estimates and their 95% intervals (bootstrap bias correction)."
        )
    if update := summary.get("update"):
        said.append(
            "The earlier model was both recalibrated and refitted in this way, and the "
            f"{update['method']} one validated better."
        )
    score = summary["uncertainty"].get("score")
    said.append(
        "Uncertainty for each patient comes from conformal prediction on the held-out predictions"
        + f", with the {score} conformity score" * bool(score)
        + "."
    )
    return said


def leaderboard(material: Material) -> Blocks:
    if material.external:
        return
    keys = list(dict.fromkeys([material.headline, material.summary["metric"]]))
    rows = [
        [
            row["name"][0].upper() + row["name"][1:],
            row["setting"],
            *(figure(row["scores"][key]) for key in keys),
            f"{row['weight']:.2f}" if row["weight"] else "\u2013",
        ]
        if row["status"] == "done"
        else [
            row["name"][0].upper() + row["name"][1:],
            row["status"] + f": {row['error']}" * bool(row["error"]),
            *[""] * (len(keys) + 1),
        ]
        for row in material.summary["leaderboard"]
    ]
    yield Grid(
        "Leaderboard",
        "Each score is the best of several settings, so it flatters a little: report the estimates "
        "under Performance, not these.",
        [
            "Candidate",
            "Best setting",
            *(material.task.metrics[key].label for key in keys),
            "Weight",
        ],
        rows,
        2,
    )


def data(material: Material) -> Blocks:
    yield from columns(material.summary, material.model, "Predictors")
    yield (
        "The estimates assume that each of these is known when the prediction is made. If one is "
        "recorded later, leave it out with --ignore and fit the model again."
    )


def columns(summary: dict[str, Any], model: Model, title: str) -> Blocks:
    names = model.predictors
    if summary["notes"]:
        yield Listing("What was done to the data", summary["notes"])
    if excluded := summary["excluded"]:
        more = (
            f"And {counted(len(excluded) - MOST_LISTED, 'more column')}, listed in summary.json."
            * (len(excluded) > MOST_LISTED)
        )
        yield Grid(
            "Columns left out",
            more,
            ["Column", "Reason"],
            [list(each.values()) for each in excluded[:MOST_LISTED]],
            2,
        )
    shown = [Noted(name, model.schema.kind(name).role) for name in names[: 5 * MOST_LISTED]]
    more = f"and {counted(len(names) - len(shown), 'more column')}"
    shown += [Noted(medium.name, medium.assay) for medium in model.media]
    yield Listing(title, [*shown, *[more] * (len(names) > 5 * MOST_LISTED)], "columns")
