"""An exported model under onnxruntime, called as the function was, for `verify` to check."""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np
import onnxruntime

from dy2st.export.onnx import SIGNATURE_KEY
from dy2st_runtime.saved.arguments import inputs_from
from dy2st_runtime.saved.contents import filled
from dy2st_runtime.saved.description import read_parameter
from dy2st_runtime.saved.patterns import read_pattern

_AS_KIND = {"array": lambda x: x, "scalar": lambda x: x[()], "number": lambda x: x.item()}


class OnnxFunction:
    """A model from elsewhere takes its inputs in order, and gives an array or a tuple of them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # an error is raised as well
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Some of its fusions round a float64 model's constants to float32.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        try:
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its exceptions have no common base
            raise ValueError(f"onnxruntime cannot load {os.fspath(path)!r}: {error}") from None
        text = self.session.get_modelmeta().custom_metadata_map.get(SIGNATURE_KEY)
        self._signature = text and json.loads(text)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not (signature := self._signature):
            names = [value.name for value in self.session.get_inputs()]
            outputs = self._run({**dict(zip(names, args, strict=False)), **kwargs})
            return outputs[0] if len(outputs) == 1 else tuple(outputs)
        parameters = [*map(read_parameter, signature["parameters"])]
        inputs = inputs_from(parameters, signature["inputs"], args, kwargs)
        outputs = self._run(dict(zip(signature["inputs"], inputs, strict=True)))
        outputs = [_AS_KIND[kind](x) for kind, x in zip(signature["kinds"], outputs, strict=True)]
        for position, output in signature["updated"]:
            inputs[position][...] = outputs[output]
            outputs[output] = inputs[position]
        return filled(read_pattern(signature["result"]), outputs)

    def _run(self, feed: dict[str, Any]) -> list[Any]:
        outputs = self.session.run(None, {name: np.array(x, order="C") for name, x in feed.items()})
        return [x.view(x.dtype.str) for x in outputs]  # its int64 is `long long`
