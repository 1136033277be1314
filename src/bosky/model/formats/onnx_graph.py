"""Builds an ONNX graph from expressions, and is the one place that needs the `onnx` package."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bosky.model.formats.nodes import require

_ML = "ai.onnx.ml"
_OPSETS = {"": 19, _ML: 4}
_ML_OPERATORS = ("LabelEncoder", "TreeEnsembleRegressor")
_MAX_BYTES = 2**31 - 1  # Of a protocol buffer.


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. The other operand of an operator may be a NumPy array or a number."""

    graph: "Graph"
    name: str

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> "Tensor":
        return self.graph.apply(operator, self, *operands, **attributes)[0]

    def cast(self, dtype: DTypeLike) -> "Tensor":
        return self.apply("Cast", to=np.dtype(dtype))

    def columns(self, positions: Any) -> "Tensor":
        return self.apply("Gather", np.asarray(positions, np.int64), axis=1)

    def pick(self, table: Any) -> "Tensor":
        """`table[self]`"""
        return self.graph.apply("Gather", table, self)[0]

    def __add__(self, other: Any) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.apply("Div", other)

    def __floordiv__(self, other: float) -> "Tensor":
        return (self / other).apply("Floor")

    def __mod__(self, other: float) -> "Tensor":
        return self - self // other * other


class Graph:
    def __init__(self) -> None:
        if find_spec("onnx") is None:
            raise ImportError("Exporting to ONNX needs the onnx package: pip install 'bosky[onnx]'")
        import onnx

        self._onnx = onnx
        self._model = onnx.helper.make_model(
            onnx.GraphProto(name="bosky"),
            producer_name="bosky",
            ir_version=9,
            opset_imports=[onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        )
        self._graph = self._model.graph
        self._names = {""}  # An empty name stands for no value.

    def add_inputs(self, inputs: list[tuple[str, DTypeLike, int]]) -> list[Tensor]:
        """Each has a name, a type and a width, and any number of rows."""
        self._names.update(name for name, _, _ in inputs)
        tensors = [Tensor(self, name or self._claim(name)) for name, _, _ in inputs]
        for tensor, (_, dtype, width) in zip(tensors, inputs):
            self._graph.input.append(self._describe(tensor.name, dtype, [width]))
        return tensors

    def add_output(self, name: str, tensor: Tensor, dtype: DTypeLike, shape: list[int]) -> None:
        name = self._claim(name)
        self._graph.node.add(op_type="Identity", input=[tensor.name], output=[name])
        self._graph.output.append(self._describe(name, dtype, shape))

    def apply(
        self, operator: str, *operands: Any, n_results: int = 1, **attributes: Any
    ) -> list[Tensor]:
        """Add a node, and return its results."""
        names = [x.name if isinstance(x, Tensor) else self._add_constant(x) for x in operands]
        results = [self._claim(f"{operator}.{len(self._names)}") for _ in range(n_results)]
        domain = _ML if operator in _ML_OPERATORS else ""
        node = self._graph.node.add(op_type=operator, domain=domain, input=names, output=results)
        for key, value in attributes.items():
            self._set_attribute(node, key, value)
        return [Tensor(self, name) for name in results]

    def serialize(self) -> bytes:
        require(self._model.ByteSize() <= _MAX_BYTES, "an ONNX file cannot be larger than 2 GB")
        return bytes(self._model.SerializeToString())

    def _set_attribute(self, node: Any, key: str, value: Any) -> None:
        onnx = self._onnx
        if isinstance(value, np.dtype):
            value = onnx.helper.np_dtype_to_tensor_dtype(value)
        elif key.endswith("_tensor"):
            value = onnx.numpy_helper.from_array(value)
        elif isinstance(value, np.ndarray):  # The helper would check the items one by one.
            field = "strings" if value.dtype.kind == "O" else "ints"
            kind = getattr(onnx.AttributeProto, field.upper())
            getattr(node.attribute.add(name=key, type=kind), field).extend(value.tolist())
            return
        node.attribute.append(onnx.helper.make_attribute(key, value))

    def _add_constant(self, value: Any) -> str:
        name = self._claim(f"constant.{len(self._names)}")
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _describe(self, name: str, dtype: DTypeLike, shape: list[int]) -> Any:
        kind = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self._onnx.helper.make_tensor_value_info(name, kind, ["rows", *shape])

    def _claim(self, name: str) -> str:
        """The name, or one like it if a column has taken it."""
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name
