"""Reads the tf dialect, and runs its ops with TensorFlow.

TensorFlow shows Python no IR, but it prints its ops in generic form, which jaxlib can parse.
"""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from gather._survey import jax_mlir
from gather._survey.interpreted_model import InterpretedModel
from gather._survey.mlir_ops import attributes, element_of, producer, shape_of
from gather._survey.model import Array
from gather._survey.snippet import numpy_type
from gather._survey.timing import median_seconds

# The inputs that we make stand in for variables. No op is run that reads or writes anything else.
READS_OF_VARIABLES = {
    "ReadVariableOp": "Identity",
    "ResourceGather": "GatherV2",
    "ResourceGatherNd": "GatherNd",
}
NAME = "tf._user_specified_name"
FILE_OPS = ("ReadFile", "WriteFile", "MatchingFiles", "ImmutableConst")


def _python_value(attribute: Any) -> Any:
    if hasattr(attribute, "value"):
        return attribute.value
    return [_python_value(each) for each in attribute]


def _constant(op: Any) -> Array | None:
    if op is None or op.name != "tf.Const" or not hasattr(value := op.attributes["value"], "is_splat"):
        return None
    dtype = numpy_type(str(value.type.element_type))
    if dtype is None:
        return None
    return (
        np.full(value.type.shape, value.get_splat_value().value).astype(dtype)
        if value.is_splat
        else np.array(value)
    )


def _batch_dims(op: Any) -> int:
    return int(op.attributes["batch_dims"].value) if "batch_dims" in op.attributes else 0


def _inputs(definition: Any, operands: list[Any]) -> dict[str, Any] | None:
    """By name. One of them may be a list, which takes the operands that are left over."""
    lists = [each for each in definition.input_arg if each.number_attr or each.type_list_attr]
    length, rest = len(operands) - len(definition.input_arg) + 1, iter(operands)
    if len(lists) > 1:
        return None
    return {
        each.name: [next(rest) for _ in range(length)] if each in lists else next(rest)
        for each in definition.input_arg
    }


def _options(definition: Any, op: Any) -> dict[str, Any] | None:
    """The dialect leaves out the attributes that its types tell."""
    written, options = op.attributes, {}
    implied = {
        name
        for each in definition.input_arg
        for name in (each.type_attr, each.number_attr, each.type_list_attr)
    }
    for each in definition.attr:
        if each.name in written and re.fullmatch(r"(list\()?(int|bool|float|string)\)?", each.type):
            options[each.name] = _python_value(written[each.name])
    for output, result in zip(definition.output_arg, op.results, strict=False):
        if output.type_attr not in {"", *implied}:
            options[output.type_attr] = numpy_type(element_of(result))
        if output.number_attr not in {"", *implied}:
            options[output.number_attr] = len(op.results)
    required = {each.name for each in definition.attr if not each.HasField("default_value")} - implied
    return (
        options if required <= options.keys() and all(each is not None for each in options.values()) else None
    )


class TensorflowModel(InterpretedModel):
    framework = f"TensorFlow {tf.__version__}"

    def __init__(self, path: Path) -> None:
        super().__init__(path, jax_mlir.parse(path, path.read_bytes(), allows_any_dialect=True))

    def input_name(self, number: int, argument: Any) -> str:
        written = attributes(self.main).get("arg_attrs")
        # Each variable is named "resource", or by a number.
        if written is None or NAME not in written[number] or "resource" in str(argument.type):
            return f"arg{number}"
        return str(written[number][NAME].value)

    def input_element(self, argument: Any) -> str:
        """A variable's type may leave it to the ops that read it."""
        readers = [use.owner.operation for use in argument.uses]
        reads = [op.result for op in readers if op.name.removeprefix("tf.") in READS_OF_VARIABLES]
        return element_of(reads[0] if reads and element_of(argument) == "!tf_type.resource" else argument)

    def written_attributes(self, op: Any) -> dict[str, str]:
        """Those of an op that jaxlib does not know can be asked for, but are not listed."""
        names = [each.name for each in op_def_registry.get(op.name.removeprefix("tf.")).attr]
        return {name: str(op.attributes[name]) for name in names if name in op.attributes}

    def is_gather(self, op: Any) -> bool:
        return bool(re.fullmatch(r"tf\.(Resource)?Gather(V2|Nd)?", op.name))

    def goes_with_gather(self, op: Any) -> bool:
        return op.name in ("tf.Const", "tf.Shape")

    def indexed_axes(self, op: Any) -> list[tuple[Any, int]]:
        _, indices, *rest = op.operands
        if op.name.endswith("Nd"):
            length = (shape_of(indices) or ("?",))[-1]
            return [(indices, axis) for axis in range(length if isinstance(length, int) else 1)]
        axis = _constant(producer(rest[0])) if rest else None
        return [(indices, _batch_dims(op) if axis is None else axis.item())]

    def bind(self, op: Any, operands: list[Any]) -> Callable[[], Any] | None:
        name = op.name.removeprefix("tf.")
        if (constant := _constant(op)) is not None:
            return functools.partial(self.to_value, constant)
        if name == "ResourceGather":
            operands = [*operands, tf.constant(_batch_dims(op))]
        name = READS_OF_VARIABLES.get(name, name)
        definition = op_def_registry.get(name)
        if definition is None or definition.is_stateful or name in FILE_OPS or not hasattr(tf.raw_ops, name):
            return None
        inputs, options = _inputs(definition, operands), _options(definition, op)
        if inputs is None or options is None:
            return None
        return functools.partial(getattr(tf.raw_ops, name), **inputs, **options)

    def to_value(self, array: Array) -> Any:
        with tf.device("CPU"):
            return tf.constant(array)

    def to_array(self, value: Any) -> Array:
        return np.asarray(value)

    def time_empty_call(self) -> float:
        element = self.to_value(np.zeros(1, np.float32))
        return median_seconds(lambda: tf.raw_ops.Neg(x=element))
