"""A model's weight for each allele, in the format of `plink2 --score`."""

from dataclasses import replace

import numpy as np

from prognos.arrays import Array
from prognos.model.model import Model

NUDGE = 1e-7


def polygenic_weights(model: Model) -> dict[str, Array]:
    """The slopes of the model's links at the average genotype. Trees and cells have none."""
    assert model.variants
    assert model.profile
    first, profile = model.held, model.profile
    # Just off the mean, which may lie on a tree's cut.
    average = np.append(profile.typical[:first], profile.mean[first:] + 1e-4).astype(float)
    names, centred = model.task.leading, replace(profile, quantiles=average[None])
    nudged = average + NUDGE * (np.arange(len(average)) >= first)
    explainer = replace(model, profile=centred).explainer(model.task, names)
    slopes = explainer.contributions(nudged[None])[:, 0, first:] / NUDGE
    used = np.flatnonzero(slopes.any(axis=0))
    headings = ["BETA"] if len(names) == 1 else ["BETA_" + "_".join(n.split()) for n in names]
    return {
        "ID": np.array(model.variants.ids, object)[used],
        "A1": np.array(model.variants.counted, object)[used],
        **dict(zip(headings, slopes[:, used].astype(np.float32), strict=True)),
    }
