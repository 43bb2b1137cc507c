"""Who was studied, and whether they were enough."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints, Mask, how_many
from prognos.assess import privacy
from prognos.blocks.table import TableBlock
from prognos.data.columns import FIRST_LEVEL, MISSING, SHARED_BY, Category, Date
from prognos.data.columns import gaps as empty_cells
from prognos.data.dates import spell
from prognos.errors import counted
from prognos.explain.refits import learning_curve
from prognos.model.model import Model
from prognos.report.document import Blocks, Grid, Listing, Material, Noted
from prognos.report.spelling import estimates_as_series, percent
from prognos.report.words import Summary
from prognos.tasks.charts import Chart

MOST_DESCRIBED, OF_A_WIDE_TABLE, MOST_LEVELS = 60, 20, 8
HIDDEN = (
    f"Counts under {SHARED_BY} are hidden; {privacy.COVERING} hides another, from which one "
    "could be worked out."
)


def flow(material: Material) -> Blocks:
    yield steps(
        material.summary, "validated on" if material.external else "used to develop the model"
    )


def steps(summary: Summary, how: str) -> Listing:
    aside, copies, rows = summary["flow"]["set_aside"], summary["flow"]["copies"], summary["n_rows"]
    used = summary.get("records", {}).get("n_table_rows", rows)
    found: list[str | Noted] = [f"{counted(used + sum(aside.values()), 'row')} in the table"]
    if aside:
        found.append(
            Noted(
                f"{counted(used, 'row')} could be used",
                "Set aside: " + "; ".join(f"{n:,} with {why}" for why, n in aside.items()),
            )
        )
    if used != rows:
        found.append(Noted(counted(rows, "row"), "One for each step"))
    if copies:
        found.append(
            Noted(f"{counted(rows - copies, 'distinct row')}", f"{copies:,} exact copies merged")
        )
    scored = summary["validation"]["n_scored"]
    who = "Each row" if scored == rows else f"Each of {scored:,} rows"
    note = f"{who} was also scored by models that had not seen it" * (
        not summary["validation"]["external"]
    )
    patients = counted(summary["n_groups"], "independent patient")
    patients += " or groups" * (summary["n_groups"] < rows - copies)
    found.append(Noted(f"{patients}, {how}", note))
    return Listing("Participant flow", found, "flow")


@dataclass(frozen=True)
class Patients:
    """A cohort, sorted into the columns of a table."""

    summary: Summary
    model: Model
    table: TableBlock
    groups: Ints
    codes: Ints
    labels: list[str]

    @classmethod
    def by_outcome(cls, material: Material) -> Patients:
        cohort, table = material.evidence.cohort, material.evidence.table
        return cls(
            material.summary, material.model, table, cohort.groups, *material.task.arms(cohort.y)
        )

    def described(self, among: Container[str] | None = None) -> dict[str, list[list[str]]]:
        """Table 1's rows for each predictor. The last is for its gaps, if it has any."""
        table, names = self.table, self.model.predictors
        members = privacy.columns_of(self.codes, self.labels)[0]
        if len(names) > MOST_DESCRIBED:
            leading = (each["name"] for each in self.summary["features"][:OF_A_WIDE_TABLE])
            names = tuple(name for name in leading if name in table.names)
        found = {}
        for name in (name for name in names if among is None or name in among):
            values, kind = table.x[:, table.names.index(name)].copy(), table.schema.kind(name)
            missing = values == MISSING if isinstance(kind, Category) else np.isnan(values)
            few = how_many(self.groups[~missing]) < 2 * SHARED_BY
            levels = _levels(values, missing, kind, few) or {"": ~missing}
            levels |= {"missing": missing} if missing.any() else {}
            cells = [[self.groups[own & each] for own in members] for each in levels.values()]
            counts = privacy.shown(*privacy.tallied(cells))
            found[name] = [
                [
                    level,
                    *(
                        n if isinstance(n, str) else f"{n:,} ({percent(n / size)})"
                        for n, size in zip(row, members.sum(axis=1), strict=True)
                    ),
                ]
                if level
                else [
                    "median (IQR)",
                    *(
                        _middle(values[own], self.groups[own], isinstance(kind, Date))
                        for own in members & ~missing
                    ),
                ]
                for level, row in zip(levels, counts, strict=True)
            ]
        return found

    def table_one(self) -> Blocks:
        members, labels = privacy.columns_of(self.codes, self.labels)
        described = self.described()
        rows = [
            [name * (i == 0), *row] for name, own in described.items() for i, row in enumerate(own)
        ]
        cut = f"These are the leading {len(described)} predictors. " * (
            len(described) < self.summary["n_features"]
        )
        header = [
            f"{label} (n = {size:,})"
            for label, size in zip(labels, members.sum(axis=1), strict=True)
        ]
        if rows:
            yield Grid(
                "Characteristics of the patients",
                f"{cut}Cells count distinct rows, unweighted. {HIDDEN}",
                ["Predictor", "", *header],
                rows,
                2,
            )


def table_one(material: Material) -> Blocks:
    return Patients.by_outcome(material).table_one()


def _levels(values: Floats, missing: Mask, kind: object, few: bool) -> dict[str, Mask]:
    if isinstance(kind, Category):
        counts = np.bincount(values.astype(int), minlength=kind.size)[FIRST_LEVEL:]
        shown = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
        levels = {
            kind.shown[k] + " " * (kind.shown[k] in ("missing", "others")): values
            == FIRST_LEVEL + k
            for k in shown
        }
        rest = ~missing & ~np.isin(values, FIRST_LEVEL + shown)
        return levels | ({"others": rest} if rest.any() else {})
    distinct = np.unique(values[~missing])
    return (
        {f"{v:g}": values == v for v in distinct}
        if len(distinct) <= 2 and not few and not isinstance(kind, Date)
        else {}
    )


def _middle(values: Floats, groups: Ints, dated: bool) -> str:
    if how_many(groups) < 2 * SHARED_BY:  # Or the quartiles would be a few patients' own values.
        return privacy.COVERING
    quartiles = np.quantile(values.astype(float), [0.5, 0.25, 0.75])
    middle, low, high = (
        spell(q)[:7] if dated else f"{float(f'{q:.3g}'):,g}" if abs(q) < 1000 else f"{q:,.0f}"
        for q in quartiles
    )
    return f"{middle} ({low} to {high})"


def gaps(material: Material) -> Blocks:
    table = material.evidence.table
    if (
        not (end := table.held - len(material.evidence.cohort.about.derived))
        and material.model.media
    ):
        return
    empty = empty_cells(table.x[:, :end], table.levels[:end])
    if not empty.any():
        yield (
            f"No predictor{' but a variant' * (table.held < len(table.names))} has a missing value."
        )
        return
    incomplete = int(empty.any(axis=1).sum())
    some = (
        f"{percent(incomplete / len(empty))} of the rows"
        if incomplete >= SHARED_BY
        else "A few rows"
    )
    yield (
        f"{some} lack at least one value, in {counted(int(empty.any(axis=0).sum()), 'predictor')}. "
        "No row was left out for that: the model takes missing values as they come."
    )
    each = zip(table.names, empty.mean(axis=0).tolist(), strict=False)
    shares = {name: share for name, share in each if share}
    rows = [
        [name, own[-1][1]]
        for name, own in Patients.by_outcome(material).described(shares).items()
        if own[-1][0] == "missing"
    ]
    rows = sorted(rows, key=lambda row: -shares[row[0]])[:OF_A_WIDE_TABLE]
    if rows:
        yield Grid(
            "Missing data",
            "",
            ["Predictor", "Missing"],
            rows,
            bars=[shares[name] * (cell[-1] == ")") for name, cell in rows],
        )


def sample_size(material: Material) -> Blocks:
    if not (size := material.summary.get("sample_size")):
        return
    had = material.summary["n_groups"]
    if material.summary["validation"]["sealed"]:
        had -= how_many(material.evidence.groups)
    yield Grid(
        "Riley's criteria for the size of a development cohort",
        f"For {counted(size['parameters'], 'candidate parameter')}, and the variation that the "
        "model explained in held-out "
        "patients, or 15% of the most possible if it explained next to none. The criteria are for "
        "unpenalised regression: "
        "penalties need fewer patients, and flexible models more.",
        ["Criterion", "Patients needed", "Patients here", "Met"],
        [
            [name, f"{n:,}", f"{had:,}", "yes" if had >= n else "no"]
            for name, n in size["needed"].items()
        ],
    )


def learning(material: Material) -> Blocks:
    if material.external or material.evidence.cohort.genome_wide:
        return
    material.deadline.check()
    curve = learning_curve(
        material.evidence.cohort, material.evidence.seed, material.executor, material.deadline
    )
    if len(curve) > 1:
        yield Chart(
            "Learning curve",
            "A lighter model, fitted to more and more rows. If the curve is still rising, more "
            "patients would help. Bars are 95% intervals.",
            "Rows fitted to",
            material.task.metrics[material.headline].label,
            [estimates_as_series({size: vars(curve[size]) for size in sorted(curve)})],
            reference=None,
        )
