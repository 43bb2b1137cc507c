"""A pretrained network as an ONNX graph, which runs without PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats
from prognos.errors import optional

INPUT = "input"
MOST_TOKENS, MOST_PIECES = 256, 8
"""A longer note is read in pieces."""
_STARTING = Lock()


@dataclass(frozen=True, eq=False)
class Backbone:
    name: str
    """On the Hugging Face hub, or the last part of a folder's."""
    graph: Array
    width: int
    side: int = 0
    """Of the square of red, green and blue from 0 to 1 that it takes, if it takes pictures."""
    vocabulary: str = ""
    """Its tokenizer in JSON, if it takes text."""

    def __call__(self, inputs: Sequence[Array]) -> Floats:
        with _STARTING:
            run = self._run
        return embedded(run, inputs)

    def __getstate__(self) -> dict[str, Any]:
        """Less the running session."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def _run(self) -> Callable[[Array], Floats]:
        return self.runner({})

    def runner(self, changed: Mapping[str, Floats]) -> Callable[[Array], Floats]:
        """With some of its weights `changed`."""
        runtime, graph = self._library("onnxruntime"), self.graph.tobytes()
        if changed:
            onnx = self._library("onnx")
            model = onnx.load_from_string(graph)
            for each in (each for each in model.graph.initializer if each.name in changed):
                each.CopyFrom(onnx.numpy_helper.from_array(changed[each.name], each.name))
            graph = model.SerializeToString()
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        return lambda batch: session.run(None, {INPUT: batch})[0]

    def pieces(self, text: str) -> list[Array]:
        first = self._tokenizer.encode(text)
        return [np.array(each.ids, np.int64) for each in (first, *first.overflowing)][:MOST_PIECES]

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = self._library("tokenizers").Tokenizer.from_str(self.vocabulary)
        tokenizer.no_padding()
        tokenizer.enable_truncation(MOST_TOKENS)
        return tokenizer

    def _library(self, name: str) -> Any:
        return optional(name, "onnx", f"A model with the backbone {self.name!r}")


def embedded(run: Callable[[Array], Floats], inputs: Sequence[Array]) -> Floats:
    """Pictures go in together. Pieces of text differ in length, and go in one by one."""
    if inputs[0].ndim > 1:
        return run(np.stack(inputs))
    return np.concatenate([run(each[None]) for each in inputs])
