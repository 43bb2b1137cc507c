"""What each command does. Each imports only what it needs, since users time the whole command."""

import shlex
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prognos.arrays import Array
from prognos.cli.terminal import progress_bar, tell
from prognos.data.writing import csv_bytes, write_table
from prognos.errors import InputError, InputWarning, counted, optional
from prognos.home import home as usual_home
from prognos.model.file import FILE_NAME, load
from prognos.model.model import Model
from prognos.run import folder
from prognos.run.recipe import Source, read_study
from prognos.study import Study

if TYPE_CHECKING:
    from prognos.run.base import Run

MOST_WARNINGS = 10


def fit(table: Path | None, started: float, **options: Any) -> None:
    if table is None and len(options.get("events", ())) != 1:
        raise InputError("the following arguments are required: TABLE. See 'prognos fit --help'.")
    if table and table.suffix.lower() == ".toml":
        sources, stored = read_study(table)
        for recorded in sources:
            now = Source.of(recorded.path)
            if now and recorded.sha256 not in (None, now.sha256):
                tell(f"warning: {recorded.path} has changed since {table} was written.")
        table, options = sources[0].path, stored | options
    study = Study.checked(**_with_out("prognos-run", options))
    with progress_bar() as progress:
        from prognos.run.analysis import analyse

        run = analyse(table, study, started, progress)
    _conclude(run)


def validate(model: Path, table: Path, started: float, trust: bool = False, **options: Any) -> None:
    with progress_bar() as progress:
        from prognos.run.afterwards import settled, validation

        options = _with_out("prognos-validation", options)
        run = validation(*settled(model, options, trust), table, started, progress)
    _conclude(run)


def update(model: Path, table: Path, started: float, trust: bool = False, **options: Any) -> None:
    with progress_bar() as progress:
        from prognos.run.afterwards import settled, updating

        options = _with_out("prognos-update", options)
        run = updating(*settled(model, options, trust), table, started, progress)
    _conclude(run)


def _with_out(stem: str, options: dict[str, Any]) -> dict[str, Any]:
    return {"out": (folder.latest if options.get("resume") else folder.unused)(stem), **options}


def _conclude(run: Run) -> None:
    _warn(run.intake.private_warnings + run.summary["warnings"])
    print(run)
    report = Path(str(run.study.out), "report.html")
    print(f"Saved in {run.study.out}" + f"; open {report}" * report.expanduser().exists())


def predict(started: float, **options: Any) -> None:
    _for_each_row(Model.columns, **options)


def explain(started: float, patient: str | None = None, **options: Any) -> None:
    out = options.get("out")
    if not (patient or (out and out.suffix.lower() in (".html", ".htm"))):
        return _for_each_row(Model.explanations, **options)
    if not out or out.suffix.lower() not in (".html", ".htm"):
        raise InputError("--patient draws a page, so it needs --out FILE.html.")
    from prognos.run.saliency import saliency
    from prognos.run.trajectory import trajectory

    model, table = options.pop("model"), options.pop("table")
    _spare(out, model, model / "report.html")
    with _warnings_told():
        loaded = load(model, options.pop("trust", False))
        (saliency if loaded.media else trajectory)(loaded, table, patient=patient, **options)
    print(f"Saved as {out}")
    return None


@contextmanager
def _warnings_told() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        yield
    _warn([str(each.message) for each in caught])


def _for_each_row(
    work: Callable[..., dict[str, Array]],
    model: Path,
    table: Path,
    out: Path | None = None,
    trust: bool = False,
    **options: Any,
) -> None:
    beside = (
        Path(each) for name in ("omics", "genotypes", "events") for each in options.get(name, ())
    )
    _spare(out, model, table, *beside)
    with _warnings_told():
        columns = work(load(model, trust), table, **options)
    if out:
        write_table(out, columns)
    else:
        sys.stdout.buffer.write(csv_bytes(columns))


def export(
    model: Path, out: Path, started: float, to: str | None = None, trust: bool = False
) -> None:
    _spare(out, model, model / "report.html")
    load(model, trust).export(out, to)
    print(f"Saved as {out}")


def _spare(out: Path | None, model: Path, *others: Path) -> None:
    inputs = [path for path in (*others, model, model / FILE_NAME) if path.exists()]
    if out and out.exists() and any(map(out.samefile, inputs)):
        raise InputError(f"{out} is one of the inputs. Choose another --out.")


def knowledge(action: str, file: Path, started: float, knowledge: str | None = None) -> None:
    from prognos.memory.base import KnowledgeBase

    base = KnowledgeBase.at(knowledge)
    if action == "export":
        print(f"Saved {counted(base.export(file), 'record')} as {file}")
    else:
        print(f"Added {counted(base.merge(file), 'new record')} to {base.path}")


def inspect(table: Path, started: float, **options: Any) -> None:
    from prognos.run import inspection

    print(inspection.inspect(table, **options))


def serve(
    started: float, port: int | None = None, home: Path | None = None, browser: bool = True
) -> None:
    optional("prognos.web.app", "web", "The web app").serve(home or usual_home(), port, browser)


def demo(started: float, out: str | None = None, **options: Any) -> None:
    from prognos.run.demo import ABOUT, STUDY, write_cohort

    home = folder.check(Path(out or folder.unused("prognos-demo")), options.get("overwrite", False))
    cohort, new = home / "cohort.csv", home / "new.csv"
    if (cohort.exists() or new.exists()) and not (home / FILE_NAME).exists():
        raise InputError(f"{home} holds files that the demo would replace. Choose another --out.")
    write_cohort(cohort, new)
    flags = [part for name, value in STUDY.items() for part in (f"--{name}", value)]
    tell(ABOUT)
    tell(f"$ {shlex.join(['prognos', 'fit', str(cohort), *flags, '--out', str(home)])}")
    fit(cohort, started, out=home, **STUDY, **options)
    tell(f"Next, try: {shlex.join(['prognos', 'predict', str(home), str(new)])}")


def _warn(messages: list[str]) -> None:
    for message in messages[:MOST_WARNINGS]:
        tell(f"warning: {message}")
    if len(messages) > MOST_WARNINGS:
        tell(f"warning: and {len(messages) - MOST_WARNINGS:,} more.")
