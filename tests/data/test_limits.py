"""Input past a limit is refused by name, in a process with little memory to spare."""

import gzip
import subprocess
import sys

import openpyxl
import pytest
from cohorts import clinic, intake_of

from prognos import InputError
from prognos.data import limits

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
from prognos.cli import main
sys.exit(main(["inspect", sys.argv[1]]))
"""


def too_large(path):
    with path.open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)


FILES = {
    "large.csv": (too_large, "limit of 8 GB"),
    "bomb.csv.gz": (lambda p: p.write_bytes(gzip.compress(b"0,1\n" * 2**22) * 600), "decompresses"),
    "wide.csv": (lambda p: p.write_text("a," * 3_000_000 + "a\n1"), "the limit is 1,000,000"),
    "cell.csv": (
        lambda p: p.write_text("a,b\n" + "1,2\n" * 999 + "x" * 10**7 + ",1\n"),
        "100,000 char",
    ),
    "first_cell.csv": (lambda p: p.write_text("a,b\n" + "x" * 10**7 + ",1\n"), "100,000 char"),
    "stray.xlsx": (stray_cell, "50,000,000 cells"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused(name, tmp_path):
    write, cause = FILES[name]
    write(tmp_path / name)
    line = [sys.executable, "-c", CAPPED, tmp_path / name]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="the limit is 100"):
        intake_of(clinic(1010).assign(died=[f"c{i % 101}x" for i in range(1010)]))
