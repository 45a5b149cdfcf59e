"""Writes a model, with its large weights in a second file where one could not hold them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import numpy_helper

from dy2st.export.onnx.graph import element_type
from dy2st.export.onnx.model import Initializers
from dy2st_runtime.files import replacing

MOST_INLINE_BYTES = 2**30  # protobuf holds 2 GiB, and copies them as it writes
_SMALL_BYTES = 1024  # shape inference must be able to read shapes and axes
_ALIGNMENT = 4096  # a runtime can then map the weights


def write_model(
    model: onnx.ModelProto, initializers: Initializers, path: str | os.PathLike[str]
) -> None:
    is_large = sum(array.nbytes for array in initializers.values()) > MOST_INLINE_BYTES
    external = {n: x for n, x in initializers.items() if is_large and x.nbytes > _SMALL_BYTES}
    for name, array in initializers.items():
        if name not in external:
            model.graph.initializer.append(numpy_helper.from_array(_plain(array), name))
    with replacing(path) as file:
        if not external:
            file.write(model.SerializeToString())
            return
        data_path = Path(f"{os.fspath(path)}.data")
        with replacing(data_path) as data:
            for name, array in external.items():
                model.graph.initializer.append(_written(name, array, data, data_path.name))
            file.write(model.SerializeToString())


def _plain(array: Any) -> Any:
    return np.asarray(array, np.dtype(array.dtype.str).newbyteorder("<"), order="C")


def _written(name: str, array: Any, data: BinaryIO, location: str) -> onnx.TensorProto:
    data.write(bytes(-data.tell() % _ALIGNMENT))
    tensor = onnx.TensorProto(name=name, dims=array.shape, data_type=element_type(array.dtype))
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", data.tell()), ("length", array.nbytes)):
        tensor.external_data.add(key=key, value=str(value))
    data.write(_plain(array).data)
    return tensor
