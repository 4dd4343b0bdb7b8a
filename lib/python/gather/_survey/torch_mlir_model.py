"""Reads the torch dialect with torch-mlir, and runs its ops with PyTorch."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect

from gather._survey import torch_tensors
from gather._survey.interpreted_model import InterpretedModel
from gather._survey.mlir_ops import attributes, producer, shape_of
from gather._survey.model import Array, as_problem
from gather._survey.snippet import dense, numpy_type

LITERAL = "torch.vtensor.literal"
LISTS = ("torch.prim.ListConstruct", "torch.prim.TupleConstruct")
CASTS = ("torch.tensor_static_info_cast", "torch.derefine", "torch.prim.ListUnpack", "torch.prim.TupleUnpack")
ANNOTATIONS = ("torch.symbolic_int", "torch.bind_symbolic_shape", "torch.runtime.assert")
RENAMED = {"Tensor_hacked_twin": "Tensor", "hacked_twin": "default"}
ALIGNMENT_BYTES = 4  # With these a resource's text begins.


def _pytorchs_op(name: str) -> Any:
    """torch.aten.index.Tensor is torch.ops.aten.index.Tensor."""
    _, library, op, overload, *_ = [*name.split("."), "default", "default", "default"]
    packet = getattr(getattr(torch.ops, library), op, None)
    return getattr(packet, RENAMED.get(overload, overload), None)


def _constant_integer(value: Any) -> int:
    maker = producer(value)
    return (
        int(maker.attributes["value"].value)
        if maker is not None and maker.name == "torch.constant.int"
        else 0
    )


class TorchMlirModel(InterpretedModel):
    framework = torch_tensors.FRAMEWORK

    def __init__(self, path: Path) -> None:
        context = ir.Context()
        torch_dialect.register_dialect(context)
        with as_problem(f"torch-mlir cannot parse {path}"):
            module = ir.Module.parse(path.read_bytes(), context)
        # Python is shown the bytes of a dense_resource only in the module's text.
        _, _, resources = module.operation.get_asm().partition("\n{-#\n")
        self._resources = dict(re.findall(r'^ *("[^"]*"|\S+): "0x(\w*)"', resources, re.MULTILINE))
        super().__init__(path, module)
        for site in self.sites:
            if "embedding_bag" in site.gather.op:
                _, indices, offsets, *_ = map(self.origin, site.op.operands)
                arguments = dict(zip(self.arguments, self.inputs, strict=True))
                shape = arguments[indices].shape if indices in arguments else shape_of(indices)
                if offsets in arguments and shape:
                    arguments[offsets].offsets_into = shape[0]

    def name_of(self, op: Any) -> str:
        return str(op.attributes["name"].value if op.name == "torch.operator" else op.name)

    def is_gather(self, op: Any) -> bool:
        return torch_tensors.is_gather(self.name_of(op)) and len(op.results) > 0 and len(op.operands) > 1

    def goes_with_gather(self, op: Any) -> bool:
        name = self.name_of(op)
        return name.startswith("torch.constant.") or name in (
            LITERAL,
            LISTS[0],
            "onnx.Constant",
            "onnx.Shape",
        )

    def indexed_axes(self, op: Any) -> list[tuple[Any, int]]:
        _, second, *rest = op.operands
        if str(second.type) == "!torch.int":
            return [(indices, _constant_integer(second)) for indices in rest[:1]]
        if producer(second) is not None and producer(second).name in LISTS:
            return [(indices, axis) for axis, indices in enumerate(producer(second).operands)]
        return [(second, 0)]

    def _array(self, attribute: Any) -> Array | None:
        """None for elements that the file leaves out."""
        shape, dtype = attribute.type.shape, numpy_type(str(attribute.type.element_type))
        if isinstance(attribute, ir.DenseElementsAttr):
            return (
                np.full(shape, attribute.get_splat_value().value).astype(dtype)
                if attribute.is_splat
                else np.array(attribute)
            )
        digits = self._resources.get(str(attribute).removeprefix("dense_resource<").rpartition("> : ")[0])
        if digits is None or dtype is None:
            return None
        return np.frombuffer(bytes.fromhex(digits), dtype, offset=ALIGNMENT_BYTES).reshape(shape)

    def written_attributes(self, op: Any) -> dict[str, str]:
        return {name: self._attribute_text(value) for name, value in attributes(op).items()}

    def _attribute_text(self, attribute: Any) -> str:
        array = self._array(attribute) if str(attribute).startswith("dense_resource<") else None
        return str(attribute) if array is None else dense(array, str(attribute.type.element_type))

    def bind(self, op: Any, operands: list[Any]) -> Callable[[], Any] | None:
        name, value = self.name_of(op), attributes(op).get("value")
        if name == LITERAL:
            array = self._array(value)
            return None if array is None else functools.partial(self.to_value, array)
        if name.startswith("torch.constant.") or name in ANNOTATIONS:
            return lambda: None if value is None else value.value
        if name in LISTS or name in CASTS:
            return lambda: operands if name in LISTS else operands[0]
        found = _pytorchs_op(name) if name.startswith("torch.") else None
        if found is None:
            return None
        # torch-mlir writes -1 for no padding, where PyTorch would count from the end.
        if name == "torch.aten.embedding_bag.padding_idx" and operands[-1] == -1:
            operands = [*operands[:-1], None]
        pairs = list(zip(found._schema.arguments, operands, strict=True))
        keywords = {each.name: given for each, given in pairs if each.kwarg_only}
        return functools.partial(found, *(given for each, given in pairs if not each.kwarg_only), **keywords)

    def to_value(self, array: Array) -> Any:
        return torch_tensors.to_tensor(array)

    def to_array(self, value: Any) -> Array:
        return torch_tensors.to_array(torch.as_tensor(value))

    def time_empty_call(self) -> float:
        return torch_tensors.time_empty_call()
