"""Steps that hold others: branches side by side, and learners whose scores become columns."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.knobs import Size
from prognos.learners import Learner
from prognos.learners.base import LedPath
from prognos.learners.borrowed import Loan
from prognos.model.branching import Beside
from prognos.model.forms import Form, Sum
from prognos.model.opted_in import Borrowed
from prognos.sample import FEWEST_HIDDEN, Sample
from prognos.steps.base import Composite, Step, cost_of, fit_chain, size_after


class Branches(Composite, listed=False):
    """What each branch makes of the same columns. An empty one passes them on."""

    branches: tuple[tuple[Step, ...], ...]

    def after(self, size: Size) -> Size:
        return replace(size, columns=sum(size_after(each, size).columns for each in self.branches))

    def cost(self, size: Size) -> float:
        return sum(cost_of(each, size) for each in self.branches)

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        forms, made = zip(*(fit_chain(each, sample, rng) for each in self.branches), strict=True)
        x, owners = np.hstack([each.x for each in made]), np.hstack([each.owners for each in made])
        return Beside(forms, tuple(each.x.shape[1] for each in made)), sample.showing(x, owners)


class Stack(Composite, listed=False):
    """A pipeline's scores at its best point, bagged over repeated folds (Wolpert 1992).

    A training row gets them from the fits that never saw its patient.
    """

    steps: tuple[Step, ...]
    learner: Learner
    loss: str | None = None
    folds: int = 3
    repeats: int = 1

    def after(self, size: Size) -> Size:
        return replace(size, columns=size.scores)

    def cost(self, size: Size) -> float:
        fold = replace(size, rows=size.rows - size.rows // self.folds)
        each = cost_of(self.steps, fold) + self.learner.cost(size_after(self.steps, fold))
        return self.folds * self.repeats * each

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        patients, fits = np.unique(sample.groups, return_inverse=True)[1], []
        scores = np.zeros(
            (len(self.learner.points()), sample.task.width, len(patients)), np.float32
        )
        folds = np.clip((patients.max() + 1) // FEWEST_HIDDEN, 2, self.folds)
        for _ in range(self.repeats):
            dealt = rng.permutation(patients.max() + 1)[patients] % folds
            for fold in np.unique(dealt):
                form, train = fit_chain(self.steps, sample.take(np.flatnonzero(dealt != fold)), rng)
                fits.append((form, path := self.learner.fit_task(train, rng, self.loss)))
                scores[..., dealt == fold] += path.scores(form(sample.x[dealt == fold]))
        scores /= self.repeats
        point = int(np.argmin(sample.task.losses(scores, sample.y) @ sample.weights))
        bagged = tuple(LedPath(form, path).form(point) for form, path in fits)
        shares = np.full(len(fits), 1 / len(fits), np.float32)
        return Sum(bagged, shares), sample.showing(np.ascontiguousarray(scores[point].T))


class OwnStep(Step, listed=False):
    """A user's own scikit-learn transformer."""

    loan: Loan

    def fit(self, sample: Sample, rng: Generator) -> Form:
        return Borrowed(self.loan.fitted(sample, sample.y, rng), "transform", sample.x.shape[1])
