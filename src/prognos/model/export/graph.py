"""A prediction as a list of simple operations on matrices, named as ONNX names them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prognos.arrays import Floats, Ints


@dataclass(frozen=True)
class Operation:
    name: str
    inputs: tuple[int, ...]
    data: Any = None
    """A constant's values, the columns to take, a table, a matrix, or `Trees`."""


@dataclass(frozen=True)
class Graph:
    operations: list[Operation] = field(default_factory=list)

    def add(self, name: str, width: int, *inputs: Node, data: Any = None) -> Node:
        self.operations.append(Operation(name, tuple(each.index for each in inputs), data))
        return Node(self, len(self.operations) - 1, width)


@dataclass(frozen=True)
class Node:
    """A matrix with a row for each patient. One of a single column, or row, is broadcast."""

    graph: Graph
    index: int
    width: int

    def do(self, name: str, *others: Any) -> Node:
        """Something done cell by cell, with other nodes or with constants."""
        nodes = [
            self,
            *(other if isinstance(other, Node) else self.constant(other) for other in others),
        ]
        return self.graph.add(name, max(node.width for node in nodes), *nodes)

    def constant(self, values: Any) -> Node:
        row = np.ravel(values).astype(float)
        return self.graph.add("Constant", len(row), data=row)

    def __add__(self, other: Any) -> Node:
        return self.do("Add", other)

    def __sub__(self, other: Any) -> Node:
        return self.do("Sub", other)

    def __mul__(self, other: Any) -> Node:
        return self.do("Mul", other)

    def __truediv__(self, other: Any) -> Node:
        return self.do("Div", other)

    def __matmul__(self, matrix: Floats) -> Node:
        if not self.width:  # Runtimes differ on a product with nothing.
            first = Node(self.graph, 0, 1).take([0])
            return first.do("IsNaN") * np.zeros(matrix.shape[1])
        return self.graph.add("MatMul", matrix.shape[1], self, data=matrix)

    def take(self, columns: Ints | Sequence[int]) -> Node:
        return self.graph.add("Take", len(columns), self, data=np.asarray(columns, int))

    def join(self, *others: Node) -> Node:
        nodes = [node for node in (self, *others) if node.width] or [self]
        return self.graph.add("Concat", sum(node.width for node in nodes), *nodes)

    def clip(self, low: Any, high: Any) -> Node:
        return self.do("Max", low).do("Min", high)

    def exp(self) -> Node:
        return self.do("Exp")

    def log(self) -> Node:
        return self.do("Log")

    def sum(self) -> Node:
        return self @ np.ones((self.width, 1))

    def complement(self) -> Node:
        return self * -1 + 1

    def logit(self) -> Node:
        return (self / self.complement()).log()

    def sigmoid(self) -> Node:
        return self.constant(1) / ((self * -1).do("Min", 80).exp() + 1)

    def gompertz(self) -> Node:
        return (self.do("Min", 10).exp() * -1).exp().complement()
