"""What each command does. Each imports only what it needs, since users time the whole command."""

import shlex
import sys
import warnings
from pathlib import Path
from typing import Any

from prognos.cli.terminal import progress_bar, tell
from prognos.data.writing import csv_bytes, write_table
from prognos.errors import InputError, InputWarning
from prognos.model.file import FILE_NAME, load
from prognos.run import folder
from prognos.run.recipe import Source, read_study
from prognos.study import Study

MOST_WARNINGS = 10


def fit(table: Path, started: float, **options: Any) -> None:
    if table.suffix.lower() == ".toml":
        recorded, stored = read_study(table)
        now = Source.of(recorded.path)
        if now and recorded.sha256 not in (None, now.sha256):
            tell(f"warning: {recorded.path} has changed since {table} was written.")
        table, options = recorded.path, stored | options
    study = Study.checked(**{"out": folder.unused("prognos-run"), **options})
    with progress_bar() as progress:
        from prognos.run.analysis import analyse

        run = analyse(table, study, started, progress)
    _warn(run.summary["warnings"])
    print(run)
    print(
        f"Saved in {study.out}" + (f"; open {Path(str(study.out), 'report.html')}" * study.report)
    )


def predict(
    model: Path, table: Path, started: float, out: Path | None = None, **options: Any
) -> None:
    inputs = [path for path in (table, model, model / FILE_NAME) if path.exists()]
    if out and out.exists() and any(map(out.samefile, inputs)):
        raise InputError(f"{out} is one of the inputs. Choose another --out.")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        columns = load(model).columns(table, **options)
    _warn([str(each.message) for each in caught])
    if out:
        write_table(out, columns)
    else:
        sys.stdout.buffer.write(csv_bytes(columns))


def inspect(table: Path, started: float, **options: Any) -> None:
    from prognos.run import inspection

    print(inspection.inspect(table, **options))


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
