"""Kinds of outcome. No code outside this package branches on a task's name."""

from prognos.tasks.base import Task
from prognos.tasks.classes import Binary, Multiclass
from prognos.tasks.regression import MedianRegression, Regression
from prognos.tasks.timed.task import Competing, Survival

TASKS: tuple[type[Task], ...] = (
    Binary,
    Multiclass,
    Regression,
    MedianRegression,
    Survival,
    Competing,
)

__all__ = ["TASKS", "Binary", "Competing", "Multiclass", "Regression", "Survival", "Task"]
