"""What the user asked for. Each option is declared here once, for every way in."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from prognos import durations
from prognos.errors import InputError, did_you_mean


def _entries(given: Any) -> list[str]:
    """Of a number, a comma-separated text, or a list or array of either."""
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [entry for each in given for entry in _entries(each)]
    return str(given).split(",")


Name = Annotated[str, BeforeValidator(str)]
Span = Annotated[
    Name, BeforeValidator(lambda v: ",".join(map(str, v)) if isinstance(v, list | tuple) else v)
]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Codes = Annotated[
    Names,
    BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v]),
    AfterValidator(lambda entries: tuple(c.strip() for e in entries for c in e.split(","))),
]
Times = Annotated[
    tuple[Annotated[float, Field(gt=0)], ...],
    BeforeValidator(_entries),
    AfterValidator(lambda times: tuple(sorted(set(times)))),
]
Sources = Annotated[
    tuple[Any, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]
"""Paths, or frames."""
Effort = Literal["quick", "standard", "thorough"]
Unit = Annotated[
    Literal["seconds", "minutes", "hours", "days", "weeks", "months", "years"],
    BeforeValidator(lambda v: (durations.parsed(f"1{v}") or (1, ""))[1] or v),
]
DEEP, TREATMENT, RECORDS = "Deep search", "Treatment", "Records"
MEDIA = ("images", "signals", "text")
SCHEDULE = ("landmark", "every", "index", "index_code", "outcome_code", "windows", "plans")
LAYOUT = ("event_id", "event_time", "event_variable", "event_value")
STEERING = (
    "search",
    "trials",
    "template",
    "components",
    "fidelity",
    "bandit",
    "ensemble",
    "warm_start",
    "seal",
)
SETTLED = (
    *STEERING,
    *SCHEDULE,
    *MEDIA,
    "image_model",
    "text_model",
    "treatment",
    "control",
    "randomised",
    "better",
    "positive",
    "task",
    "features",
    "ignore",
    "keep",
    "interpretable",
    "printed_as",
    "force",
    "adjust",
    "max_features",
    "feature_sets",
    "objective",
    "pick",
    "maf",
    "geno",
    "hwe",
    "variant_scores",
    "min_score",
    "genes",
)
"""The options that a fitted model has settled, for any cohort that it later meets."""
RUNNING = ("out", "overwrite", "knowledge", "jobs", "cluster", "resume", "patience")
"""Those that say where and how a study runs, and not what it is."""


def option(default: Any, section: str, value: str, description: str, **limits: Any) -> Any:
    """A field, with the heading and the placeholder that it has in help."""
    extra: dict[str, Any] = {"section": section, "value": value}
    return Field(default, description=description, json_schema_extra=extra, **limits)


class Study(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    target: Name | None = option(None, "Outcome", "COL", "The column to predict.")
    positive: Name | None = option(
        None, "Outcome", "LABEL", "Which of two classes is the event. Inferred if not given."
    )
    task: Literal["binary", "multiclass", "regression", "survival", "competing"] | None = option(
        None, "Outcome", "TASK", "The kind of outcome, such as regression. Inferred if not given."
    )
    prevalence: float | None = option(
        None,
        "Outcome",
        "SHARE",
        "How common the event truly is, for a case-control sample.",
        gt=0,
        lt=1,
    )
    time: Span | None = option(
        None, "Outcome", "COL", "The length of follow-up; or START,END for two columns of dates."
    )
    event: Name | None = option(
        None, "Outcome", "COL", "Whether, or of what cause, each patient had the event."
    )
    censored: Codes = option(
        (), "Outcome", "VALUES", "Which values of --event mean no event. Inferred if not given."
    )
    entry: Name | None = option(
        None, "Outcome", "COL", "When each patient came under observation, if after the start."
    )
    horizons: Times = option(
        (), "Outcome", "TIMES", "When to predict risks for, such as 12,60.", max_length=50
    )
    horizon_unit: Unit | None = option(
        None, "Outcome", "UNIT", "Theirs, if not that of --time. Horizons such as 6h imply it."
    )
    time_unit: Unit | None = option(
        None, "Outcome", "UNIT", "Of any times whose column names none, such as hours."
    )

    treatment: Name | None = option(
        None, TREATMENT, "COL", "Estimate this column's effect. --features names the baseline ones."
    )
    control: Name | None = option(
        None,
        TREATMENT,
        "LABEL",
        "The arm that the others are compared with. Inferred if not given.",
    )
    randomised: bool = option(False, TREATMENT, "", "The arms were allocated at random.")
    plans: Codes = option(
        (),
        TREATMENT,
        "PLANS",
        "With --every: such as never,always,from 2d. The first is the control.",
    )
    better: Literal["higher", "lower"] | None = option(
        None, TREATMENT, "WAY", "Whether a higher or a lower outcome is a benefit."
    )

    id: Name | None = option(None, "Columns", "COL", "Names each row. Never a predictor.")
    group: Name | None = option(
        None, "Columns", "COL", "Rows that share a value, as a patient's do, stay in one fold."
    )
    site: Name | None = option(
        None, "Columns", "COL", "Validate by leaving each site out, and report on each."
    )
    batch: Name | None = option(
        None, "Columns", "COL", "The laboratory batch, from which nothing is to be learnt."
    )
    order_by: Name | None = option(
        None, "Columns", "COL", "Validate forward in this date or number."
    )
    weight: Name | None = option(
        None, "Columns", "COL", "How much each row counts, in fitting and in estimates."
    )
    features: Names = option(
        (), "Columns", "COLS", "Use only these. Lists are comma-separated and take *."
    )
    ignore: Names = option((), "Columns", "COLS", "Leave these out.")
    keep: Names = option(
        (), "Columns", "COLS", "Use these even if they look like identifiers or leaks."
    )

    force: Names = option((), "Columns", "COLS", "Put these in every signature.")
    adjust: Names = option(
        (), "Columns", "COLS", "Covariates: find what the other columns add to these."
    )

    omics: Sources = option(
        (), "More data", "FILE", "A matrix of samples and features, joined by --id. Repeatable."
    )

    genotypes: Sources = option(
        (),
        "More data",
        "FILE",
        "PLINK, VCF, BCF, BGEN or .raw, joined by --id. Repeatable; takes *.",
    )

    events: Sources = option(
        (), "More data", "FILE", "Records over time: a table, or MEDS, OMOP or FHIR. Repeatable."
    )

    images: Names = option(
        (), "More data", "COL", "Paths to PNG, JPEG, TIFF or DICOM files. Repeatable."
    )
    signals: Names = option(
        (),
        "More data",
        "COL",
        "Paths to recordings, or a run of columns such as t1:t500. Repeatable.",
    )
    text: Names = option((), "More data", "COL", "Free text, such as notes. Repeatable.")
    image_model: Name | None = option(
        None, "More data", "NAME", "A backbone on the Hugging Face hub, or its folder; or none."
    )
    text_model: Name | None = option(
        None, "More data", "NAME", "The same, for sentence embeddings."
    )

    landmark: Name | None = option(
        None, RECORDS, "WHEN", "When to predict: a number, a duration such as 48h, or a column."
    )
    every: Name | None = option(None, RECORDS, "STEP", "Predict again at each step, such as 1h.")
    index: Name | None = option(
        None, RECORDS, "COL", "When each patient's clock starts, such as the date of admission."
    )
    index_code: Codes = option((), RECORDS, "CODES", "The clock starts at the first such event.")
    outcome_code: Codes = option((), RECORDS, "CODES", "The outcome is the first such event.")
    windows: Codes = option(
        (),
        RECORDS,
        "SPANS",
        "How far to look back, such as 6h,2d. Inferred if not given.",
        max_length=8,
    )
    event_id: Codes = option((), RECORDS, "COL", "The events' column for the patient.")
    event_time: Codes = option((), RECORDS, "COL", "For the time.")
    event_variable: Codes = option((), RECORDS, "COL", "For the variable.")
    event_value: Codes = option((), RECORDS, "COL", "For the value. Each is inferred if not given.")

    maf: float = option(
        0.01, "Genotypes", "SHARE", "The least allele frequency. Default: 0.01.", ge=0, lt=0.5
    )
    geno: float = option(
        0.1,
        "Genotypes",
        "SHARE",
        "The most calls that a variant may lack. Default: 0.1.",
        ge=0,
        le=1,
    )
    mind: float = option(
        0.1,
        "Genotypes",
        "SHARE",
        "The most calls that a person may lack. Default: 0.1.",
        ge=0,
        le=1,
    )
    hwe: float = option(
        1e-6,
        "Genotypes",
        "P",
        "The least p-value of Hardy-Weinberg's test. Default: 1e-6.",
        ge=0,
        le=0.01,
    )
    variant_scores: Path | None = option(
        None, "Genotypes", "FILE", "Prior scores, such as CADD's, to filter variants by."
    )
    min_score: float | None = option(
        None, "Genotypes", "X", "The least of them. Default: that of the top tenth."
    )
    genes: Path | None = option(None, "Genotypes", "FILE", "GTF, GFF3 or BED, to name variants by.")
    relief: Literal["multisurf", "surf", "relieff"] = option(
        "multisurf", "Genotypes", "KIND", "The filter for interactions: multisurf, surf or relieff."
    )
    genetics: bool = option(
        True, "Genotypes", "", "Take columns of 0, 1 and 2 for genotypes, as is the default."
    )

    subgroups: Names = option(
        (), "Report", "COLS", "Report performance within each of their values."
    )
    compare: Name | None = option(
        None, "Report", "COL", "An existing score to compare the model with."
    )
    costs: Path | None = option(
        None, "Report", "FILE", "What each test costs, to weigh against accuracy."
    )
    coverage: float = option(
        0.9,
        "Report",
        "SHARE",
        "Of each prediction's interval or set. Default: 0.9.",
        ge=0.5,
        le=0.99,
    )

    sheet: Name | None = option(None, "Reading", "NAME", "A workbook's sheet, by name or number.")
    dictionary: Path | None = option(
        None, "Reading", "FILE", "A REDCap export's data dictionary, if it is not found beside it."
    )
    missing: Codes = option(
        (), "Reading", "CODES", "Values that mean missing: in any column (999), or in one (bmi=0)."
    )

    confined: bool = option(
        False, "Reading", "", "Refuse a path in a cell that leaves the table's folder."
    )

    effort: Effort = option(
        "standard", "Search", "EFFORT", "quick, standard (the default) or thorough."
    )
    budget: float | None = option(
        None, "Search", "SECONDS", "Finish in this time. A thorough search uses it all.", gt=0
    )
    metric: str | None = option(
        None, "Search", "NAME", "What to choose the model by. Default: the task's loss."
    )

    max_features: int | None = option(
        None, "Search", "K", "Make the model a signature of at most this many.", ge=1, le=500
    )
    feature_sets: Path | None = option(
        None, "Search", "FILE", "A GMT file of sets to choose among, rank and test."
    )
    objective: Path | None = option(
        None, "Search", "FILE", "A score for each feature, to trade against accuracy and size."
    )
    pick: int | None = option(
        None, "Search", "N", "Make the model this point of the Pareto front.", ge=1
    )
    interpretable: bool = option(
        False, "Search", "", "Allow only a model that can be printed in full."
    )
    printed_as: Literal["equation", "additive", "tree", "points"] | None = option(
        None, "Search", "KIND", "The same, of one kind: equation, additive, tree or points."
    )

    search: Any = option(
        None,
        DEEP,
        "NAME",
        "bayes, tpe, gp, grid, random, cmaes, swarm, evolution, plan, neural, or optuna:SAMPLER.",
    )
    trials: int | None = option(
        None, DEEP, "N", "How many pipelines to try; at least one a fold.", ge=1
    )
    template: str | None = option(
        None,
        DEEP,
        "SHAPE",
        "Fix the shape, as in 'Standardise > PCA | ICA > Ridge'.",
        max_length=2000,
    )
    components: Sources = option((), DEEP, "FILE", "Your own scikit-learn estimators, in TOML.")
    fidelity: Literal["auto", "full", "folds", "rounds", "rows"] | None = option(
        None, DEEP, "KIND", "What rough trials save on: folds, rounds or rows; or full, for none."
    )
    bandit: bool | None = option(None, DEEP, "", "Share the work between learners by a bandit.")
    ensemble: Literal["greedy", "bayes", "stack", "best"] | None = option(
        None, DEEP, "KIND", "greedy, bayes, stack or best. Default: whichever validates best."
    )
    seal: float | None = option(
        None,
        DEEP,
        "SHARE",
        "Set these patients aside first, and estimate on them alone.",
        ge=0.1,
        le=0.5,
    )
    remember: bool = option(
        True, DEEP, "", "Read and add to the knowledge base, as is the default."
    )
    knowledge: Path | None = option(None, DEEP, "FILE", "The knowledge base, if not the usual one.")
    warm_start: Path | None = option(None, DEEP, "FILE", "An earlier run's warm-start.json.")

    out: Path | None = option(None, "Running", "DIR", "The run folder to write.")
    overwrite: bool = option(False, "Running", "", "Replace an earlier run in that folder.")
    report: bool = option(True, "Running", "", "Draw report.html, as is the default.")
    seed: int = option(0, "Running", "N", "The same seed gives the same model. Default: 0.", ge=0)
    jobs: int | None = option(None, "Running", "N", "How many cores to use. Default: all.", ge=1)
    cluster: Any = option(None, "Running", "ADDRESS", "Fit on the workers of this Dask scheduler.")
    resume: bool = option(False, "Running", "", "Carry on with the run in --out, if one was begun.")
    patience: float | None = option(
        None, "Running", "SECONDS", "How long a thorough search waits for a fit that hangs.", gt=0
    )

    @model_validator(mode="before")
    @classmethod
    def _steering_means_thorough(cls, given: dict[str, Any]) -> dict[str, Any]:
        steered = any(given.get(name) not in (None, (), []) for name in STEERING)
        return {"effort": "thorough"} | given if steered else given

    @model_validator(mode="before")
    @classmethod
    def _horizons_may_have_units(cls, given: dict[str, Any]) -> dict[str, Any]:
        found = list(map(durations.parsed, _entries(given.get("horizons", ()))))
        timed = [each for each in found if each and each[1]]
        if not timed or len(timed) < len(found):
            return given
        seconds = durations.SECONDS
        unit = given.get("horizon_unit") if str(given.get("horizon_unit")) in seconds else None
        unit = unit or min((own for _, own in timed), key=seconds.__getitem__)
        horizons = [round(amount * seconds[own] / seconds[unit], 9) for amount, own in timed]
        return given | {"horizons": horizons, "horizon_unit": unit}

    def without_backbones(self) -> Study:
        """For a look at the data, which should neither wait for embeddings nor cache them."""
        used = {"image_model": self.images, "text_model": self.text}
        return self.model_copy(update={name: "none" for name in used if used[name]})

    @classmethod
    def checked(cls, /, **options: Any) -> Study:
        """A study from these options, or an `InputError` about the first that is wrong."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            name = str(fault["loc"][0])
            if fault["type"] == "extra_forbidden":
                message = f"There is no option {name!r}. {did_you_mean(name, cls.model_fields)}"
            else:
                message = (
                    f"--{name.replace('_', '-')} cannot be {fault['input']!r}. {fault['msg']}."
                )
            raise InputError(message) from None
