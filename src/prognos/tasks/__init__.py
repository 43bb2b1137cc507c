"""Kinds of outcome. No code outside this package branches on a task's name."""

from prognos.tasks.base import Task
from prognos.tasks.classes import Binary, Multiclass
from prognos.tasks.regression import MedianRegression, Regression

TASKS: tuple[type[Task], ...] = (Binary, Multiclass, Regression, MedianRegression)

__all__ = ["TASKS", "Binary", "Multiclass", "Regression", "Task"]
