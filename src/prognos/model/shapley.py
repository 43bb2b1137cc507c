"""Shapley contributions of the user's columns to a form, against one reference row.

Early forms treat each column apart, so all that they make of one still belongs to it. The first
form that mixes columns is shared out exactly if it is linear or trees. What follows is replaced by
its *secants*, the slopes between the reference and the row, so that the contributions add up
exactly through networks and kernels too (DeepLIFT's rescale rule; Shrikumar and others 2017).

Matrices here have the reference as their last row. Slopes are shaped `(targets, rows, columns)`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.model import forms
from prognos.model.branching import Beside, Combine, combined
from prognos.model.forms import Form
from prognos.model.media_forms import IfPresent
from prognos.model.ownership import flattened, sources
from prognos.model.trees import Trees


def share_out(form: Form, x: Floats, owner: Ints, slopes: Floats, shares: Floats) -> None:
    """Add to `shares`, shaped `(targets, rows, players)`, given the slopes of `form`'s outputs."""
    rest = list(flattened(form))
    while rest and (owners := sources(rest[0], owner)) is not None:
        x, owner = rest.pop(0)(x), owners
    core, *tail = rest or [forms.Scale(np.ones(1))]
    slopes = _pulled_back(tail, core(x), slopes) if tail else slopes
    match core:
        case forms.Sum():
            for part, own in zip(core.forms, _weighted(core, slopes), strict=True):
                share_out(part, x, owner, own, shares)
        case Beside():
            for part, own in zip(core.forms, core.split(slopes), strict=True):
                share_out(part, x, owner, own, shares)
        case Combine():
            pairs = np.stack([core.left(x).T, core.right(x).T], axis=-1)
            each = (
                walked(lambda v: combined(core.operation, v[:, :1], v[:, 1:]), p) for p in pairs
            )
            for part, rises in zip((core.left, core.right), np.vstack(list(each)).T, strict=True):
                share_out(part, x, owner, slopes * rises, shares)
        case IfPresent():
            out = core(x)
            shares[..., owner[core.columns[0]]] += (slopes * (out[:-1] - out[-1])).sum(axis=-1)
        case forms.Repeat():
            for k, setting in enumerate(core.settings):
                extended = forms.with_settings(x, setting[None])
                share_out(
                    core.form, extended, np.pad(owner, (0, len(setting))), slopes[..., [k]], shares
                )
        case Trees():
            from prognos.model.tree_shares import tree_shares  # Numba loads when it is needed.

            players, own = tree_shares(core, x[:-1], x[-1], owner)
            shares[..., players] += np.einsum("rpo,tro->trp", own, slopes)
        case _ if len(owner):
            _add_by_owner(shares, _pulled_back([core], x, slopes) * (x[:-1] - x[-1]), owner)


def _add_by_owner(shares: Floats, parts: Floats, owner: Ints) -> None:
    order = np.argsort(owner)
    players, starts = np.unique(owner[order], return_index=True)
    shares[..., players] += np.add.reduceat(parts.take(order, axis=-1), starts, axis=-1)


def _per_unit(shares: Floats, x: Floats) -> Floats:
    run = x[:-1] - x[-1]
    return np.divide(shares, run, out=np.zeros_like(shares), where=run != 0)


def _pulled_back(chain: Sequence[Form], x: Floats, slopes: Floats) -> Floats:
    """The slopes of a chain's inputs, from those of its outputs."""
    inputs = [x]
    for form in chain[:-1]:
        inputs.append(form(inputs[-1]))
    for form, x in zip(reversed(chain), reversed(inputs), strict=False):
        match form:
            case forms.Linear():
                slopes = slopes @ form.weights.T
            case forms.Affine() | forms.Scale() | forms.Apply():
                slopes = slopes * _secants(x, form(x))
            case Beside() | forms.Sum():
                each = form.split(slopes) if isinstance(form, Beside) else _weighted(form, slopes)
                parts = zip(map(flattened, form.forms), each, strict=True)
                slopes = np.sum([_pulled_back(list(p), x, own) for p, own in parts], axis=0)
            case forms.Waves():
                waves = slopes * _secants(np.tile(x @ form.frequencies, 2), form(x))
                slopes = np.add(*np.split(waves, 2, axis=-1)) @ form.frequencies.T
            case Trees():
                from prognos.model.tree_shares import tree_shares

                columns, own = tree_shares(form, x[:-1], x[-1], np.arange(x.shape[1]))
                shares = np.zeros((*slopes.shape[:2], x.shape[1]))
                shares[..., columns] = np.einsum("rpo,tro->trp", own, slopes)
                slopes = _per_unit(shares, x)
            case forms.Opaque():  # The least slopes that add up.
                out, run = form(x), x[:-1] - x[-1]
                rise = (slopes * (out[:-1] - out[-1])).sum(axis=-1, keepdims=True)
                slopes = rise * run / (np.square(run).sum(axis=1, keepdims=True) + 1e-300)
            case _ if (source := sources(form, np.arange(x.shape[1]))) is not None:
                out, shares = form(x), np.zeros((*slopes.shape[:2], x.shape[1]))
                _add_by_owner(shares, slopes * (out[:-1] - out[-1]), source)
                slopes = _per_unit(shares, x)
            case _:
                slopes = np.einsum("tro,ori->tri", slopes, walked(form, x))
    return slopes


def _weighted(form: forms.Sum, slopes: Floats) -> list[Floats]:
    return [weight * slopes for weight in form.weights]


def _secants(x: Floats, out: Floats) -> Floats:
    return _per_unit(out[:-1] - out[-1], x)


def walked(function: Callable[[Floats], Floats], x: Floats) -> Floats:
    """The slopes of any function of a few columns, as they change one by one, in both orders."""
    rows, width = len(x) - 1, x.shape[1]
    first = np.tri(width + 1, width, -1, bool)

    def rises(changed: Mask) -> Floats:
        mixed = np.where(changed[:, None], x[:-1], x[-1]).reshape(-1, width)
        return np.diff(function(mixed).reshape(width + 1, rows, -1), axis=0)

    slopes = (rises(first) - rises(~first)) / 2
    run = (x[:-1] - x[-1]).T[..., None]
    return np.divide(slopes, run, out=np.zeros_like(slopes), where=run != 0).transpose(2, 1, 0)
