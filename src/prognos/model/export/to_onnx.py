"""A model as ONNX, in double precision but for its trees."""

import json
from typing import Any

import numpy as np

from prognos.arrays import Array
from prognos.data.cells import GAPS
from prognos.data.columns import MISSING, OTHER, Category
from prognos.errors import optional
from prognos.model.export.graph import Operation
from prognos.model.export.lowering import lowered
from prognos.model.model import Model
from prognos.model.trees import Trees

onnx: Any = optional("onnx", "onnx", "Exporting to ONNX")
FLOAT, DOUBLE, INT64, BOOL, STRING = (
    getattr(onnx.TensorProto, name) for name in ("FLOAT", "DOUBLE", "INT64", "BOOL", "STRING")
)
OPSETS, IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8


class Writer:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, kind: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = name or f"node {len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, names, [name], **attributes))
        return name

    def constant(self, values: Array) -> str:
        name = f"constant {len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(values, name))
        return name

    def cast(self, name: str, to: int = DOUBLE) -> str:
        return self.node("Cast", name, to=to)

    def operation(self, operation: Operation, inputs: list[str]) -> str:
        data = operation.data
        match operation.name:
            case "Constant":
                return self.constant(data[None])
            case "Take":
                return self.node("Gather", *inputs, data.astype(np.int64), axis=1)
            case "Concat":
                return self.node("Concat", *inputs, axis=1)
            case "Lookup":
                rows = self.node("Gather", data, self.cast(inputs[0], INT64), axis=0)
                return self.cast(self.node("Flatten", rows, axis=1))
            case "MatMul":
                return self.node("MatMul", *inputs, self.cast(self.constant(data)))
            case "IsNaN":  # Runtimes lack that operator for doubles.
                return self.cast(self.node("Not", self.node("Equal", *inputs, *inputs)))
            case "Equal" | "Greater":
                return self.cast(self.node(operation.name, *inputs))
            case "Where":
                return self.node("Where", self.cast(inputs[0], BOOL), *inputs[1:])
            case "Trees":
                rows, settings = self.cast(inputs[0], FLOAT), _ensemble(data)
                return self.cast(
                    self.node("TreeEnsembleRegressor", rows, domain="ai.onnx.ml", **settings)
                )
        return self.node(operation.name, *inputs)

    def codes(self, position: int, kind: Category) -> str:
        """One of the `categories`, whatever its case."""
        cells = self.node("Gather", "categories", np.array(position, np.int64), axis=1)
        cells = self.node("StringNormalizer", cells, case_change_action="LOWER", locale="C")
        keys = dict.fromkeys(GAPS, MISSING) | kind.codes()
        # The C locale lowers only ASCII, so other letters are listed in their usual cases.
        cases = {
            "".join(c.lower() if c.isascii() else c for c in spelling): code
            for key, code in keys.items()
            for spelling in (key.upper(), key.title(), key.capitalize())
        }
        keys = cases | keys
        codes = self.node(
            "LabelEncoder",
            cells,
            domain="ai.onnx.ml",
            keys_strings=list(keys),
            values_int64s=list(keys.values()),
            default_int64=OTHER,
        )
        return self.cast(self.node("Unsqueeze", codes, np.array([1], np.int64)))


def onnx_bytes(model: Model) -> bytes:
    """Its inputs are the matrices `numbers` and `categories`, whose columns its metadata names."""
    writer, schema, describe = Writer(), model.schema, onnx.helper.make_tensor_value_info
    kinds = {name: schema.kind(name) for name in model.predictors}
    coded = {name: kind for name, kind in kinds.items() if isinstance(kind, Category)}
    inputs = {"numbers": [name for name in kinds if name not in coded], "categories": list(coded)}
    parts = [writer.cast("numbers")] if inputs["numbers"] else []
    parts += [writer.codes(position, kind) for position, kind in enumerate(coded.values())]
    place = {name: at for at, name in enumerate(inputs["numbers"] + inputs["categories"])}
    order = np.array([place[name] for name in schema.names], np.int64)
    names = [writer.node("Gather", writer.node("Concat", *parts, axis=1), order, axis=1)]
    graph, outputs = lowered(model)
    for operation in graph.operations[1:]:
        names.append(writer.operation(operation, [names[index] for index in operation.inputs]))
    for name, node in outputs.items():
        writer.node("Squeeze", names[node.index], np.array([1], np.int64), name=name)
    whole = onnx.helper.make_graph(
        writer.nodes,
        "prognos",
        [
            describe(name, FLOAT if name == "numbers" else STRING, ["rows", len(columns)])
            for name, columns in inputs.items()
            if columns
        ],
        [describe(name, DOUBLE, ["rows"]) for name in outputs],
        writer.constants,
    )
    opsets = [onnx.helper.make_opsetid(*each) for each in OPSETS.items()]
    made = onnx.helper.make_model(
        whole, opset_imports=opsets, ir_version=IR_VERSION, producer_name="prognos"
    )
    onnx.helper.set_model_props(made, {name: json.dumps(each) for name, each in inputs.items()})
    return bytes(made.SerializeToString())


def _ensemble(trees: Trees) -> dict[str, Any]:
    """The attributes of a `TreeEnsembleRegressor`, with nodes numbered from each root."""
    nodes, targets = [], []
    for tree, (root, first) in enumerate(
        zip(trees.roots.tolist(), trees.output.tolist(), strict=True)
    ):
        found = [root]
        for number, node in enumerate(found):
            if node < 0:
                nodes.append((tree, number, "LEAF", 0, 0.0, 0, 0, 0))
                targets += [
                    (tree, number, first + k, v) for k, v in enumerate(trees.leaves[~node].tolist())
                ]
                continue
            split = (
                int(trees.column[node]),
                float(trees.threshold[node]),
                int(trees.gaps_high[node]),
            )
            nodes.append((tree, number, "BRANCH_GT", *split, len(found), len(found) + 1))
            found += trees.children[node].tolist()
    of_nodes = (
        "treeids nodeids modes featureids values missing_value_tracks_true falsenodeids truenodeids"
    )
    names = [f"nodes_{name}" for name in of_nodes.split()]
    names += [f"target_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    columns = *zip(*nodes, strict=True), *zip(*targets, strict=True)
    return {"n_targets": len(trees.bias), **dict(zip(names, columns, strict=True))}
