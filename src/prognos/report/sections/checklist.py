"""The items of TRIPOD+AI (Collins and others 2024): what the report gives, and what it cannot."""

import tomllib
from importlib.resources import files

from prognos.report.document import Blocks, Grid, Material


def checklist(material: Material) -> Blocks:
    summary = material.summary
    holds = {
        "always": True,
        "developed": not material.external,
        "subgroups": bool(summary["subgroups"]),
        "sites": bool(summary["sites"]),
        "drift": "drift" in summary,
        "update": "update" in summary,
        "risks": material.task.risky,
    }
    rows = []
    for item in tomllib.loads(files(__package__).joinpath("checklist.toml").read_text("utf-8"))[
        "item"
    ]:
        given = holds[item.get("when", "always")]
        author = item.get("author", "") if given else item.get("otherwise", item.get("author", ""))
        rows.append([item["number"], item["topic"], item.get("here", "") if given else "", author])
    yield Grid(
        "The checklist",
        "A summary of the items, in our own words. Journals ask for the full checklist, with its "
        "sub-items and your page numbers.",
        ["Item", "Topic", "In this report", "You must supply"],
        rows,
        4,
    )
