"""Kinds of outcome. No code outside this package branches on a task's name."""

from prognos.tasks.base import Task
from prognos.tasks.classes import Binary, Multiclass
from prognos.tasks.effect import Effect
from prognos.tasks.regression import MedianRegression, Regression
from prognos.tasks.timed.task import Competing, Survival

TASKS: tuple[type[Task], ...] = (
    Binary,
    Multiclass,
    Regression,
    MedianRegression,
    Survival,
    Competing,
    Effect,
)

__all__ = ["TASKS", "Binary", "Competing", "Effect", "Multiclass", "Regression", "Survival", "Task"]
