import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from cohorts import clinic, reopened, risks

from prognos import InputError
from prognos.model.file import model_bytes


def edited(content, name, change):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return out.getvalue()


def test_the_file_is_json_and_plain_arrays(run):
    with zipfile.ZipFile(io.BytesIO(model_bytes(run.model))) as archive:
        assert json.loads(archive.read("model.json"))["version"] == 1
        for name in set(archive.namelist()) - {"model.json"}:
            assert np.load(archive.open(name), allow_pickle=False).dtype.kind in "bif"


def test_predicting_needs_none_of_the_libraries_that_fitted(run, tmp_path):
    reopened(model_bytes(run.model), tmp_path)
    clinic(5).to_csv(tmp_path / "new.csv", index=False)
    script = (
        "import sys; sys.modules.update(lightgbm=None, sklearn=None); import prognos;"
        "print(prognos.load('.').predict('new.csv').p_yes[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == risks(run.model, clinic(5))[0, 1]


def wild_indices(member):
    np.save(out := io.BytesIO(), np.load(io.BytesIO(member)) + 10**6)
    return out.getvalue()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: b"",
        lambda content: b"age,sex\n1,2\n",
        lambda content: content[: len(content) // 2],
        lambda content: content[:5000] + bytes(200) + content[5200:],
        lambda content: edited(content, "model.json", lambda _: b'{"format": "other"}'),
        lambda content: edited(content, "model.json", lambda t: t.replace(b"Linear", b"eval")),
        lambda content: edited(content, "int32.npy", wild_indices),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(run, tmp_path, spoil):
    with pytest.raises(InputError, match="not a Prognos model, or is damaged"):
        reopened(spoil(model_bytes(run.model)), tmp_path)


def test_a_file_from_a_later_version_says_so(run, tmp_path):
    later = edited(
        model_bytes(run.model), "model.json", lambda t: t.replace(b'"version":1', b'"version":9')
    )
    with pytest.raises(InputError, match="later version"):
        reopened(later, tmp_path)
