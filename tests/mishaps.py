"""Ways to make things go wrong. As a script: `mishaps.py SIGNAL FUNCTION CALLS ARGUMENTS...`."""

import ctypes
import os
import pkgutil
import signal
import sys
from itertools import count

import numpy as np
from sklearn.naive_bayes import GaussianNB

from prognos.learners.base import Learner


class Fickle(GaussianNB):
    def __init__(self, mishap="none"):
        super().__init__()
        self.mishap = mishap

    def fit(self, X, y):
        print("Learners may print.")
        hoard = []
        while self.mishap == "hoard" and len(hoard) < 400:
            hoard.append(np.ones(1 << 20))
        if self.mishap == "crash":
            ctypes.string_at(0)
        if self.mishap == "hang":
            ctypes.PyDLL(None).sleep(1000)  # It keeps the interpreter's lock.
        return super().fit(X, y)


class Crashing(Learner, listed=False):
    def points(self):
        return ["none"]

    def fit(self, sample, rng):
        os.abort()


def signalling(function, calls, sent):
    """A stand-in that signals this process just before the function's call of this number."""
    counter = count(1)

    def stand_in(*given, **named):
        if next(counter) == calls:
            os.kill(os.getpid(), sent)
        return function(*given, **named)

    return stand_in


if __name__ == "__main__":
    from brevity import briefer

    from prognos.cli import main
    from prognos.search import portfolio

    portfolio._pipeline = briefer
    _, sent, target, calls, *arguments = sys.argv
    owner, name = pkgutil.resolve_name(target.rpartition(".")[0]), target.rpartition(".")[2]
    setattr(owner, name, signalling(getattr(owner, name), int(calls), signal.Signals[sent]))
    sys.exit(main(arguments))
