"""How a table will be read, for a user to check before anyone fits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prognos.arrays import Floats
from prognos.data.columns import FIRST_LEVEL, Category, Date, Number
from prognos.data.dates import spell
from prognos.data.events.sources import is_folder
from prognos.data.groups import sameness
from prognos.data.omics import in_words
from prognos.errors import counted, listing, printable
from prognos.records.catalogue import Kind
from prognos.records.history import History
from prognos.run.intake import surveyed
from prognos.run.schedule import about_records
from prognos.run.summarised import variables_of
from prognos.run.survey import Survey, read_for, survey
from prognos.study import Study

MOST_SHOWN, MOST_DRAWN, BINS = 150, 200, 12


@dataclass(frozen=True, repr=False)
class Inspection:
    source: str
    n_rows: int
    n_columns: int
    """Not counting a matrix's sample annotations, or the events' variables."""
    columns: list[dict[str, Any]]
    """Each column's `name`, `role`, `missing` share and a `detail` in words.

    A predictor has the `counts` of a histogram too.
    """
    notes: list[str]
    warnings: list[str]

    def __repr__(self) -> str:
        title = f"{self.source}: {counted(self.n_rows, 'row')}, {counted(self.n_columns, 'column')}"
        if extra := len(self.columns) - self.n_columns:
            recorded = any(each["role"] in ("coded event", "measurement") for each in self.columns)
            title += f" and {counted(extra, 'variable' if recorded else 'sample annotation')}"
        shown = self.columns
        if len(shown) > MOST_SHOWN:
            others = [column for column in shown[10:] if column["role"] != Number.role]
            shown = (shown[:10] + others)[:MOST_SHOWN]
        rows = [("column", "role", "missing", "")]
        rows += [(c["name"][:40], c["role"], _percent(c["missing"]), c["detail"]) for c in shown]
        names, roles = (max(len(row[i]) for row in rows) for i in (0, 1))
        lines = [
            title,
            *(f"  {a:{names}}  {b:{roles}}  {c:>7}  {d}".rstrip() for a, b, c, d in rows),
        ]
        if hidden := len(self.columns) - len(shown):
            lines.append(f"  and {counted(hidden, 'more column')}")
        lines += [*self.notes, *(f"Check: {warning}" for warning in self.warnings)]
        return "\n".join(map(printable, lines))


def inspect(table: Any, **options: Any) -> Inspection:
    """Each column's role and missing share, with anything suspicious.

    It takes the options of `fit`. Given a `target`, it also looks for leaks.
    """
    return inspected(table, Study.checked(**options))


def inspected(table: Any, study: Study) -> Inspection:
    study = study.without_backbones()
    if about_records(study) or is_folder(table):
        found = surveyed(table, study)
        whole = found.table
    else:
        whole = read_for(table, study)
        found = survey(whole, study)
    described = _predictors(found)
    roles = {column: role.replace("_", " ") for role, column in found.named.items()}
    roles |= {j: each.medium.assay for each in found.derived for j in each.medium.columns(whole)}
    for column, name in enumerate(whole.names):
        if name not in described:
            role, detail = _other(found, column, roles.get(column))
            missing = float(np.mean(sameness(whole.cells(column)) < 0))
            described[name] = {"name": name, "role": role, "missing": missing, "detail": detail}
    columns = [described[name] for name in whole.names]
    width = len(columns) - len(whole.annotations)
    columns += _variables(found.history) if found.history else []
    notes = found.notes + [
        f"{each.omics.source}: {counted(len(each.names), 'feature')}, for "
        f"{counted(len(each.omics.rows), 'row')}."
        for each in found.features
    ]
    if typed := found.genotypes:
        notes.append(
            f"{typed.source}: {counted(len(typed.calls), 'variant')}, for "
            f"{counted(len(typed.rows), 'row')}."
        )
    unmatched = in_words(found.unmatched)
    return Inspection(whole.source, len(whole), width, columns, notes, found.warnings + unmatched)


def _variables(history: History) -> list[dict[str, Any]]:
    catalogue, described = history.records.catalogue, []
    for v in variables_of(catalogue).tolist():
        low, high = catalogue.quantiles[v, [0, -1]]
        role = "coded event" if catalogue.kinds[v] == Kind.CODE else "measurement"
        detail = f"usually {low:.4g} to {high:.4g}" * bool(high > low)
        missing = float(1 - catalogue.shares[v])
        described.append(
            {"name": catalogue.labels[v], "role": role, "missing": missing, "detail": detail}
        )
    return described


def _predictors(found: Survey) -> dict[str, dict[str, Any]]:
    block, described = found.predictors.block, {}
    ends = zip(np.fmin.reduce(block.x).tolist(), np.fmax.reduce(block.x).tolist(), strict=True)
    for column, (low, high) in zip(block.describe(block.names), ends, strict=True):
        kind = block.schema.kind(column.name)
        if isinstance(kind, Category):
            detail = listing(kind.shown, most=4)
        elif isinstance(kind, Date):
            detail = f"{spell(low)} to {spell(high)}"
        else:
            detail = f"{low:.6g} to {high:.6g} {kind.unit}".strip()
        described[column.name] = {**vars(column), "detail": detail}
    for j, name in enumerate(block.names[:MOST_DRAWN]):
        described[name]["counts"] = _counts(block.x[:, j], int(block.levels[j]))
    return described


def _counts(values: Floats, levels: int) -> list[int]:
    if levels:
        return np.bincount(values.astype(int), minlength=levels)[FIRST_LEVEL:][:BINS].tolist()
    return np.histogram(values[~np.isnan(values)].astype(float), BINS)[0].tolist()


def _other(found: Survey, column: int, role: str | None) -> tuple[str, str]:
    """The role of a column that is no predictor, and why. No identifier's values are shown."""
    if role in ("target", "event") and found.outcome:
        return "outcome", found.outcome[0].describe(found.outcome[1])["description"]
    if role:
        return role, ""
    reason = found.predictors.excluded.get(found.table.names[column])
    if reason is None:
        if column in found.table.annotations:
            return "annotation", "a predictor only if --features names it"
        return "left out", "not among --features"
    kinds = ("identifier", "free text", "constant", "empty")
    role = next((kind for kind in kinds if kind in reason), "left out")
    return role, reason if role == "left out" else "left out" if reason in (
        role,
        f"an {role}",
    ) else f"left out: {reason}"


def _percent(share: float) -> str:
    return "" if not share else "<1%" if share < 0.01 else f"{share:.0%}"
