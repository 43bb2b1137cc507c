"""Kinds of outcome. No code outside this package branches on a task's name."""

from prognos.tasks.base import Task
from prognos.tasks.classes import Binary, Multiclass
from prognos.tasks.regression import Regression

TASKS: dict[str, type[Task]] = {task.name: task for task in (Binary, Multiclass, Regression)}

__all__ = ["TASKS", "Binary", "Multiclass", "Regression", "Task"]
