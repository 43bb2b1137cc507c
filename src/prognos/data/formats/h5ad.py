"""AnnData: the matrix `X` gives the predictors, and `obs` the annotations."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from prognos.arrays import Floats
from prognos.data import limits
from prognos.data.formats.files import library
from prognos.data.frames import from_matrix
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.errors import InputError


def read(path: Path, request: Request) -> Table:
    matrix, names, annotations = matrix_of(path, np.float64)
    return from_matrix(str(path), names, matrix, annotations, request.verbatim)


def matrix_of(path: Path, kind: type) -> tuple[Floats, list[str], Any]:
    """`X`, the names of its columns, and `obs`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About older layouts, which it reads all the same.
        data = library("anndata", path).read_h5ad(path, backed="r")
    try:
        limits.check_shape(str(path), *data.shape)
        if "X" not in data.file:
            raise InputError(f"{path} has no matrix X. Copy a layer into X, and save it again.")
        x = data.X[:]
    finally:
        data.file.close()
    annotations = data.obs.rename_axis(data.obs.index.name or "obs_names")
    return np.asarray(x.toarray() if issparse(x) else x, kind), list(data.var_names), annotations
