"""Has XLA compile some ops of a StableHLO module, as a function of their own."""

import io
from collections.abc import Callable
from typing import Any

import jax
import jax.extend.backend
import jax.extend.mlir
import jaxlib.xla_client
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func, stablehlo
from jaxlib.mlir.passmanager import PassManager

from gather._survey.mlir_model import MlirModel
from gather._survey.mlir_ops import ops_of, ops_under
from gather._survey.model import Array

ENTRY = "main"


def _static(array: Array, like: Any) -> Any:
    return ir.RankedTensorType.get(array.shape, like.element_type)


def _write_function(
    model: MlirModel,
    ops: list[Any],
    arguments: dict[Any, Array],
    results: list[Any],
    constants: dict[Any, Array],
) -> None:
    inputs = [_static(array, value.type) for value, array in arguments.items()]
    function = func.FuncOp(ENTRY, (inputs, [each.type for each in results]))
    with ir.InsertionPoint(function.add_entry_block()):
        static = dict(zip(arguments, function.arguments, strict=True))
        for value, array in constants.items():
            static[value] = stablehlo.ConstantOp(ir.DenseElementsAttr.get(array.copy())).result
        copies = {
            value: given if given.type == value.type else stablehlo.ConvertOp(value.type, given).result
            for value, given in static.items()
        }
        for op in ops:
            copy = op.clone().operation
            for each in (copy, *ops_under(copy)):
                for position, value in enumerate(each.operands):
                    each.operands[position] = copies.get(value, copies.get(model.origin(value), value))
            copies.update(zip(op.results, copy.results, strict=True))
        func.ReturnOp([copies[each] for each in results])


def compiled(
    model: MlirModel, ops: list[Any], arguments: dict[Any, Array], results: list[Any], sizes: list[Any]
) -> Callable[[], list[Any]]:
    """A call of the ops on these arguments, which lie ready on the CPU. It waits for its results.

    XLA needs static shapes, so where those are dynamic, the arguments that may be `sizes` become constants.
    """
    constants = {value: arguments[value] for value in sizes if model.has_dynamic_shapes}
    with model.module.context, ir.Location.unknown():
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            for op in ops_of(model.module.body):
                if op != model.main:
                    op.clone()
            _write_function(model, ops, arguments, results, constants)
        PassManager.parse("builtin.module(symbol-dce)").run(module.operation)
        written = io.BytesIO()
        module.operation.write_bytecode(written)
    code = written.getvalue()
    if model.has_dynamic_shapes:
        code = jax.extend.mlir.refine_polymorphic_shapes(code, enable_shardy=True)
    backend = jax.extend.backend.get_backend("cpu")
    device = backend.local_devices()[0]
    options = jax.extend.backend.get_compile_options(num_replicas=1, num_partitions=1)
    executable = backend.compile_and_load(code, jaxlib.xla_client.DeviceList((device,)), options)
    with jax.enable_x64(True):
        resident = [jax.device_put(array, device) for array in arguments.values()]
    return lambda: [result.block_until_ready() for result in executable.execute(resident)]
