"""The report: one page that opens offline."""

from collections import defaultdict
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from prognos.blocks.table import Column
from prognos.errors import counted
from prognos.report.figures import svg
from prognos.report.words import Summary, figure, ratio, verdict, with_interval
from prognos.tasks import Task
from prognos.tasks.charts import Chart
from prognos.tasks.metrics import Metric


def page(summary: Summary, task: Task, charts: Sequence[Chart], columns: Sequence[Column]) -> str:
    environment = Environment(
        loader=PackageLoader("prognos.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": figure,
        "with_interval": with_interval,
        "counted": counted,
        "ratio": ratio,
    }
    return environment.get_template("report.html").render(
        summary,
        metrics={
            key: m for key, m in task.metrics.items() if not m.within or key == summary["metric"]
        },
        breakdowns=_breakdowns(task),
        loss=task.metrics[task.loss_metric].label,
        verdict=verdict(summary, task),
        figures=[(chart, svg(chart)) for chart in charts],
        columns=columns,
    )


def _breakdowns(task: Task) -> list[tuple[list[Metric], dict[str, list[str]]]]:
    """Tables of the metrics for a cause or a horizon: their columns, and the keys in each row."""
    rows: defaultdict[str, list[str]] = defaultdict(list)
    for key, metric in task.metrics.items():
        if metric.within:
            rows[metric.within].append(key)
    tables: dict[tuple[str, ...], tuple[list[Metric], dict[str, list[str]]]] = {}
    for within, keys in rows.items():
        columns = [task.metrics[key] for key in keys]
        tables.setdefault(tuple(m.label for m in columns), (columns, {}))[1][within] = keys
    return list(tables.values())
