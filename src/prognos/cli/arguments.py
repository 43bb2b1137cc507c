"""The command line's grammar. The options of `fit` are drawn from `Study`."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any, NoReturn, get_origin

from pydantic.fields import FieldInfo

from prognos.errors import InputError
from prognos.study import DEEP, RECORDS, SETTLED, TREATMENT, Study
from prognos.versions import __version__

READING = ("Outcome", TREATMENT, "Columns", "More data", RECORDS, "Genotypes", "Reading")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def parser() -> Parser:
    root = Parser(prog="prognos", description="Automated machine learning for biomedical research.")
    root.add_argument("--version", action="version", version=f"prognos {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, usage: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=about,
            description=about,
            usage=f"prognos {name} {usage}",
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )

    fit = command(
        "fit",
        "Find the best model, and estimate its performance.",
        "TABLE (--target COL | --time COL --event COL) [options]",
    )
    fit.add_argument(
        "table",
        type=Path,
        nargs="?",
        default=None,
        metavar="TABLE",
        help="A table, a folder of records, or a run's study.toml.",
    )
    _add_study(fit, list(Study.model_fields))

    def with_model(name: str, about: str, usage: str, table: str = "") -> argparse.ArgumentParser:
        own = command(name, about, f"MODEL {'TABLE ' * bool(table)}{usage}")
        own.add_argument("model", type=Path, metavar="MODEL", help="A run folder or a model file.")
        own.add_argument(
            "--trust", action="store_true", help="Run an estimator that its author added."
        )
        if table:
            own.add_argument("table", type=Path, metavar="TABLE", help=table)
        return own

    for name, about, options in (
        (
            "predict",
            "Predict for new patients.",
            ["omics", "genotypes", "events", "horizons", "coverage", "sheet"],
        ),
        (
            "explain",
            "Show what each column adds to each prediction.",
            ["omics", "genotypes", "events", "horizons", "sheet"],
        ),
    ):
        rows = with_model(name, about, "[--out FILE]", "The patients.")
        rows.add_argument(
            "--out",
            type=Path,
            metavar="FILE",
            help="CSV, TSV or Parquet. Default: standard output.",
        )
        _add_study(rows, options)
    rows.add_argument(
        "--patient",
        metavar="ID",
        help="With --out FILE.html: draw this patient's trajectory, or saliency maps.",
    )

    for name, about, unused in (
        (
            "validate",
            "Test a model on another cohort.",
            ("order_by", "effort", "metric", "coverage", "costs"),
        ),
        ("update", "Recalibrate or refit a model on another cohort.", ()),
    ):
        cohort = with_model(name, about, "[--out DIR] [options]", "The cohort, with its outcomes.")
        _add_study(
            cohort,
            [
                n
                for n in Study.model_fields
                if n not in (*SETTLED, *unused) and _extra(n)["section"] != DEEP
            ],
        )

    export = with_model(
        "export",
        "Write a model as a calculator, as ONNX, or as a script.",
        "--to html|onnx|sklearn --out FILE",
    )
    export.add_argument(
        "--to", choices=["html", "onnx", "sklearn"], help="Default: as the file's name ends."
    )
    export.add_argument("--out", type=Path, metavar="FILE", required=True)

    inspect = command(
        "inspect", "Show how a table will be read, before fitting.", "TABLE [options]"
    )
    inspect.add_argument("table", type=Path, metavar="TABLE")
    _add_study(inspect, [name for name in Study.model_fields if _extra(name)["section"] in READING])

    knowledge = command(
        "knowledge", "Share what thorough searches have learnt.", "export|merge FILE [options]"
    )
    knowledge.add_argument("action", choices=["export", "merge"])
    knowledge.add_argument("file", type=Path, metavar="FILE", help="The JSON to write, or to read.")
    _add_study(knowledge, ["knowledge"])

    serve = command(
        "serve",
        "Start the web app, on this computer alone.",
        "[--port N] [--home DIR] [--no-browser]",
    )
    serve.add_argument("--port", type=int, metavar="N", help="Default: 8642, or any that is free.")
    serve.add_argument(
        "--home", type=Path, metavar="DIR", help="Where it keeps studies. Default: ~/.prognos."
    )
    serve.add_argument(
        "--no-browser", dest="browser", action="store_false", help="Only print the address."
    )

    demo = command("demo", "Run a study on a real cohort, under the current folder.", "[options]")
    _add_study(demo, ["effort", "out", "overwrite", "seed", "jobs"])
    return root


def _add_study(command: argparse.ArgumentParser, names: list[str]) -> None:
    sections: defaultdict[str, list[tuple[str, dict[str, Any]]]] = defaultdict(list)
    for name in names:
        field, extra = Study.model_fields[name], _extra(name)
        sections[extra["section"]].append((name, _keywords(field, extra["value"])))
    for title, options in sections.items():
        section = command.add_argument_group(title.lower())
        for name, keywords in options:
            section.add_argument(f"--{name.replace('_', '-')}", **keywords)


def _extra(name: str) -> Any:
    return Study.model_fields[name].json_schema_extra


def _keywords(field: FieldInfo, placeholder: str) -> dict[str, Any]:
    if field.annotation in (bool, bool | None):
        action = "store_true" if field.default is False else argparse.BooleanOptionalAction
        return {"help": field.description, "action": action}
    action = "append" if get_origin(field.annotation) is tuple else "store"
    return {"help": field.description, "action": action, "metavar": placeholder}
