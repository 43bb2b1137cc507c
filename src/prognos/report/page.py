"""The report: one page that opens offline."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from prognos.blocks.table import Column
from prognos.errors import counted
from prognos.report.figures import svg
from prognos.report.words import Summary, figure, verdict, with_interval
from prognos.tasks import Task
from prognos.tasks.charts import Chart


def page(summary: Summary, task: Task, charts: Sequence[Chart], columns: Sequence[Column]) -> str:
    environment = Environment(
        loader=PackageLoader("prognos.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "with_interval": with_interval, "counted": counted}
    return environment.get_template("report.html").render(
        summary,
        metrics=task.metrics,
        loss=task.metrics[task.loss_metric].label,
        verdict=verdict(summary, task),
        figures=[(chart, svg(chart)) for chart in charts],
        columns=columns,
    )
